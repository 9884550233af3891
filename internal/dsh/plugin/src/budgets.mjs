// Holds each request's work to its deadline and its tokens, with or without a dshmcp running.
/** @import { Context } from './types.js' */
/** @import { Budget } from './stopping.mjs' */
/** @import { Task } from './task.mjs' */
/** @import { Work } from './works.mjs' */
import { promptIds } from './ledger.mjs'
import { guarded } from './refusal.mjs'

const LONGEST_TIMER_MS = 2 ** 31 - 1

export class Budgets {
  #ctx
  #task
  /** @type {NodeJS.Timeout | undefined} */
  #timer
  #released = false

  /**
   * @param {Context} ctx
   * @param {Task} task
   */
  constructor(ctx, task) {
    this.#ctx = ctx
    this.#task = task
  }

  /**
   * Tokens are checked only before a model call, so that a final answer over budget still counts.
   * @param {Work[]} payers
   */
  beforeModelCall(payers) {
    for (const work of payers) {
      const budget = this.#exceeded(work)
      // Deferred because DSH allows no append from inside its own.
      if (budget) queueMicrotask(guarded(this.#ctx, () => this.#task.stopper.stop([work], budget)))
    }
  }

  /**
   * Stored, because a subagent's tokens are not in the task's own log to be counted again after a reload.
   * @param {Work} work
   * @param {number} tokens
   */
  chargeSubagent(work, tokens) {
    const { requests } = this.#task.record
    const charged = work.prompts.flatMap((id) => {
      const terms = requests[id]
      return terms?.maxTokens ? [[id, { ...terms, subagentTokens: (terms.subagentTokens ?? 0) + tokens }]] : []
    })
    if (charged.length > 0) this.#task.update({ requests: { ...requests, ...Object.fromEntries(charged) } })
  }

  /** @param {Work} work */
  deadlineOf(work) {
    return Math.min(...work.prompts.map((id) => this.#deadlineOfPrompt(id)))
  }

  /** Sets the timer for the soonest deadline. */
  arm() {
    clearTimeout(this.#timer)
    // This runs at every event, and DSH's inbox is slow to read.
    if (!Object.values(this.#task.record.requests).some((terms) => terms.deadlineAt !== undefined)) return
    const queued = promptIds(this.#task.queue).map((id) => this.#deadlineOfPrompt(id))
    const soonest = Math.min(...queued, ...this.#worksToWatch().map((work) => this.deadlineOf(work)))
    if (soonest === Infinity || this.#released) return
    const delay = Math.min(Math.max(soonest - Date.now(), 0), LONGEST_TIMER_MS)
    this.#timer = setTimeout(guarded(this.#ctx, () => this.#enforceDeadlines()), delay).unref()
  }

  release() {
    this.#released = true
    clearTimeout(this.#timer)
  }

  #worksToWatch() {
    const { ledger, stopper } = this.#task
    return ledger.works.alive.filter((work) => !stopper.isStopping(work))
  }

  #enforceDeadlines() {
    const { agent, queue, stopper } = this.#task
    for (const message of queue) {
      if (this.#deadlineOfPrompt(message.source.rpcId ?? '') <= Date.now()) agent.inbox.remove(message.id)
    }
    for (const work of this.#worksToWatch()) {
      if (this.deadlineOf(work) <= Date.now()) guarded(this.#ctx, () => stopper.stop([work], 'deadline'))()
    }
    this.arm()
  }

  /**
   * @param {Work} work
   * @returns {Budget | undefined}
   */
  #exceeded(work) {
    if (this.deadlineOf(work) <= Date.now()) return 'deadline'
    const isSpent = (/** @type {string} */ id) => {
      const { maxTokens = Infinity, subagentTokens = 0 } = this.#task.record.requests[id] ?? {}
      return work.tokens + subagentTokens >= maxTokens
    }
    return work.prompts.some(isSpent) ? 'maxTokens' : undefined
  }

  /** @param {string} id */
  #deadlineOfPrompt(id) {
    return this.#task.record.requests[id]?.deadlineAt ?? Infinity
  }
}
