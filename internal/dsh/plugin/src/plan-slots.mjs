// A task that waits for an answer gives up its slot, and the supervisor starts another. Only the plugin can keep it
// from going on at once when it is answered.
/** @import { Task } from './task.mjs' */
import { setTimeout as pause } from 'node:timers/promises'

const LOOK_AGAIN_MS = 200

export class Slots {
  /** The setting, as the supervisor last told it. */
  limit = Infinity
  /** @type {Set<Task>} */
  #holders = new Set()
  #usesSlot
  #countDelegated

  /**
   * @param {(task: Task) => boolean} usesSlot true while it is at work, and waits for no answer
   * @param {() => number} countDelegated the tasks of no plan that use one
   */
  constructor(usesSlot, countDelegated) {
    this.#usesSlot = usesSlot
    this.#countDelegated = countDelegated
  }

  /**
   * Returns once a plan's task may call the model.
   * @param {Task} task
   * @param {AbortSignal} [turnEnded]
   */
  async take(task, turnEnded) {
    while (!this.#holders.has(task) && !turnEnded?.aborted) {
      if (this.#countUsed() < this.limit) this.#holders.add(task)
      else await pause(LOOK_AGAIN_MS, undefined, { ref: false })
    }
  }

  /** Frees the slots of the tasks that have stopped or are waiting. */
  review() {
    for (const task of this.#holders) if (!this.#usesSlot(task)) this.#holders.delete(task)
  }

  #countUsed() {
    this.review()
    return this.#holders.size + this.#countDelegated()
  }
}
