// Work on any session of this DSH. None of it makes the session a task.
/** @import { Agent, Methods, QueueAction } from './types.js' */
/** @import { Tasks } from './tasks.mjs' */
import { dropInheritedPrompts } from './forks.mjs'
import { isPrompt } from './ledger.mjs'
import { refuseIfHeldElsewhere } from './peers.mjs'
import { Refusal, refusing, service, serviceWith } from './refusal.mjs'
import { serialized } from './serial.mjs'
import { cancelTurn } from './stopping.mjs'

/** @typedef {{sessionId: string}} Named */

/**
 * Stops a session's open turn as DSH's GUI does. Its queue is parked, and it is not loaded for this.
 * @param {Tasks} tasks
 * @param {string} sessionId
 */
export async function cancelOpenTurn(tasks, sessionId) {
  const agent = await loadedAgent(tasks, sessionId)
  if (agent) {
    cancelTurn(agent, { kind: 'user' }, { keepInbox: true })
    await tasks.flush(agent)
  }
  return {}
}

/**
 * @param {Tasks} tasks
 * @param {string} sessionId
 * @returns {Promise<Agent | undefined>} the agent if this process has it loaded
 */
async function loadedAgent(tasks, sessionId) {
  const agent = service(tasks.ctx, 'agents').get(sessionId)
  if (!agent) await refuseIfHeldElsewhere(tasks.instance, sessionId)
  return agent
}

/**
 * @param {Tasks} tasks
 * @returns {Methods}
 */
export function sessionMethods(tasks) {
  const { ctx, adapter } = tasks

  /**
   * Loads the session, and writes out what the work logged before the caller reads the log.
   * @template {Named} P
   * @param {(agent: Agent, params: P, signal: AbortSignal) => unknown} work
   * @returns {(params: P, signal: AbortSignal) => Promise<unknown>}
   */
  const onAgent = (work) => async (params, signal) => {
    const agent = await tasks.agent(params.sessionId)
    const result = await work(agent, params, signal)
    await tasks.flush(agent)
    return result
  }

  /** @param {{sessionId: string}} created */
  async function persisted(created) {
    const agent = await tasks.agent(created.sessionId)
    dropInheritedPrompts(adapter, agent)
    await tasks.flush(agent)
    return { ...created, cwd: agent.session.header.cwd, logPath: tasks.logOf(agent)?.path }
  }

  /**
   * @param {string} sessionId
   * @param {any} [projections] DSH's folds of the session's events
   */
  function marks(sessionId, projections) {
    const { archivedSessionIds = [], pinnedSessionIds = [] } = ctx.get('workspaceRegistry') ?? {}
    const { tokenUsage, workingDirectory, forgeWorktree } = projections?.values ?? {}
    const archived = archivedSessionIds.includes(sessionId)
    return { archived, pinned: pinnedSessionIds.includes(sessionId), tokenUsage, workingDirectory, forgeWorktree }
  }

  /**
   * Only a newer DSH can read those of a session that is not loaded.
   * @param {string} sessionId
   * @param {Agent | undefined} agent
   * @param {AbortSignal} signal
   */
  async function projectionsOf(sessionId, agent, signal) {
    try {
      const controller = ctx.get('sessionController')
      if (controller?.projections) return await controller.projections({ sessionId }, signal)
      return agent && ctx.get('sessionProjections')?.snapshot(agent.session)
    } catch {
      // They are extras, and must not cost the caller the session's liveness.
      return undefined
    }
  }

  /**
   * @param {string} method
   * @param {unknown[]} args
   */
  async function mark(method, ...args) {
    await refusing('refused', () => serviceWith(ctx, 'workspaceRegistry', method)[method](...args))
  }

  /**
   * @param {Agent} agent
   * @param {'create' | 'restore'} method
   * @param {object} request
   * @param {AbortSignal} signal
   */
  function changeWorktree(agent, method, request, signal) {
    const worktrees = serviceWith(ctx, 'worktrees', method)
    return serialized(`worktree ${agent.id}`, () => {
      if (agent.status === 'running') {
        throw new Refusal('session-busy', 'a turn is running; wait for it or cancel it first')
      }
      // DSH's own message says what a failure left behind.
      return refusing('refused', () => worktrees[method](agent, request, signal))
    })
  }

  return {
    sessionCreate: async (/** @type {{workspaceId?: string, cwd?: string, agentPreset?: string}} */ request) =>
      persisted(await adapter.create(request)),

    async sessionFork(/** @type {Named & {atSeq?: number}} */ request) {
      await loadedAgent(tasks, request.sessionId)
      return persisted(await adapter.fork(request))
    },

    async sessionList() {
      const { items } = await adapter.list()
      return { items: items.map(({ projections, ...item }) => ({ ...item, ...marks(item.sessionId, projections) })) }
    },

    async sessionState(/** @type {Named} */ { sessionId }, signal) {
      const agent = await loadedAgent(tasks, sessionId)
      const projections = await projectionsOf(sessionId, agent, signal)
      const state = { running: agent?.status === 'running', ...marks(sessionId, projections) }
      if (agent) await tasks.flush(agent)
      return state
    },

    sessionRename: onAgent((_, /** @type {Named & {title: string}} */ request) => adapter.rename(request)),
    queueUpdate: onAgent((_, /** @type {Named & {itemId: string, action: QueueAction}} */ request) =>
      adapter.updateQueue(request)),
    queueList: onAgent(({ inbox }) => ({
      queued: [...inbox.nextStep, ...inbox.nextTurn].filter(isPrompt).map(({ id, content, source }) => ({
        id,
        text: content.flatMap((part) => part.text ?? []).join('\n'),
        images: content.filter((part) => part.type === 'image').length,
        source: source.kind,
      })),
    })),

    async archive(/** @type {Named & {stopActivity: boolean}} */ { sessionId, stopActivity }) {
      const agent = await loadedAgent(tasks, sessionId)
      if (agent?.status === 'running') {
        if (!stopActivity) {
          throw new Refusal('session-busy', 'the session is at work; wait for it, or pass stopActivity to stop it')
        }
        // An older DSH archives a session and lets it run on.
        cancelTurn(agent, { kind: 'user' }, { keepInbox: false })
      }
      await mark('archiveSession', sessionId, { stopActivity })
    },
    unarchive: (/** @type {Named} */ { sessionId }) => mark('unarchiveSession', sessionId),
    pin: (/** @type {Named} */ { sessionId }) => mark('pinSession', sessionId),
    unpin: (/** @type {Named} */ { sessionId }) => mark('unpinSession', sessionId),

    worktreeCreate: onAgent((agent, /** @type {Named & {options: object}} */ { options }, signal) =>
      changeWorktree(agent, 'create', options, signal)),
    worktreeRestore: onAgent((agent, /** @type {Named & {record: object}} */ { record }, signal) =>
      changeWorktree(agent, 'restore', record, signal)),
  }
}
