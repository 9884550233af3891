// The adapter for DSH 0.1.5 and later, whose session service is sessionController.
/** @import { SessionController, SessionRequestId } from '@deepseek-ai/dsh-api-session-controller' */
/** @import { SessionId } from '@deepseek-ai/dsh-session' */
/** @import { Adapter, Context } from './types.js' */
import { failure } from './adapter-errors.mjs'
import { service } from './refusal.mjs'

/**
 * @param {Context} ctx
 * @returns {Adapter}
 */
export function controllerAdapter(ctx) {
  /**
   * @template T
   * @param {(controller: SessionController, signal: AbortSignal) => T | Promise<T>} work
   * @returns {Promise<T>}
   */
  async function call(work) {
    const controller = service(ctx, 'sessionController')
    try {
      // Never aborted: a caller that leaves must not cut a prompt's admission short.
      return await work(controller, new AbortController().signal)
    } catch (error) {
      throw failure(/** @type {Error} */ (error))
    }
  }
  const id = (/** @type {string} */ sessionId) => /** @type {SessionId} */ (sessionId)

  // Requests are spelled out, so that the type checker compares each field with DSH's declarations.
  return {
    name: 'sessionController',
    load: (sessionId) => call(async (controller) => {
      const found = await controller.resolveAgent(id(sessionId))
      if ('error' in found) throw found.error
      return found.agent
    }),
    events: (session) => session.ownEvents(),
    list: () => call((controller, signal) => controller.list({}, signal)),
    create: ({ workspaceId, cwd, agentPreset }) =>
      call((controller) => controller.create({ workspaceId, cwd, agentPreset })),
    fork: ({ sessionId, atSeq }) => call((controller) => controller.fork({ sessionId: id(sessionId), atSeq })),
    rename: ({ sessionId, title }) => call((controller) => controller.rename({ sessionId: id(sessionId), title })),
    prompt: ({ sessionId, requestId, mode, content, clientTimeZone }) => call((controller, signal) => {
      const ids = { sessionId: id(sessionId), requestId: /** @type {SessionRequestId} */ (requestId) }
      return controller.prompt({ ...ids, mode, content, clientTimeZone }, signal)
    }),
    updateQueue: ({ sessionId, itemId, action }) =>
      call(async (controller) => controller.updateQueue({ sessionId: id(sessionId), itemId, action })),
    selectModel: ({ sessionId, provider, model, reasoningEffort }) =>
      call((controller) => controller.selectModel({ sessionId: id(sessionId), provider, model, reasoningEffort })),
    catalog: () => call((controller) => controller.modelCatalog()),
    async currentModel(sessionId) {
      const { session, model } = service(ctx, 'agents').get(sessionId)
      // DSH has deprecated this way of reading, in favour of the agent's model.
      const picks = service(ctx, 'sessionProjections').stateOf?.(session, 'modelSelection')
      if (!picks) return model.current()
      return picks.pending ?? picks.lastUsed ?? service(ctx, 'agentDefaultModel').currentSelection()
    },
    onQuestion: (hook) => ctx.on('user-questions/request', hook, { prepend: true }),
  }
}
