/** @type {Map<string, Promise<unknown>>} */
const tails = new Map()

/**
 * Runs work after all earlier work with the same key.
 * @template T
 * @param {string} key
 * @param {() => T | Promise<T>} work
 * @returns {Promise<T>}
 */
export function serialized(key, work) {
  const result = (tails.get(key) ?? Promise.resolve()).then(work)
  const forget = () => {
    if (tails.get(key) === tail) tails.delete(key)
  }
  /** @type {Promise<void>} */
  const tail = result.then(forget, forget)
  tails.set(key, tail)
  return result
}
