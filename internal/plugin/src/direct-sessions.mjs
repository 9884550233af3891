// Work on any session of this DSH. None of it makes the session a task.
/** @import { Agent, Methods, QueueAction, Selection } from './types.js' */
/** @import { Tasks } from './tasks.mjs' */
import { isPrompt } from './ledger.mjs'
import { refuseIfHeldElsewhere } from './peers.mjs'
import { Refusal, messageOf, service } from './refusal.mjs'
import { serialized } from './serial.mjs'
import { cancelTurn } from './task.mjs'

/** @typedef {{sessionId: string}} Named */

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

  /**
   * @param {string} sessionId
   * @returns {Promise<Agent | undefined>} the agent if this process has it loaded
   */
  async function loadedAgent(sessionId) {
    const agent = service(ctx, 'agents').get(sessionId)
    if (!agent) await refuseIfHeldElsewhere(tasks.instance, sessionId)
    return agent
  }

  /** @param {{sessionId: string}} created */
  async function persisted(created) {
    const agent = await tasks.agent(created.sessionId)
    await tasks.flush(agent)
    return { ...created, cwd: agent.session.header.cwd, logPath: tasks.logOf(agent)?.path }
  }

  /**
   * @param {string} sessionId
   * @param {{values?: Record<string, unknown>}} [projections]
   */
  function marks(sessionId, projections) {
    const { archivedSessionIds = [], pinnedSessionIds = [] } = ctx.get('workspaceRegistry') ?? {}
    const { tokenUsage, workingDirectory, forgeWorktree } = projections?.values ?? {}
    return { archived: archivedSessionIds.includes(sessionId), pinned: pinnedSessionIds.includes(sessionId), tokenUsage, workingDirectory, forgeWorktree }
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
    const registry = service(ctx, 'workspaceRegistry')
    if (!registry[method]) throw new Refusal('unsupported', `this DSH has no workspaceRegistry.${method} service; a newer DSH has`)
    await registry[method](...args).catch((/** @type {unknown} */ error) => Promise.reject(new Refusal('refused', messageOf(error))))
  }

  /**
   * @param {Agent} agent
   * @param {(worktrees: any) => Promise<unknown>} work
   */
  function withWorktrees(agent, work) {
    const worktrees = service(ctx, 'worktrees')
    return serialized(`worktree ${agent.id}`, () => {
      if (agent.status === 'running') throw new Refusal('session-busy', 'a turn is running; wait for it or cancel it first')
      return work(worktrees)
    })
  }

  return {
    sessionCreate: async (/** @type {{workspaceId?: string, cwd?: string, agentPreset?: string}} */ request) => persisted(await adapter.create(request)),

    async sessionFork(/** @type {Named & {atSeq?: number}} */ request) {
      await loadedAgent(request.sessionId)
      return persisted(await adapter.fork(request))
    },

    sessionList: async () => ({
      items: (await adapter.list()).items.map(({ projections, ...item }) => ({ ...item, ...marks(item.sessionId, /** @type {any} */ (projections)) })),
    }),

    async sessionState(/** @type {Named} */ { sessionId }, signal) {
      const agent = await loadedAgent(sessionId)
      const projections = await projectionsOf(sessionId, agent, signal)
      const state = { running: agent?.status === 'running', ...marks(sessionId, projections) }
      if (agent) await tasks.flush(agent)
      return state
    },

    async sessionCancel(/** @type {Named} */ { sessionId }) {
      const agent = await loadedAgent(sessionId)
      if (!agent) return
      cancelTurn(agent, { kind: 'user' }, { keepInbox: true })
      await tasks.flush(agent)
    },

    sessionRename: onAgent((_, /** @type {Named & {title: string}} */ request) => adapter.rename(request)),
    sessionModel: onAgent((agent, /** @type {Named & {model: Selection}} */ { model }) => tasks.models.pick(agent.id, model)),
    queueUpdate: onAgent((_, /** @type {Named & {itemId: string, action: QueueAction}} */ request) => adapter.updateQueue(request)),
    queueList: onAgent(({ inbox }) => ({
      queued: [...inbox.nextStep, ...inbox.nextTurn].filter(isPrompt).map(({ id, content, source }) => ({
        id,
        text: content.flatMap((part) => part.text ?? []).join('\n'),
        images: content.filter((part) => part.type === 'image').length,
        source: source.kind,
      })),
    })),

    async archive(/** @type {Named & {stopActivity: boolean}} */ { sessionId, stopActivity }) {
      const agent = await loadedAgent(sessionId)
      if (agent?.status === 'running') {
        if (!stopActivity) throw new Refusal('session-busy', 'the session is at work; wait for it, or pass stopActivity to stop it')
        // An older DSH archives a session and lets it run on.
        cancelTurn(agent, { kind: 'user' }, { keepInbox: false })
      }
      await mark('archiveSession', sessionId, { stopActivity })
    },
    unarchive: (/** @type {Named} */ { sessionId }) => mark('unarchiveSession', sessionId),
    pin: (/** @type {Named} */ { sessionId }) => mark('pinSession', sessionId),
    unpin: (/** @type {Named} */ { sessionId }) => mark('unpinSession', sessionId),

    worktreeCreate: onAgent((agent, /** @type {Named & {options: object}} */ { options }, signal) =>
      withWorktrees(agent, (worktrees) => worktrees.create(agent, options, signal))),
    worktreeRestore: onAgent((agent, /** @type {Named & {record: object}} */ { record }, signal) =>
      withWorktrees(agent, (worktrees) => worktrees.restore(agent, record, signal))),
  }
}
