// A caller proves that it is no sandboxed agent by writing in the state folder. It leaves a file there, named by the
// hash of this plugin's instance and of a key that exists only in its memory. So the bridge token opens nothing.
import { createHash } from 'node:crypto'
import { existsSync } from 'node:fs'
import { join } from 'node:path'
import { removeFile, stateDir } from './state.mjs'

/** A caller whose key was forgotten registers it again. */
const MAX_KEYS = 1000

export class Keys {
  #instance
  /** Hashes, the oldest first. @type {Set<string>} */
  #known = new Set()

  /** @param {string} instance */
  constructor(instance) {
    this.#instance = instance
  }

  /** @param {unknown} key */
  admits(key) {
    if (typeof key !== 'string') return false
    const hash = createHash('sha256').update(`${this.#instance} ${key}`).digest('hex')
    const file = join(stateDir, 'keys', hash)
    if (existsSync(file)) {
      this.#known.add(hash)
      removeFile(file)
    }
    const [oldest] = this.#known
    if (this.#known.size > MAX_KEYS) this.#known.delete(oldest)
    return this.#known.has(hash)
  }
}
