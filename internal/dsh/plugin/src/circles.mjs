// Stops a request that repeats itself, and tells its caller of one that runs very long with no budget.
/** @import { Agent, Context } from './types.js' */
/** @import { Task } from './task.mjs' */
/** @import { Work } from './works.mjs' */
import { createHash } from 'node:crypto'
import { guarded } from './refusal.mjs'
import { saveReport } from './reports.mjs'

/** So many calls in a row make a circle, if there are at most MAX_ROUND different ones among them. */
export const CIRCLE_CALLS = 30
const MAX_ROUND = 5
/** A call that takes this long is waiting for something. One that says so needs less. */
const WAITING_MS = 5000
const SLEEPING_MS = 900
export const NOTICE_STEPS = 300

/** One agent's latest calls. */
export class Trail {
  /** @type {string[]} */
  #calls = []

  /**
   * @param {{name: string, arguments?: any}} call
   * @param {unknown} result
   * @param {number} ms how long the tool took
   * @returns {boolean} whether the agent is going round in circles
   */
  add({ name, arguments: given }, result, ms) {
    // A model words its description of one command differently each time.
    const asked = JSON.stringify([name, { ...given, description: undefined }])
    if (ms >= WAITING_MS || (ms >= SLEEPING_MS && /sleep|wait/i.test(asked))) {
      this.#calls = []
      return false
    }
    const fingerprint = createHash('sha256').update(asked).update(JSON.stringify(result) ?? '').digest('base64')
    this.#calls = [...this.#calls, fingerprint].slice(-CIRCLE_CALLS)
    return this.#calls.length === CIRCLE_CALLS && new Set(this.#calls).size <= MAX_ROUND
  }
}

/**
 * @param {Context} ctx
 * @param {(agent: Agent) => {task: Task, work: Work} | undefined} requestOf the request that an agent is working for
 * @returns {() => void} undoes it
 */
export function watchForCircles(ctx, requestOf) {
  /** @type {WeakMap<Work, {steps: number, trails: WeakMap<Agent, Trail>}>} */
  const accounts = new WeakMap()
  const accountOf = (/** @type {Work} */ work) => {
    const account = accounts.get(work) ?? { steps: 0, trails: new WeakMap() }
    accounts.set(work, account)
    return account
  }

  const noteCall = guarded(ctx, (/** @type {any} */ exec, /** @type {any} */ result, /** @type {number} */ ms) => {
    const request = exec.agent && requestOf(exec.agent)
    if (!request) return undefined
    const { trails } = accountOf(request.work)
    const trail = trails.get(exec.agent) ?? new Trail()
    trails.set(exec.agent, trail)
    return trail.add(exec, result?.content, ms) ? request.task.stopper.stop([request.work], 'going-in-circles') : undefined
  })

  const noteStep = guarded(ctx, (/** @type {Agent} */ agent) => {
    const request = requestOf(agent)
    if (!request) return undefined
    const { task, work } = request
    const steps = ++accountOf(work).steps
    const allTerms = work.prompts.map((id) => task.record.requests[id])
    const hasBudget = allTerms.some((terms) => terms?.maxTokens || terms?.deadlineAt || terms?.planBudget)
    if (hasBudget || steps % NOTICE_STEPS !== 0) return undefined
    const message = `dshmcp: this request has made ${steps} model calls, and has no budget. It goes on unless you cancel it.`
    return saveReport(task.agent.id, { kind: 'question', message })
  })

  const undoings = [
    ctx.on('tools/execute', async (/** @type {any} */ exec, /** @type {() => Promise<unknown>} */ next) => {
      const began = Date.now()
      const result = await next()
      noteCall(exec, result, Date.now() - began)
      return result
    }),
    ctx.on('agent/pre-step', (/** @type {{agent: Agent}} */ { agent }, /** @type {() => unknown} */ next) => {
      noteStep(agent)
      return next()
    }),
  ]
  return () => undoings.forEach((undo) => undo())
}
