// Wraps the methods of DSH's services that have no hook.

/** @typedef {(this: any, ...args: any[]) => any} Method */

/**
 * @param {object | undefined} service
 * @param {string} name
 * @param {(original: Method) => Method} wrap
 * @returns {(() => void) | undefined} undoes it; undefined if this DSH has no such method
 */
export function wrapMethod(service, name, wrap) {
  const prototype = service && Object.getPrototypeOf(service)
  const original = prototype?.[name]
  if (typeof original !== 'function') return undefined
  let wrapped = wrap(original)
  /** @type {Method} */
  const standIn = function (...args) {
    return wrapped.apply(this, args)
  }
  prototype[name] = standIn
  return () => {
    wrapped = original
    // Another plugin may have wrapped ours since, and must keep its own.
    if (prototype[name] === standIn) prototype[name] = original
  }
}
