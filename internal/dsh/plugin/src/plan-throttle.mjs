// Rides out a provider's passing faults inside the turns of plans' tasks, and sends it no more than it takes.
/** @import { Agent, Context } from './types.js' */

/** How long one model call is tried again. After that its turn fails, and the plan pauses. */
export const PATIENCE_MS = 30 * 60_000
/** How long the provider must go without a rate limit for each step up. */
export const CALM_MS = 5000
const FIRST_DELAY_MS = 1000
const LONGEST_DELAY_MS = 60_000
/** A limit that has risen this far is dropped. */
const HIGHEST_LIMIT = 256

/** @typedef {{code?: string, status?: number, providerRetryAfterMs?: number}} Failure */

/**
 * A 500 is left to DSH's own retries: one request can cause it every time.
 * An error inside a stream has no status. A provider also closes the stream of a request that it has queued for long.
 * @param {Failure} failure
 */
export function isPassing({ code = '', status }) {
  if (code === 'SERVER') return status === undefined || status > 501
  return ['RATE_LIMIT', 'TRANSPORT', 'TIMEOUT', 'STREAM_CLOSED'].includes(code)
}

/** Bounds the requests to one provider. Rate limits lower the bound, and calm raises it again. */
export class Throttle {
  limit = Infinity
  inFlight = 0
  #closedUntil = 0
  #changedAt = 0
  /** @type {Set<() => void>} */
  #waiting = new Set()
  /** @type {NodeJS.Timeout | undefined} */
  #reopening

  /**
   * Waits for a place, in order of arrival. An aborted request gets one at once, for DSH to end it in its own way.
   * @param {AbortSignal} [signal]
   * @returns {Promise<void>}
   */
  enter(signal) {
    return new Promise((resolve) => {
      const admit = () => {
        this.#waiting.delete(admit)
        signal?.removeEventListener('abort', admit)
        this.inFlight++
        resolve()
      }
      if (signal?.aborted) return admit()
      signal?.addEventListener('abort', admit)
      this.#waiting.add(admit)
      this.#admitWaiting()
    })
  }

  /** @param {Failure} [failure] how the request ended, if not well */
  leave(failure) {
    this.inFlight--
    const now = Date.now()
    if (failure?.code === 'RATE_LIMIT') {
      // The requests that are still in flight are those that the provider took.
      this.limit = Math.max(1, Math.min(this.limit, this.inFlight))
      this.#changedAt = now
      this.#closeUntil(now + Math.min(failure.providerRetryAfterMs ?? 0, PATIENCE_MS))
    } else if (!failure && now - this.#changedAt >= CALM_MS) {
      this.limit = this.limit < HIGHEST_LIMIT ? this.limit + 1 : Infinity
      this.#changedAt = now
    }
    this.#admitWaiting()
  }

  /** Lets everything through, for a plugin that is being unloaded. */
  release() {
    clearTimeout(this.#reopening)
    for (const admit of this.#waiting) admit()
  }

  /** @param {number} moment */
  #closeUntil(moment) {
    if (moment <= Math.max(this.#closedUntil, Date.now())) return
    this.#closedUntil = moment
    clearTimeout(this.#reopening)
    this.#reopening = setTimeout(() => {
      this.#closedUntil = 0
      this.#admitWaiting()
    }, moment - Date.now())
    this.#reopening.unref?.()
  }

  #admitWaiting() {
    for (const admit of this.#waiting) {
      if (this.inFlight >= this.limit || this.#closedUntil > 0) return
      admit()
    }
  }
}

/**
 * @param {Context} ctx
 * @param {(sessionId: string) => boolean} isInPlan true for a plan's task, and for its subagents
 * @returns {() => void} undoes it
 */
export function rideOutFaults(ctx, isInPlan) {
  /** By provider. @type {Map<string, Throttle>} */
  const throttles = new Map()
  /**
   * The model call that each agent is trying again.
   * @type {WeakMap<Agent, {call: string, since: number, tries: number}>}
   */
  const retries = new WeakMap()
  const unloaded = new AbortController()

  /** @typedef {{sessionId?: string, provider: string, signal?: AbortSignal}} Request */
  /** @type {(request: Request, next: () => AsyncIterable<any>) => AsyncIterable<any>} */
  const onRequest = (request, next) => {
    if (!request.sessionId || !isInPlan(request.sessionId)) return next()
    const throttle = throttles.get(request.provider) ?? new Throttle()
    throttles.set(request.provider, throttle)
    return throttled(throttle, request.signal, next)
  }

  /** @typedef {{agent: Agent, turn: number, step: number, failure: Failure, signal: AbortSignal}} Failed */
  /** @type {(failed: Failed, next: () => Promise<unknown>) => Promise<unknown>} */
  const onFailure = async ({ agent, turn, step, failure, signal }, next) => {
    // DSH's own retries come first, since they show in its log and its GUI.
    const decision = await next()
    if (decision || !isPassing(failure) || !isInPlan(agent.id)) return decision
    const call = `${turn} ${step}`
    const earlier = retries.get(agent)
    const retry = earlier?.call === call ? earlier : { call, since: Date.now(), tries: 0 }
    retries.set(agent, retry)
    const backoff = Math.min(FIRST_DELAY_MS * 2 ** retry.tries++, LONGEST_DELAY_MS) * (0.5 + Math.random() / 2)
    const delay = failure.providerRetryAfterMs || backoff
    if (Date.now() + delay > retry.since + PATIENCE_MS) return undefined
    await pause(delay, AbortSignal.any([signal, unloaded.signal]))
    return signal.aborted ? undefined : { kind: 'retry' }
  }

  const stopThrottling = ctx.on('llm/stream', onRequest)
  const stopRetrying = ctx.on('agent/request-error', onFailure, { prepend: true })
  return () => {
    stopThrottling()
    stopRetrying()
    unloaded.abort()
    for (const throttle of throttles.values()) throttle.release()
  }
}

/**
 * @param {Throttle} throttle
 * @param {AbortSignal | undefined} signal
 * @param {() => AsyncIterable<any>} stream
 */
async function* throttled(throttle, signal, stream) {
  await throttle.enter(signal)
  /** @type {Failure | undefined} */
  let failure = {}
  try {
    for await (const chunk of stream()) {
      if (chunk.type === 'finish') failure = chunk.reason?.failure
      yield chunk
    }
  } finally {
    throttle.leave(failure)
  }
}

/**
 * @param {number} ms
 * @param {AbortSignal} signal ends it early
 * @returns {Promise<void>}
 */
function pause(ms, signal) {
  return new Promise((resolve) => {
    const end = () => {
      clearTimeout(timer)
      signal.removeEventListener('abort', end)
      resolve()
    }
    const timer = setTimeout(end, signal.aborted ? 0 : ms)
    signal.addEventListener('abort', end)
  })
}
