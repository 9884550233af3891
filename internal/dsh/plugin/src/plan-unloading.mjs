// DSH never unloads an idle session, and drops the handle that could. This keeps the handles.
/** @import { Agent, Context } from './types.js' */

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
    const registry = Object.getPrototypeOf(ctx.get('agents'))
    const undoings = LOADERS.filter((name) => Object.hasOwn(registry, name)).map((name) => this.#wrap(registry, name))
    return () => undoings.forEach((undo) => undo())
  }

  /**
   * A later prompt loads the session again.
   * @param {Agent} agent
   */
  async unload(agent) {
    await this.#handles.get(agent)?.dispose()
  }

  /**
   * @param {Record<string, Function>} registry
   * @param {string} name
   */
  #wrap(registry, name) {
    const load = registry[name]
    const handles = this.#handles
    /** @type {(this: unknown, ...args: unknown[]) => Promise<Handle>} */
    const keeping = async function (...args) {
      const handle = await load.apply(this, args)
      if (handle?.agent && typeof handle.dispose === 'function') handles.set(handle.agent, handle)
      return handle
    }
    Reflect.set(registry, name, keeping)
    return () => {
      // Another plugin may have wrapped ours since, and must keep its own.
      if (registry[name] === keeping) Reflect.set(registry, name, load)
    }
  }
}
