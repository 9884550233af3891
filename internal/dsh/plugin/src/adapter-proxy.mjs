// The adapter for DSH 0.1.0 and 0.1.1, whose session service is apiProxy.
/** @import { Adapter, Context, QuestionRequest } from './types.js' */
import { randomUUID } from 'node:crypto'
import { failure } from './adapter-errors.mjs'
import { service } from './refusal.mjs'

/**
 * @param {Context} ctx
 * @returns {Adapter}
 */
export function proxyAdapter(ctx) {
  /**
   * @param {string} group
   * @param {string} method
   * @param {object} payload
   * @param {string} [rpcId]
   */
  async function call(group, method, payload, rpcId = randomUUID()) {
    const { result } = await service(ctx, 'apiProxy')[group][method]({ rpcId, payload })
    if (!result.ok) throw failure(result.error)
    return result.value
  }

  return {
    name: 'apiProxy',
    async load(sessionId) {
      await call('sessions', 'models', { sessionId })
      return service(ctx, 'agents').get(sessionId)
    },
    events: (session) => session.events.slice(session.header.seedLength ?? 0),
    create: (request) => call('sessions', 'create', request),
    list: () => call('sessions', 'list', {}),
    fork: (request) => call('sessions', 'fork', request),
    updateQueue: (request) => call('sessions', 'updateQueue', request),
    rename: (request) => call('sessions', 'rename', request),
    prompt: ({ requestId, ...request }) => call('sessions', 'prompt', request, requestId),
    selectModel: (request) => call('sessions', 'selectModel', request),
    catalog: async () => ({
      ...(await call('llm', 'models', {})),
      default: service(ctx, 'agentDefaultModel').currentSelection(),
    }),
    currentModel: async (sessionId) => (await call('sessions', 'models', { sessionId })).current,
    onQuestion(hook) {
      // This DSH has one question provider, the GUI's, and no hook in front of it.
      const provider = ctx.get('userQuestions')?.provider
      if (!provider) return () => {}
      const { ask } = provider
      provider.ask = (/** @type {QuestionRequest} */ request) => hook(request, () => ask.call(provider, request))
      return () => {
        provider.ask = ask
      }
    },
  }
}
