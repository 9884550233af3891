// Keeps one part of the page current with what it shows.
import { CutOff } from './api.js'
import { el, messageOf, update } from './dom.js'

/** @template Data */
export class Feed {
  /** Shows why the last load failed. What was drawn before stays. */
  fault = el('p', { class: 'error', role: 'alert' })
  /** @type {unknown} */
  error
  /** When the load that is under way began, or 0. */
  loadingSince = 0
  /** When the last load that succeeded ended, or 0. */
  loadedAt = 0

  #load
  #draw
  /** @type {string | undefined} */
  #subject
  /** @type {string | undefined} */
  #version
  #restUntil = 0
  /** Counts loads, so that a slow reply about another subject cannot overwrite a newer one. */
  #round = 0

  /**
   * @param {(subject: string) => Promise<Data>} load
   * @param {(data: Data) => void} draw
   */
  constructor(load, draw) {
    this.#load = load
    this.#draw = draw
  }

  /**
   * Is called at each refresh. It loads a new subject at once, and the same one again if its last load failed,
   * its version has changed or it has grown too old. A slow load is followed by as long a rest.
   * @param {string} subject
   * @param {{version?: unknown, maxAgeMs?: number}} [freshness] with none, it loads every time
   */
  async want(subject, { version, maxAgeMs = version === undefined ? 0 : Infinity } = {}) {
    const startedAt = Date.now()
    const wanted = JSON.stringify(version)
    const isCurrent = !this.error && wanted === this.#version && startedAt - this.loadedAt < maxAgeMs
    if (subject === this.#subject && (isCurrent || this.loadingSince > 0 || startedAt < this.#restUntil)) return

    const round = ++this.#round
    this.#subject = subject
    this.loadingSince ||= startedAt
    const [result] = await Promise.allSettled([this.#load(subject)])
    if (round !== this.#round) return
    const now = Date.now()
    this.loadingSince = 0
    this.#restUntil = now + Math.min(now - startedAt, 3000)
    this.error = result.status === 'rejected' ? result.reason : undefined
    const message = this.error && !(this.error instanceof CutOff) ? messageOf(this.error) : ''
    update(this.fault, message, () => [message])
    if (result.status === 'rejected') return
    this.#version = wanted
    this.loadedAt = now
    this.#draw(result.value)
  }
}
