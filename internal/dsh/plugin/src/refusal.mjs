/** A failure with a stable code. The call that raised it had no effect. */
export class Refusal extends Error {
  /**
   * @param {string} code
   * @param {string} message
   * @param {string} [holder] the plugin instance to ask instead
   */
  constructor(code, message, holder) {
    super(message)
    this.code = code
    this.holder = holder
  }
}

/**
 * @param {import('./types.js').Context} ctx
 * @param {string} name
 * @returns {any} the service, looked up now because services arrive and leave while DSH runs
 */
export function service(ctx, name) {
  const found = ctx.get(name)
  if (!found) throw new Refusal('unsupported', `this DSH has no ${name} service`)
  return found
}

/**
 * Runs a step whose failure, whatever its cause, leaves the call undone.
 * @template T
 * @param {string} code for a failure that is not a Refusal already
 * @param {() => T | Promise<T>} step
 * @param {string} [lead] goes before the failure's own message
 * @returns {Promise<T>}
 */
export async function refusing(code, step, lead = '') {
  try {
    return await step()
  } catch (error) {
    throw error instanceof Refusal ? error : new Refusal(code, lead + messageOf(error))
  }
}

/**
 * Refuses by name a method that this DSH lacks.
 * @param {import('./types.js').Context} ctx
 * @param {string} name
 * @param {string} method
 * @returns {any} the service
 */
export function serviceWith(ctx, name, method) {
  const found = service(ctx, name)
  if (typeof found[method] === 'function') return found
  throw new Refusal('unsupported', `this DSH has no ${name}.${method} service; a newer DSH has`)
}

/** @param {unknown} error */
export function messageOf(error) {
  return error instanceof Error ? error.message : String(error)
}

/**
 * Wraps work that DSH or a timer starts. One unhandled rejection ends DSH, and
 * a throwing listener can fail the operation that fired it.
 * @template {unknown[]} A
 * @param {import('./types.js').Context} ctx
 * @param {(...args: A) => unknown} work
 * @returns {(...args: A) => void}
 */
export function guarded(ctx, work) {
  /** @param {unknown} error */
  const warn = (error) => {
    try {
      ctx.logger?.warn(`dshmcp: ${messageOf(error)}`)
    } catch {
      // The logger is gone while DSH shuts down.
    }
  }
  return (...args) => {
    try {
      const result = work(...args)
      if (result instanceof Promise) result.catch(warn)
    } catch (error) {
      warn(error)
    }
  }
}
