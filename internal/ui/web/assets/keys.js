// Makes a long list one stop of the Tab key, with the arrow keys inside it.

/**
 * @param {HTMLElement} list
 * @param {string} selector of its items
 * @returns {() => void} is called after each drawing
 */
export function withArrowKeys(list, selector) {
  /** @type {EventTarget | null} */
  let visited = null
  const itemsNow = () => [.../** @type {NodeListOf<HTMLElement>} */ (list.querySelectorAll(selector))]
  const keepOneStop = () => {
    const items = itemsNow()
    const stop = items.find((item) => item === visited) ?? items[0]
    for (const item of items) item.tabIndex = item === stop ? 0 : -1
  }

  list.addEventListener('focusin', ({ target }) => {
    if (target instanceof Element && target.matches(selector)) visited = target
    keepOneStop()
  })
  list.addEventListener('keydown', (event) => {
    const items = itemsNow()
    const at = items.findIndex((item) => item === event.target)
    const last = items.length - 1
    /** @type {Record<string, number>} */
    const moves = { ArrowUp: at - 1, ArrowLeft: at - 1, ArrowDown: at + 1, ArrowRight: at + 1, Home: 0, End: last }
    const to = moves[event.key]
    if (at < 0 || to === undefined || event.altKey || event.metaKey) return
    event.preventDefault()
    items[to]?.focus()
  })
  return keepOneStop
}
