// Says, at the top of the page, whether what it shows can be believed.
/** @import { Feed } from './feed.js' */
/** @import { Board, Dsh } from './types.js' */
import { byId, el, messageOf, update } from './dom.js'
import { clock } from './format.js'

/** The server answers a question about DSH within 2 s, whatever DSH does. */
const serverPatienceMs = 5000
const readingPatienceMs = 10_000

const signIn = 'DSH refuses a browser that has not opened the link that it printed when it started.'

/** @typedef {Pick<Feed<unknown>, 'error' | 'loadingSince' | 'loadedAt'>} Source */

/**
 * @param {Source} source
 * @param {number} patienceMs
 */
const isLate = ({ loadingSince }, patienceMs) => loadingSince > 0 && Date.now() - loadingSince > patienceMs

/** @param {Source} source */
function asOf({ loadedAt }) {
  return loadedAt > 0 ? ` This page is stale: it shows how things stood at ${clock(loadedAt)}.` : ''
}

/** @param {Source} heartbeat */
function serverTrouble(heartbeat) {
  if (heartbeat.error) return messageOf(heartbeat.error) + asOf(heartbeat)
  if (isLate(heartbeat, serverPatienceMs)) return `dshmcp ui does not answer; it may be suspended.${asOf(heartbeat)}`
  return ''
}

/**
 * @param {Dsh | undefined} dsh
 * @param {Source[]} readings
 */
function otherTrouble(dsh, readings) {
  if (dsh?.silent) return 'DSH does not answer; it may be suspended or overloaded. Unfinished tasks are stale.'
  for (const reading of readings) {
    const { error, loadedAt } = reading
    if (error && loadedAt > 0) return `The last reading failed: ${messageOf(error)}.${asOf(reading)}`
    if (isLate(reading, readingPatienceMs)) return `dshmcp is still reading the tasks.${asOf(reading)}`
  }
  return ''
}

/**
 * @param {object} state
 * @param {Source} state.heartbeat loads dsh
 * @param {Dsh} [state.dsh]
 * @param {Source[]} state.readings load the list and the open panel
 * @param {Board} [state.board]
 */
export function drawFreshness({ heartbeat, dsh, readings, board }) {
  const cutOff = serverTrouble(heartbeat)
  const warning = cutOff || otherTrouble(dsh, readings) || board?.warning || ''
  update(byId('fault'), warning, () => [warning])
  document.body.classList.toggle('stale', warning !== '')
  const count = board?.held ? `(${board.held}) ` : ''
  document.title = `${warning ? '(stale) ' : count}dshmcp`

  const known = cutOff ? undefined : dsh
  update(byId('dsh'), known ?? '', () => [
    dshPill(known),
    known?.dshUrl && el('a', { href: known.dshUrl, target: '_blank', rel: 'noreferrer', title: signIn }, 'Open DSH'),
    known?.dshUrl && el('span', { class: 'note', title: signIn }, 'in a signed-in browser'),
  ])
}

/** @param {Dsh | undefined} dsh */
function dshPill(dsh) {
  /** @type {(tone: string, label: string) => HTMLElement} */
  const pill = (tone, label) => el('span', { class: 'pill', 'data-tone': tone }, label)
  if (!dsh) return pill('idle', 'DSH: not known')
  if (dsh.silent) return pill('bad', 'DSH does not answer')
  return dsh.connected ? pill('good', 'DSH is running') : pill('bad', 'DSH is not reachable')
}
