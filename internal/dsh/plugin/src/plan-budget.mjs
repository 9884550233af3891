// Holds all the sessions of a plan to its one budget, with or without a supervisor running. They draw on a single
// count, so none is stopped while any is left, and the plan passes its budget only by the calls in flight.
/** @import { PlanBudget, Price, Session, SessionEvent } from './types.js' */
/** @import { Usage } from './spending.mjs' */
/** @import { Task } from './task.mjs' */
/** @import { Tasks } from './tasks.mjs' */
import { Shares } from './plan-shares.mjs'
import { guarded } from './refusal.mjs'
import { Meter } from './spending.mjs'

/** @typedef {{provider?: string, model?: string}} Route */

/**
 * @param {Usage} usage
 * @param {Price} price
 * @param {Date} now
 */
export function dollars(usage, price, now) {
  const { inputTokens = 0, cacheWriteTokens = 0, cacheReadTokens = 0, outputTokens = 0 } = usage
  const perMillion = cacheReadTokens * price.hit + (inputTokens + cacheWriteTokens) * price.miss + outputTokens * price.output
  return (perMillion / 1e6) * (price.peakHours?.includes(now.getUTCHours()) ? 2 : 1)
}

/**
 * An agent may give a subagent a model that has no price. That counts as the dearest, and not as free.
 * @param {Record<string, Price>} prices
 * @param {Route} route
 */
export function priceOf(prices, { provider, model = '' }) {
  const known = prices[`${provider}/${model}`.toLowerCase()] ?? prices[model.toLowerCase()]
  return known ?? Object.values(prices).reduce((dearest, price) => (price.output > dearest.output ? price : dearest))
}

export class PlanBudgets {
  shares = new Shares()
  #tasks
  /** By plan, with what this process has counted since. @type {Map<string, PlanBudget>} */
  #budgets = new Map()
  /** @type {WeakMap<Session, {route: Route, tokens: Meter, cost: Meter}>} */
  #meters = new WeakMap()

  /** @param {Tasks} tasks */
  constructor(tasks) {
    this.#tasks = tasks
  }

  /**
   * @param {Session} session
   * @param {SessionEvent} event
   */
  observe(session, event) {
    const task = this.#tasks.taskOf(session.id)
    const planId = task?.record.planTask?.setting?.planId
    if (!task || !planId) return
    const meters = this.#metersOf(session, planId)
    if (event.type === 'request/header') meters.route = event.data.header?.config ?? meters.route
    const budget = this.#budgetOf(task, planId)
    if (!budget) return
    const spent = { tokens: meters.tokens.spend(event), cost: meters.cost.spend(event) }
    budget.tokens += spent.tokens
    budget.cost += spent.cost
    this.shares.spend(planId, spent)
    const isSpent = budget.tokens >= (budget.maxTokens ?? Infinity) || budget.cost >= (budget.maxCost ?? Infinity)
    // It is checked only before a model call, so that a final answer over budget still counts.
    if (event.type === 'step/start' && isSpent) this.#stop(task)
  }

  /** Forgets the plans that have no session loaded. All that those have used has been reported. */
  forgetIdle() {
    const busy = new Set([...this.#tasks.loaded.values()].map((task) => task.record.planTask?.setting?.planId))
    for (const planId of this.#budgets.keys()) if (!busy.has(planId)) this.#budgets.delete(planId)
  }

  /**
   * Takes in what came with the task's prompts.
   * @param {Task} task
   * @param {string} planId
   */
  #budgetOf(task, planId) {
    for (const { planBudget: given } of Object.values(task.record.requests)) {
      if (!given) continue
      const known = this.#budgets.get(planId) ?? given
      const newest = given.version > known.version ? given : known
      const used = { tokens: Math.max(known.tokens, given.tokens), cost: Math.max(known.cost, given.cost) }
      this.#budgets.set(planId, { ...newest, ...used })
    }
    return this.#budgets.get(planId)
  }

  /**
   * @param {Session} session
   * @param {string} planId
   */
  #metersOf(session, planId) {
    const known = this.#meters.get(session)
    if (known) return known
    /** @type {(usage?: Usage) => number} */
    const weigh = (usage = {}) => {
      const { prices } = /** @type {PlanBudget} */ (this.#budgets.get(planId))
      return dollars(usage, priceOf(prices, meters.route), new Date())
    }
    const meters = { route: /** @type {Route} */ ({}), tokens: new Meter(), cost: new Meter(weigh) }
    this.#meters.set(session, meters)
    return meters
  }

  /** @param {Task} task */
  #stop(task) {
    const { alive, payers } = task.ledger.works
    const works = [...new Set([...alive, ...payers])].filter((work) => task.isRequest(work))
    // Deferred because DSH allows no append from inside its own.
    if (works.length > 0) queueMicrotask(guarded(this.#tasks.ctx, () => task.stopper.stop(works, 'plan-budget')))
  }
}
