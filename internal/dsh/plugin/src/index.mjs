// dshmcp's bridge inside DSH. It declares no service, because every profile
// loads it and a missing one would stop DSH booting.
/** @import { Adapter, Context } from './types.js' */
import { controllerAdapter } from './adapter-controller.mjs'
import { proxyAdapter } from './adapter-proxy.mjs'
import { takeBackCards } from './cards.mjs'
import { watchForCircles } from './circles.mjs'
import { delegationOf, requestOf } from './delegated.mjs'
import { directMethods } from './direct.mjs'
import { Jobs } from './direct-shell.mjs'
import { healthMethods } from './health.mjs'
import { listen } from './listener.mjs'
import { taskMethods } from './methods.mjs'
import { PlanTasks } from './plan-tasks.mjs'
import { guarded } from './refusal.mjs'
import { sandboxMethods, shapeSandbox } from './sandbox.mjs'
import { awaitSnapshots } from './snapshots.mjs'
import { Tasks } from './tasks.mjs'
import { serveWorktrees, worktreeMethods } from './worktrees.mjs'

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
      serveWorktrees(scope)
      const planTasks = new PlanTasks(tasks)
      scope.effect(() => guarded(scope, planTasks.start()))
      shapeSandbox(scope, (sessionId) => delegationOf(tasks, sessionId))
      scope.effect(() => guarded(scope, awaitSnapshots(scope, (agent) => requestOf(tasks, agent))))
      scope.effect(() => guarded(scope, watchForCircles(scope, (agent) => requestOf(tasks, agent))))
      // Deferred, so that the cards of a plugin that has just been unloaded have reached the gateway.
      setImmediate(guarded(scope, () => takeBackCards(tasks)))
      scope.effect(() => {
        const jobs = new Jobs(scope)
        const methods = {
          ...taskMethods(tasks, planTasks),
          ...planTasks.methods(),
          ...directMethods(tasks, jobs),
          ...healthMethods(scope),
          ...worktreeMethods(scope),
          ...sandboxMethods(scope),
        }
        const close = listen(tasks, methods, guarded(scope, () => tasks.recover()))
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
