// DSH never unloads an idle session, and drops the handle that could. This keeps the handles.
/** @import { Agent, Context } from './types.js' */
import { wrapMethod } from './patching.mjs'

/** @typedef {{agent: Agent, dispose(): Promise<void>}} Handle */

const LOADERS = ['create', 'resume']

/** Unloads sessions that were loaded since `start`. On a DSH that it cannot wrap, it unloads none. */
export class Unloader {
  /** @type {WeakMap<Agent, Handle>} */
  #handles = new WeakMap()

  /**
   * @param {Context} ctx
   * @returns {() => void} undoes it
   */
  start(ctx) {
    const handles = this.#handles
    const undoings = LOADERS.map((name) => wrapMethod(ctx.get('agents'), name, (load) => async function (...args) {
      const handle = await load.apply(this, args)
      if (handle?.agent && typeof handle.dispose === 'function') handles.set(handle.agent, handle)
      return handle
    }))
    return () => undoings.forEach((undo) => undo?.())
  }

  /**
   * A later prompt loads the session again.
   * @param {Agent} agent
   */
  async unload(agent) {
    await this.#handles.get(agent)?.dispose()
  }
}
