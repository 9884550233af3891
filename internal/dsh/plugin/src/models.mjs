/** @import { Adapter, Context, Selection } from './types.js' */
import { AsyncLocalStorage } from 'node:async_hooks'

/** Set while we pick a model, so that a pick in the GUI at the same moment is still saved. */
const ourPick = new AsyncLocalStorage()

/** Picks a session's model. DSH's own call also saves the user's default, which this suppresses. */
export class ModelPicker {
  #ctx
  #adapter
  #picking = 0
  /** @type {(() => void) | undefined} */
  #unwrap

  /**
   * @param {Context} ctx
   * @param {Adapter} adapter
   */
  constructor(ctx, adapter) {
    this.#ctx = ctx
    this.#adapter = adapter
  }

  /**
   * @param {string} sessionId
   * @param {Selection} selection
   * @returns {Promise<{selected: Selection, defaultChanged: boolean}>}
   */
  async pick(sessionId, selection) {
    if (this.#picking++ === 0) this.#unwrap = this.#wrapSave()
    try {
      const defaultChanged = !this.#unwrap
      const { selected } = await ourPick.run(true, () => this.#adapter.selectModel({ sessionId, ...selection }))
      return { selected, defaultChanged }
    } finally {
      if (--this.#picking === 0) this.#unwrap?.()
    }
  }

  /** @returns {(() => void) | undefined} undefined on a DSH whose save cannot be wrapped */
  #wrapSave() {
    const defaults = this.#ctx.get('agentDefaultModel')
    if (typeof defaults?.saveSelection !== 'function') return undefined
    const own = Object.getOwnPropertyDescriptor(defaults, 'saveSelection')
    const save = own?.value ?? Object.getPrototypeOf(defaults).saveSelection
    /** @type {(this: unknown, ...args: unknown[]) => unknown} */
    const value = function (...args) {
      return ourPick.getStore() ? Promise.resolve() : save.apply(this, args)
    }
    const wrapped = Reflect.defineProperty(defaults, 'saveSelection', { value, configurable: true, writable: true })
    if (!wrapped) return undefined
    return () => {
      if (own) Reflect.defineProperty(defaults, 'saveSelection', own)
      else Reflect.deleteProperty(defaults, 'saveSelection')
    }
  }
}
