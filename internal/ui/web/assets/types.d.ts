// The replies of the page's API, as far as the page reads them.

export interface Standing {
  label: string
  note?: string
  held?: boolean
  live?: boolean
  /** What became of its work. */
  fate?: string
}

/** A plan's tasks by status. */
export type Counts = Record<string, number>

/** A task or a plan. */
export interface Row {
  sessionId: string
  taskName: string
  workspace: string
  status: string
  standing: Standing
  createdAt: number
  updatedAt: number
  tokens: number
  model: string
  worktree?: { path: string; branch: string }
  planId?: string
  planName?: string
  counts?: Counts
  cost?: number
  followUp?: string
  /** Is set on a plan's task that has no session. */
  position?: number
}

export interface Board {
  tasks: Row[]
  matches: number
  total: number
  held: number
  running: number
  tokens: number
  warning?: string
  machines?: Machine[]
}

export interface Machine {
  name: string
  state: 'ready' | 'unwell' | 'away' | 'lost'
  reason?: string
  slots: number
  tasks: number
}

export interface Dsh {
  connected: boolean
  silent: boolean
  dshUrl: string
}

/** A question or an approval. */
export interface Ask {
  id: string
  header?: string
  question?: string
  detail?: string
  options?: { label: string; description?: string }[]
  multiSelect?: boolean
  toolName?: string
  command?: string
  directory?: string
  reason?: string
}

export interface Card {
  waitId?: string
  kind: 'user-question' | 'approval'
  late?: boolean
  guiOnly?: boolean
  asks: Ask[]
}

export interface TaskRequest {
  requestId: string
  status: string
  reason?: string
  pendingReason?: string
  pendingTool?: string
  terminationReason?: string
  error?: { code: string; message: string }
  usage?: { totalTokens: number }
  commands?: { run: number; failed: number }
  changes?: { files: { path: string; added: number; removed: number }[]; note?: string }
  subagentUsage?: { totalTokens: number }
  subagentsRunning?: number
  subagentsUnread?: number
  progress?: { todos?: { done: number; total: number; current?: string }; goalRound?: number }
  jobsRunning?: number
  reminders?: number
  deliverables?: { path: string; description?: string }[]
  personJoined?: boolean
  directory?: string
  subagentDirectories?: string[]
  approvalsRejected?: { toolName: string; reason?: string }[]
  followUps?: TaskRequest[]
}

export interface Detail extends Row, Allowing {
  requests: TaskRequest[]
  reports: { seq: number; kind: string; message: string; createdAt: string }[]
  usage: { uncachedInputTokens: number; cacheReadTokens: number; cacheWriteTokens: number; outputTokens: number; totalTokens: number }
  subagentUsage?: { totalTokens: number }
  warnings?: string[]
  subagents?: Subagent[]
  deliverables?: TaskRequest['deliverables']
  card?: Card
  stops: { label: string }[]
  spent: { usd: number; unpriced?: string[] }
  acted?: string[]
  lastSeq: number
}

export interface Subagent {
  sessionId: string
  name: string
  status: string
  tokens: number
}

export interface ChangedFile {
  path: string
  added: number
  removed: number
  binary?: boolean
  note?: string
  again?: number
  hunks: string
}

/** Asks for some work, in the checkout or on a branch. */
export interface Order {
  branch?: string
  force?: boolean
  acceptTests?: boolean
  settle?: boolean
}

export interface Delivery {
  ending: 'delivered' | 'already' | 'nothing' | 'conflicts' | 'red' | 'tests' | 'refused' | 'checking' | 'settling'
  files: { path: string; added: number; removed: number; binary?: boolean }[]
  fileCount: number
  conflicts?: string[]
  reason?: string
  output?: string
  commits?: number
  notes: string[]
}

/** Whether the page can do what takes a person's word. */
export interface Allowing {
  cannotAllow?: string
  codeHelps?: boolean
}

export interface Plan extends Row, Allowing {
  check?: string
  checkRuns: number
  pause?: string
  checking?: { command: string; ms: number; tail: string }[]
  needsSetup?: boolean
  opened: boolean
  concerns: Concern[]
  inPlace?: Mention[]
  maxTokens?: number
  maxCost?: number
  unpriced?: string[]
  review?: string
  finalCheck?: string
  finalPassed?: boolean
  head?: string
  discarded: boolean
  graph: { tiers: GraphNode[][] }
  tasks: PlanTask[]
  offset: number
  pageSize: number
  matches: number
}

export interface Concern {
  kind: string
  title: string
  tasks?: Mention[]
  more?: number
  output?: string
}

export interface Mention {
  position: number
  name: string
  text?: string
}

export interface GraphNode {
  id: string
  name: string
  counts: Counts
  asking?: number
  tokens: number
  needs: string[]
}

/** One task of a plan. */
export interface PlanTask {
  position: number
  name: string
  status: string
  standing: Standing
  sessionId?: string
  machine?: string
  repairs: number
  cost?: number
  files?: number
  review?: string
  escalated?: boolean
  tokens: number
  tail?: string
}

export interface PlanTaskRecord {
  instruction: string
  needs?: string[]
  check?: string
  answer?: string
  rounds?: { time: number; title: string; reason: string; output?: string }[]
  hasDiff?: boolean
  objections?: string[]
  reviewers?: string[]
  earlier?: Mention
  canCorrect?: boolean
  canDrop?: boolean
  gap?: string
}

export interface Utterance {
  source: string
  kind?: string
  time: number
  text: string
  directory?: string
  reason?: string
  output?: string
  failed?: boolean
}

export interface Route {
  provider: string
  model: string
  reasoningEffort?: string
}

export interface Catalog {
  default: Route
  preference?: Route
  providers: { id: string; models: { id: string; reasoning?: { efforts: { id: string }[] } }[] }[]
}

export interface Settings {
  version: string
  file: string
  fault?: string
  settings: { key: string; value: unknown; source: string }[]
  entries: Record<string, string>
}
