// The parts of DSH that the plugin touches, and the plugin's own shared shapes.

export interface Context {
  get(name: string): any
  on(event: string, listener: (...args: any[]) => unknown, options?: { prepend?: boolean }): () => void
  inject(services: string[], apply: (scope: Context) => void): unknown
  effect(setup: () => () => unknown): unknown
  logger?: { warn(message: string): void }
}

export interface SessionEvent {
  type: string
  seq: number
  data: any
}

export interface Session {
  id: string
  /** How many events it has. */
  seq: number
  append(type: string, data: unknown): unknown
  header: { version?: number; cwd?: string; origin?: string; parentSession?: string; seedLength?: number; agentPreset?: string }
  /** Only in a DSH with apiProxy. */
  events: readonly SessionEvent[]
  /** Only in a DSH with sessionController. */
  ownEvents(): readonly SessionEvent[]
}

export interface Message {
  id: string
  role?: 'user'
  content: { type: string; text?: string }[]
  source: { kind: string; plugin?: string; senderSessionId?: string; rpcId?: string; callId?: string }
}

export interface Agent {
  id: string
  status: 'idle' | 'running'
  session: Session
  ctx: Context
  inbox: { nextTurn: readonly Message[]; nextStep: readonly Message[]; remove(id: string): unknown }
  followup(message: Message): void
  steer(message: Message): void
  inject(message: Message): void
  cancel(cause: { kind: 'user' | 'parent' } | { kind: 'hook'; reason: string }, options: { keepInbox: boolean }): void
}

export interface Selection {
  provider: string
  model: string
  reasoningEffort?: string
}

export interface Question {
  id: string
  question: string
  options?: { label: string; description?: string }[]
  multiSelect?: boolean
  intent?: { kind: string; approve?: string }
}

export interface Answer {
  id: string
  selected: string[]
  custom?: string
}

export interface QuestionRequest {
  questions: Question[]
  agent?: Agent
  signal?: AbortSignal
  /** Only from the timed question tool of DSH 0.2. */
  wait?: { callId: string; timed?: boolean }
}

export interface ApprovalRequest {
  agent: Agent
  toolName: string
  callId?: string
  reason?: string
  signal?: AbortSignal
}

export type QuestionHook = (
  request: QuestionRequest,
  next: () => Promise<{ answers: Answer[] }>,
) => Promise<{ answers: Answer[] }>

export type PromptPart =
  | { type: 'text'; text: string }
  | { type: 'image'; mediaType: 'image/png' | 'image/jpeg' | 'image/webp' | 'image/gif'; data: string; name?: string }

export interface Prompt {
  sessionId: string
  requestId: string
  mode: 'queue' | 'steer'
  content: PromptPart[]
  clientTimeZone?: string
}

export interface SessionSummary {
  sessionId: string
  updatedAt: number
  running: boolean
  blank: boolean
  cwd?: string
  origin?: string
  parentSessionId?: string
  projections?: unknown
}

export type QueueAction = { kind: 'remove' } | { kind: 'steer' } | { kind: 'edit'; content: { type: 'text'; text: string }[] }

/** Every call whose shape depends on the DSH version. A failure is a Refusal only if it proves that nothing happened. */
export interface Adapter {
  name: string
  /** Brings a stored session into this process, which closes a turn left open by a crash. */
  load(sessionId: string): Promise<Agent>
  /** The session's own events, without a fork's inherited prefix. */
  events(session: Session): readonly SessionEvent[]
  create(request: { workspaceId?: string; cwd?: string; agentPreset?: string }): Promise<{ sessionId: string; agentPreset?: string }>
  /** Reads every stored session, so it is never used to answer about one. */
  list(): Promise<{ items: readonly SessionSummary[] }>
  fork(request: { sessionId: string; atSeq?: number }): Promise<{ sessionId: string }>
  updateQueue(request: { sessionId: string; itemId: string; action: QueueAction }): Promise<unknown>
  rename(request: { sessionId: string; title: string }): Promise<{ title: string; seq: number }>
  prompt(request: Prompt): Promise<unknown>
  selectModel(request: Selection & { sessionId: string }): Promise<{ selected: Selection }>
  catalog(): Promise<{ default: Selection; groups: readonly unknown[]; failures: readonly unknown[] }>
  /** The model that a loaded session's next call will use. */
  currentModel(sessionId: string): Promise<Selection>
  /** Puts a hook in front of the GUI's question handler and returns its remover. */
  onQuestion(hook: QuestionHook): () => void
}

/** What a request asked for, kept until all of its work has ended. */
export interface Terms {
  /** How long a question is held for the caller before DSH's GUI gets it; 0 without takeover. */
  holdMs: number
  deadlineAt?: number
  maxTokens?: number
  /** What subagents have used of maxTokens. */
  subagentTokens?: number
  permissions?: Permissions
  planBudget?: PlanBudget
}

/** Tokens, and their price in US dollars. */
export interface Spend {
  tokens: number
  cost: number
}

/** What all the sessions of a plan may use together, and the least that they have used. */
export interface PlanBudget {
  maxTokens?: number
  maxCost?: number
  /** Higher for newer bounds. */
  version: number
  tokens: number
  cost: number
  prices: Record<string, Price>
}

/** US dollars for a million tokens, doubled in the peak hours of UTC. */
export interface Price {
  hit: number
  miss: number
  output: number
  peakHours?: number[]
}

export type Permissions = 'read-only' | 'workspace-write'

export type ApprovalMode = 'gui' | 'deny' | 'auto-approve'

/** The file that makes a session one of ours. */
export interface TaskRecord {
  sessionId: string
  /** Whether the agent has the report tool. */
  reports: boolean
  approvalMode: ApprovalMode
  /** A model pick that no model call has used yet, which DSH 0.1.0 would forget in a restart. */
  unusedPick?: Selection
  /** The last attempt at sending each request that has been declared not sent, oldest first. */
  fences?: { requestId: string; attempt: number }[]
  /** The timed questions of our requests that may be open, by wait id, and whether the caller may answer each. */
  timedQuestions?: Record<string, boolean>
  requests: Record<string, Terms>
  /** Whether a request has set the task's permissions. */
  confined?: boolean
  /** Set if dshmcp made the session, which is then fenced whoever prompts it. */
  made?: boolean
  planTask?: PlanTask
  /** The last result that submit_result took, and when. */
  submitted?: { at: number; value: unknown }
  /** The reason that its agent gave to give_up, and the requests that it was then at work on. */
  gaveUp?: { reason: string; requestIds: string[] }
}

/** What makes a session a plan's task. */
export interface PlanTask {
  outputSchema?: Record<string, any>
  /** Its approvals are refused without asking anyone. */
  neverAsks?: boolean
  /** It judges another task's diff. */
  reviews?: boolean
  setting?: Setting
}

export type Variables = Record<string, string>

/** What a plan adds to the sandbox of one task's commands, or of its head's. */
export interface Setting {
  planId: string
  /** A path under the state folder's caches, for a task that has no worktree. */
  scratch: string
  /** Files in the workspace that cannot be written. */
  frozen?: string[]
  env?: Variables
  /** Only a check has them. */
  secrets?: Variables
  toolchain?: Variables
}

/** DSH's policy for one command. `check` is ours, and is told whether the sandbox hid the checkout. */
export interface Policy {
  mode: string
  workspaceRoot: string
  sessionId?: string
  check?: { setting: Setting; ofHead?: boolean; hidesCheckout?: boolean }
  /** Ours too: it is for ripgrep, which needs no caches. */
  isSearch?: boolean
}

export interface Move {
  From: string
  To: string
}

/** dshmcp's record of a worktree. */
export interface Worktree {
  Worktree: { path: string; repositoryRoot: string; gitDir: string }
  Owner?: string
  Given?: { Name?: string; At: string }[]
  Links?: string[]
  Layers?: { Lower: string; Upper: string; At: string }[]
  Moves?: Move[]
  Toolchain?: Variables
  ImportRoots?: string[]
}

/** Whose command it is, and where it runs. */
export interface Use {
  root: string
  worktree?: Worktree
  setting?: Setting
  planId?: string
  /** Has its upper layers and, if it is read-only, its temp folder. */
  privateDir: string
  isReadOnly: boolean
  isCheck: boolean
  isSearch: boolean
  /** False for a person's own conversation in a worktree. */
  isFenced: boolean
  isHead: boolean
}

/** What a sandbox can be told. */
export interface Abilities {
  /** Of more folders that may be written. */
  writes: boolean
  /** Of a folder to show in another's place. */
  mounts: boolean
  hides: boolean
  canLayer(lower?: string): boolean
  temp: string
}

export type Grant =
  /** `mask` hides a file, and `pin` keeps a folder from being renamed. */
  | { kind: 'hide' | 'mask' | 'read' | 'pin'; at: string }
  | { kind: 'link'; at: string; target: string }
  | { kind: 'write'; from: string; at: string }
  | { kind: 'layer'; lowers: string[]; upper: string; at: string }

/** Something a turn is waiting on a person or the caller for. */
export interface Wait {
  kind: 'user-question' | 'approval'
  /** No other asking in the session has it. */
  id: string
  /** The tool call whose result ends a question. */
  callId?: string
  /** Whether the caller has it now. A held question goes to DSH's GUI after a time. */
  intercepted: boolean
  /** Whether the caller may answer a question, also once the GUI shows it. */
  takeover?: boolean
  /** A timed question that the agent no longer waits for, and that DSH keeps open. */
  late?: boolean
  /** A person has allowed it, so settling it needs no setting. */
  consented?: boolean
  detail: any[]
  /** Ends the wait with this value. Absent when only DSH's GUI can. */
  settle?: (value: any) => void
}

export type Methods = Record<string, (params: any, signal: AbortSignal) => unknown>
