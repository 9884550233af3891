// What the panels of a task and of a plan have in common.
/** @import { Child } from './dom.js' */
/** @import { Row } from './types.js' */
import { call } from './api.js'
import { el, fill, note, update } from './dom.js'
import { Feed } from './feed.js'
import { fateTag, pill } from './format.js'

export class Panel {
  #element
  #title = el('div', { class: 'title' })
  #close = el('a', { class: 'close', href: '#tasks', 'aria-label': 'Close' }, '×')
  #facts = el('dl', {})
  #address
  #follow
  /** Where the person was when the panel was hidden. @type {{scrollTop: number, focused: Element | null}} */
  #place = { scrollTop: 0, focused: null }

  /**
   * @param {string} id of the task or plan
   * @param {object} parts
   * @param {HTMLElement} parts.element the panel's own, which this fills
   * @param {Child[]} parts.body
   * @param {() => string} parts.address of what it shows, in the API
   * @param {(data: any) => void} parts.draw
   * @param {(link: URLSearchParams) => void} [parts.follow] takes the rest of a link that leads to it
   */
  constructor(id, { element, body, address, draw, follow = () => {} }) {
    this.id = id
    this.#element = element
    this.#address = address
    this.#follow = follow
    const content = el('div', { class: 'stack', hidden: '' }, this.#facts, ...body)
    /** @type {EventTarget | null} */
    let lastFocused = null
    content.addEventListener('focusin', ({ target }) => (lastFocused = target))
    this.feed = new Feed(call, (data) => {
      content.hidden = false
      draw(data)
      // A button that has done its work is gone, and the keyboard must not be left nowhere.
      if (lastFocused instanceof Element && !lastFocused.isConnected) {
        lastFocused = null
        if (document.activeElement === document.body) element.focus({ preventScroll: true })
      }
    })
    fill(this.#title, [note('Loading…')])
    fill(element, [el('div', { class: 'top' }, this.#title, this.#close), this.feed.fault, content])
  }

  refresh() {
    this.feed.want(this.#address())
  }

  /** @param {URLSearchParams} link */
  follow(link) {
    this.#follow(link)
  }

  show() {
    const { scrollTop, focused } = this.#place
    const wasInside = focused instanceof HTMLElement && this.#element.contains(focused)
    const target = wasInside ? focused : this.#element
    this.#element.hidden = false
    this.#element.scrollTop = scrollTop
    target.focus({ preventScroll: true })
  }

  hide() {
    this.#place = { scrollTop: this.#element.scrollTop, focused: document.activeElement }
    this.#element.hidden = true
  }

  close() {
    this.#close.click()
  }

  /** @param {string} address where closing leads */
  closeTo(address) {
    this.#close.href = address
  }

  /**
   * @param {Row} row
   * @param {[name: string, value: string | false | undefined][]} facts those with no value are left out
   */
  drawHead({ taskName, standing }, facts) {
    update(this.#title, [taskName, standing], () => [el('h2', {}, taskName), pill(standing), fateTag(standing)])
    const known = facts.filter(([, value]) => value)
    update(this.#facts, known, () => known.flatMap(([name, value]) => [el('dt', {}, name), el('dd', {}, value)]))
  }
}
