/** @import { Agent, Message } from './types.js' */

/** @typedef {(message: Message) => boolean} Test */

const WAKING_METHODS = /** @type {const} */ (['followup', 'steer'])

/**
 * For each muted agent, its tests and what restores its methods.
 * @type {WeakMap<Agent, {tests: Set<Test>, restore: () => void}>}
 */
const muted = new WeakMap()

/**
 * Drops some of the messages that would wake an agent. DSH has no hook for this, so the agent's methods are
 * shadowed. Where they cannot be, the turn that is woken is ended before its first model call.
 * @param {Agent} agent
 * @param {Test} isUnwanted
 * @returns {() => void} undoes it
 */
export function mute(agent, isUnwanted) {
  const muting = muted.get(agent) ?? shadow(agent)
  muted.set(agent, muting)
  muting.tests.add(isUnwanted)
  return () => {
    muting.tests.delete(isUnwanted)
    if (muting.tests.size > 0) return
    muting.restore()
    muted.delete(agent)
  }
}

/** @param {Agent} agent */
function shadow(agent) {
  /** @type {Set<Test>} */
  const tests = new Set()
  const originals = Object.getOwnPropertyDescriptors(agent)
  for (const method of WAKING_METHODS) {
    const deliver = agent[method].bind(agent)
    const value = (/** @type {Message} */ message) => {
      if (![...tests].some((test) => test(message))) deliver(message)
    }
    Reflect.defineProperty(agent, method, { value, configurable: true, writable: true })
  }
  const restore = () => {
    for (const method of WAKING_METHODS) {
      if (Object.hasOwn(originals, method)) Reflect.defineProperty(agent, method, originals[method])
      else Reflect.deleteProperty(agent, method)
    }
  }
  return { tests, restore }
}
