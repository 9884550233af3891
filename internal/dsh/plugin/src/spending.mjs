/** @import { SessionEvent } from './types.js' */

/** @typedef {Record<string, number | undefined>} Usage */

const BUCKETS = ['inputTokens', 'outputTokens', 'cacheReadTokens', 'cacheWriteTokens']

/** Counts one session's tokens as dshmcp's log reader does, and compaction's too. */
export class Meter {
  /** The count for the model call under way, which a later count of that call corrects. */
  #counted = 0
  #weigh

  /** @param {(usage?: Usage) => number} [weigh] to count something other than tokens, such as their price */
  constructor(weigh = total) {
    this.#weigh = weigh
  }

  /**
   * @param {SessionEvent} event
   * @returns {number} what it adds
   */
  spend(event) {
    if (event.type === 'step/start' || event.type === 'llm/retry-started') this.#counted = 0
    if (event.type === 'compaction/summary') return this.#weigh(event.data.usage)
    const usage = usageOf(event)
    if (!usage) return 0
    const added = this.#weigh(usage) - this.#counted
    this.#counted += added
    return added
  }
}

/**
 * @param {SessionEvent} event
 * @returns {Usage | undefined}
 */
function usageOf({ type, data }) {
  if (type === 'assistant/chunk') return data.chunk?.usage
  if (type !== 'assistant/message' && type !== 'assistant/attempt') return undefined
  return data.usage ?? data.stream?.findLast((/** @type {any} */ record) => record.chunk?.usage)?.chunk.usage
}

/** @param {Usage} [usage] */
function total(usage) {
  return BUCKETS.reduce((sum, bucket) => sum + (usage?.[bucket] ?? 0), 0)
}
