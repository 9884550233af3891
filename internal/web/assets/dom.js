// Builds the page's elements. A string only ever becomes a text node.

/** @typedef {Node | string | false | undefined} Child */

/**
 * Spells out control codes and bidi overrides, with which a command could be made to read as another.
 * @param {string} text
 */
export function visible(text) {
  return text.replace(/(?![\n\t]|\r\n)[\p{Cc}\p{Bidi_Control}\p{Zl}\p{Zp}]/gu, (code) => `\\u${code.charCodeAt(0).toString(16).padStart(4, '0')}`)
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

/** @param {unknown} error */
export const messageOf = (error) => (error instanceof Error ? error.message : String(error))

/**
 * A row of buttons that shows what came of a click. All are off while one is at work, so that a double click acts once.
 * @param {{label: string, primary?: boolean, act: () => Promise<string>}[]} actions
 */
export function buttons(...actions) {
  const result = el('span', { class: 'note', role: 'status' })
  const all = actions.map(({ label, primary, act }) => {
    const button = el('button', { type: 'button', class: primary ? 'primary' : '' }, label)
    button.addEventListener('click', async (event) => {
      if (event.detail > 1) return
      for (const each of all) each.disabled = true
      try {
        fill(result, [await act()])
        result.className = 'note'
      } catch (error) {
        fill(result, [messageOf(error)])
        result.className = 'error'
      }
      for (const each of all) each.disabled = false
    })
    return button
  })
  return el('div', { class: 'buttons' }, ...all, result)
}

/**
 * @param {[value: string, label: string][]} choices
 * @param {string} current
 * @param {(value: string) => void} choose
 */
export function tabs(choices, current, choose) {
  return choices.map(([value, label]) => {
    const button = el('button', { type: 'button', 'aria-pressed': String(value === current) }, label)
    button.addEventListener('click', () => choose(value))
    return button
  })
}
