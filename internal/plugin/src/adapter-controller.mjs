// The adapter for DSH 0.1.2 and later, whose session service is sessionController.
/** @import { SessionController } from '@deepseek-ai/dsh-api-session-controller' */
/** @import { Adapter, Context } from './types.js' */
import { Refusal, service } from './refusal.mjs'

/**
 * @param {Context} ctx
 * @returns {Adapter}
 */
export function controllerAdapter(ctx) {
  /**
   * @param {(controller: SessionController, signal: AbortSignal) => any} work
   * @returns {Promise<any>}
   */
  async function call(work) {
    try {
      return await work(service(ctx, 'sessionController'), new AbortController().signal)
    } catch (error) {
      const { code, message } = /** @type {{code?: unknown, message: string}} */ (error)
      throw typeof code === 'string' && code.includes('/') ? new Refusal(code.replace('/', '-'), message) : error
    }
  }

  return {
    name: 'sessionController',
    load: (sessionId) => call(async (controller) => {
      const found = await controller.resolveAgent(/** @type {any} */ (sessionId))
      if ('error' in found) throw found.error
      return found.agent
    }),
    events: (session) => /** @type {any} */ (session).ownEvents(),
    list: () => call((controller, signal) => controller.list({}, signal)),
    create: (request) => call((controller) => controller.create(/** @type {any} */ (request))),
    fork: (request) => call((controller) => controller.fork(/** @type {any} */ (request))),
    rename: (request) => call((controller) => controller.rename(/** @type {any} */ (request))),
    prompt: (request) => call((controller, signal) => controller.prompt(/** @type {any} */ (request), signal)),
    updateQueue: (request) => call((controller) => controller.updateQueue(/** @type {any} */ (request))),
    selectModel: (request) => call((controller) => controller.selectModel(/** @type {any} */ (request))),
    catalog: () => call((controller) => controller.modelCatalog()),
    onQuestion: (hook) => ctx.on('user-questions/request', hook, { prepend: true }),
  }
}
