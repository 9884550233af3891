// All that a plan has changed: what it has merged, and what its tasks wrote straight in the workspace.
/** @import { Mention, Plan } from './types.js' */
import { changes, runningMaxAgeMs } from './changes.js'
import { el, keyed, note } from './dom.js'

/** Each part that is open runs Git. */
const openParts = 3

/** @param {string} address of the plan, in the API */
export function planDiff(address) {
  const merged = changes(`${address}/changes`, 'Nothing has been merged.')
  const caveat = note('These tasks had no worktree. Their changes are in the workspace already, and need no Apply.')
  const parts = el('div', { class: 'stack' })
  let live = false
  let made = 0
  const drawParts = keyed(parts, (/** @type {Mention} */ task) => String(task.position), (first) => {
    let latest = first
    const files = changes(`${address}/tasks/${first.position}/changes`)
    const details = el('details', { class: 'part' }, el('summary', {}, first.name), files.element)
    details.open = made++ < openParts
    const draw = (task = latest) => {
      latest = task
      if (details.open) files.refresh({ version: task, maxAgeMs: live ? runningMaxAgeMs : Infinity })
    }
    details.addEventListener('toggle', () => draw())
    return { element: details, draw }
  })
  return {
    element: el('div', { class: 'stack' }, merged.element, caveat, parts),
    /** @param {Plan} plan */
    draw({ head, inPlace = [], standing }) {
      live = Boolean(standing.live)
      merged.refresh({ version: head })
      caveat.hidden = inPlace.length === 0
      drawParts(inPlace)
    },
  }
}
