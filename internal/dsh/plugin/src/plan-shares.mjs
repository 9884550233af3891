// A plan that runs on several machines has one budget, and each DSH can count only its own calls. So the hub keeps
// giving each a share of what is left. While the hub is away, a DSH that has spent its share holds the plan's agents
// before their next model call. Nothing is stopped, and they go on with the next share.
/** @import { Spend } from './types.js' */
import { setTimeout as pause } from 'node:timers/promises'

const LOOK_AGAIN_MS = 200

export class Shares {
  /** What is left of each, by plan. @type {Map<string, Spend>} */
  #left = new Map()

  /** @param {Record<string, Partial<Spend>>} shares by plan. One that is not named has no bound. */
  replace(shares) {
    this.#left.clear()
    for (const [planId, { tokens, cost }] of Object.entries(shares)) {
      this.#left.set(planId, { tokens: tokens ?? Infinity, cost: cost ?? Infinity })
    }
  }

  /**
   * @param {string} planId
   * @param {Spend} spent
   */
  spend(planId, { tokens, cost }) {
    const left = this.#left.get(planId)
    if (!left) return
    left.tokens -= tokens
    left.cost -= cost
  }

  /**
   * Returns once an agent of the plan's may call the model.
   * @param {string} planId
   * @param {AbortSignal} [turnEnded]
   */
  async awaitSome(planId, turnEnded) {
    while (this.#isSpent(planId) && !turnEnded?.aborted) await pause(LOOK_AGAIN_MS, undefined, { ref: false })
  }

  /** @param {string} planId */
  #isSpent(planId) {
    const left = this.#left.get(planId)
    return left !== undefined && (left.tokens <= 0 || left.cost <= 0)
  }
}
