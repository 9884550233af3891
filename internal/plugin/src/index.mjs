// dshmcp's bridge inside DSH. It declares no service, because every profile
// loads it and a missing one would stop DSH booting.
/** @import { Adapter, Context } from './types.js' */
import { controllerAdapter } from './adapter-controller.mjs'
import { proxyAdapter } from './adapter-proxy.mjs'
import { directMethods } from './direct.mjs'
import { Jobs } from './direct-shell.mjs'
import { listen } from './listener.mjs'
import { taskMethods } from './methods.mjs'
import { guarded } from './refusal.mjs'
import { Tasks } from './tasks.mjs'

export const name = 'dshmcp'

/** By the session service that a DSH has. @type {Record<string, (ctx: Context) => Adapter>} */
const ADAPTERS = { sessionController: controllerAdapter, apiProxy: proxyAdapter }

/** @param {Context} ctx */
export function apply(ctx) {
  let active = false
  for (const [sessionService, adapterFor] of Object.entries(ADAPTERS)) {
    ctx.inject([sessionService, 'agents', 'sessions'], guarded(ctx, (/** @type {Context} */ scope) => {
      if (active) return
      const tasks = new Tasks(scope, adapterFor(scope))
      scope.effect(() => guarded(scope, tasks.start()))
      scope.effect(() => {
        const jobs = new Jobs(scope)
        const close = listen(tasks, { ...taskMethods(tasks), ...directMethods(tasks, jobs) }, guarded(scope, () => tasks.recover()))
        active = true
        return guarded(scope, () => {
          active = false
          close()
          jobs.killAll()
        })
      })
    }))
  }
}
