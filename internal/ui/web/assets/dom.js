// Builds the page's elements. A string only ever becomes a text node.

/** @typedef {Node | string | false | undefined} Child */

/**
 * An element that lasts, and what brings it up to date.
 * @template Data
 * @typedef {{element: HTMLElement, draw?: (data: Data) => void}} View
 */

/**
 * Spells out control codes and bidi overrides, with which a command could be made to read as another.
 * @param {string} text
 */
export function visible(text) {
  const spelled = (/** @type {string} */ code) => `\\u${code.charCodeAt(0).toString(16).padStart(4, '0')}`
  return text.replace(/(?![\n\t]|\r\n)[\p{Cc}\p{Bidi_Control}\p{Zl}\p{Zp}]/gu, spelled)
}

/**
 * @param {Element} parent
 * @param {Child[]} children
 */
export function fill(parent, children) {
  const fragment = new DocumentFragment()
  for (const child of children) if (child) fragment.append(typeof child === 'string' ? visible(child) : child)
  parent.replaceChildren(fragment)
}

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Record<string, string>} attributes
 * @param {Child[]} children
 */
export function el(tag, attributes, ...children) {
  const element = document.createElement(tag)
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value)
  fill(element, children)
  return element
}

/** @param {string} id */
export const byId = (id) => /** @type {HTMLElement} */ (document.getElementById(id))

/** @type {WeakMap<Element, string>} */
const shown = new WeakMap()

/**
 * Builds an element's content only when its data has changed, so that what a person has typed or selected there stays.
 * @param {Element} parent
 * @param {unknown} data
 * @param {() => Child[]} build
 */
export function update(parent, data, build) {
  const key = JSON.stringify(data)
  if (shown.get(parent) === key) return
  shown.set(parent, key)
  fill(parent, build())
}

/**
 * Keeps a view in the parent for each item, by key. A view outlives a refresh, and with it the keyboard's focus,
 * what was typed and what was opened.
 * @template Item
 * @param {HTMLElement} parent
 * @param {(item: Item, index: number) => string} keyOf
 * @param {(item: Item) => View<Item>} make
 * @returns {(items: Item[]) => void} draws them
 */
export function keyed(parent, keyOf, make) {
  /** @type {Map<string, View<Item>>} */
  let views = new Map()
  return (items) => {
    const focused = document.activeElement
    const before = views
    views = new Map()
    for (const [index, item] of items.entries()) {
      const key = keyOf(item, index)
      const view = before.get(key) ?? make(item)
      views.set(key, view)
      view.draw?.(item)
    }
    for (const [key, view] of before) if (!views.has(key)) view.element.remove()
    let next = parent.firstElementChild
    for (const { element } of views.values()) {
      if (element === next) next = next.nextElementSibling
      else parent.insertBefore(element, next)
    }
    // An element that is moved loses the focus.
    if (focused instanceof HTMLElement && focused !== document.activeElement) focused.focus({ preventScroll: true })
  }
}

/** @param {Child[]} children */
export const note = (...children) => el('p', { class: 'note' }, ...children)

/**
 * @param {string} label
 * @param {() => void} pressed
 * @param {Record<string, string>} [attributes]
 */
export function button(label, pressed, attributes = {}) {
  const element = el('button', { type: 'button', ...attributes }, label)
  element.addEventListener('click', pressed)
  return element
}

/**
 * A field for a text that may have several lines. Enter sends its form, and Shift+Enter starts a line.
 * @param {Record<string, string>} attributes
 */
export function textField(attributes) {
  const field = el('textarea', { rows: '1', ...attributes })
  field.addEventListener('keydown', (event) => {
    if (event.key !== 'Enter' || event.shiftKey || event.isComposing) return
    event.preventDefault()
    // A held Enter that opened the panel must not also send its draft.
    if (!event.repeat) field.form?.querySelector('button')?.click()
  })
  return field
}

/**
 * What a command printed. It starts scrolled to its end, where the verdict is.
 * @param {string | undefined} text
 */
export const output = (text) => text && el('div', { class: 'output', tabindex: '0' }, el('pre', {}, text))

/** @typedef {{value: string, label: string, on: boolean}} Toggle */

/**
 * A row of buttons, each of which is on or off.
 * @param {string} className
 * @param {(value: string) => void} pressed
 */
export function toggles(className, pressed) {
  const row = el('div', { class: className })
  const draw = keyed(row, (/** @type {Toggle} */ toggle) => toggle.value, ({ value }) => {
    const element = button('', () => pressed(value))
    return {
      element,
      draw({ label, on }) {
        update(element, label, () => [label])
        element.ariaPressed = String(on)
      },
    }
  })
  return { element: row, draw }
}

/** @param {(value: string) => void} choose */
export function tabs(choose) {
  const { element, draw } = toggles('tabs', choose)
  return {
    element,
    /** @type {(choices: [value: string, label: string][], current: string) => void} */
    draw: (choices, current) => draw(choices.map(([value, label]) => ({ value, label, on: value === current }))),
  }
}

/** @param {unknown} error */
export const messageOf = (error) => (error instanceof Error ? error.message : String(error))
