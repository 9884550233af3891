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
  header: { cwd?: string; origin?: string; parentSession?: string; seedLength?: number }
  /** Only in a DSH with apiProxy. */
  events: readonly SessionEvent[]
  /** Only in a DSH with sessionController. */
  ownEvents(): readonly SessionEvent[]
}

export interface Message {
  id: string
  content: { type: string; text?: string }[]
  source: { kind: string; rpcId?: string }
}

export interface Agent {
  id: string
  status: 'idle' | 'running'
  session: Session
  ctx: Context
  inbox: { nextTurn: readonly Message[]; nextStep: readonly Message[]; remove(id: string): unknown }
  followup(message: Message): void
  steer(message: Message): void
  cancel(cause: { kind: 'user' } | { kind: 'hook'; reason: string }, options: { keepInbox: boolean }): void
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
  /** Puts a hook in front of the GUI's question handler and returns its remover. */
  onQuestion(hook: QuestionHook): () => void
}

/** What a request asked for, kept until its turn has ended. */
export interface Terms {
  /** How long a question is held for the caller before DSH's GUI gets it; 0 without takeover. */
  holdMs: number
  deadlineAt?: number
  maxTokens?: number
}

export type ApprovalMode = 'gui' | 'deny' | 'auto-approve'

/** The file that makes a session one of ours. */
export interface TaskRecord {
  sessionId: string
  /** Whether the agent has the report tool. */
  reports: boolean
  approvalMode: ApprovalMode
  /** A model pick that no model call has used yet, which DSH would forget in a restart. */
  unusedPick?: Selection
  requests: Record<string, Terms>
}

/** Something a turn is waiting on a person or the caller for. */
export interface Wait {
  kind: 'user-question' | 'approval'
  id: string
  intercepted: boolean
  detail: any[]
  /** Ends the wait with this value. Absent when only DSH's GUI can. */
  settle?: (value: any) => void
}

export type Methods = Record<string, (params: any, signal: AbortSignal) => unknown>
