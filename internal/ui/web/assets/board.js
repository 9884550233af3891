// The board: a row for each task and plan, with a bar from its start to its last activity on a shared time axis.
/** @import { Board, Row } from './types.js' */
import { byId, el, keyed, update } from './dom.js'
import { clock, compact, dollars, exact, fateTag, joined, linkTo, meter, pill, shortId, toneOf } from './format.js'
import { withArrowKeys } from './keys.js'
import { drawMachines } from './machines.js'

/** A pause this long separates the latest work from what came before. */
const pauseMs = 15 * 60_000
const shortestAxisMs = 5000

/**
 * @typedef {object} Placed
 * @property {Row} row
 * @property {{left: number, right: number}} [extent] of its bar, in percent from each end of the axis
 * @property {number} share of the largest row's tokens, in percent
 */

/** @param {Row} row is true of a plan's task that has no session, and so no time or panel of its own */
const isUnstarted = (row) => row.position !== undefined
/** @param {Row} row */
const keyOf = (row) => (isUnstarted(row) ? `${row.sessionId}/${row.position}` : row.sessionId)

const list = byId('rows')
const keepOneStop = withArrowKeys(list, '.row')
const drawRows = keyed(list, (/** @type {Placed} */ { row }) => keyOf(row), ({ row }) => {
  const href = linkTo(row.sessionId) + (isUnstarted(row) ? `&at=${row.position}` : '')
  const element = el('a', { class: 'row', href, 'data-id': keyOf(row) })
  return { element, draw: (placed) => update(element, placed, () => cells(placed)) }
})

/**
 * @param {Board} board
 * @param {number} spanMs of the axis; 0 fits it to the latest work
 */
export function drawBoard(board, spanMs) {
  const { tasks: rows, held, running, total, tokens, matches } = board
  update(byId('figures'), [held, running, total, tokens], () => [
    figure('Waiting for you', exact(held), held > 0 && 'held'),
    figure('Running', exact(running), running > 0 && 'busy'),
    figure('Tasks', exact(total)),
    figure('Tokens', compact(tokens)),
  ])

  drawMachines(board.machines ?? [])

  const now = Date.now()
  const endOf = (/** @type {Row} */ row) => (row.standing.live && !isUnstarted(row) ? now : row.updatedAt)
  const spans = rows.map((row) => ({ row, from: row.createdAt, to: endOf(row) }))
  const axis = spanMs > 0 ? { from: now - spanMs, to: now } : latestWork(spans.filter(({ to }) => to), now)
  const labels = [axis.from, (axis.from + axis.to) / 2, axis.to].map(clock)
  update(byId('axis'), labels, () => labels.map((label) => el('span', {}, label)))

  /** @param {number} time */
  const place = (time) => 100 * Math.min(1, Math.max(0, (time - axis.from) / (axis.to - axis.from)))
  const mostTokens = Math.max(1, ...rows.map((row) => row.tokens))
  drawRows(spans.map(({ row, from, to }) => ({
    row,
    extent: to < axis.from ? undefined : { left: place(from), right: 100 - place(to) },
    share: (100 * row.tokens) / mostTokens,
  })))
  keepOneStop()

  update(byId('rest'), [total, matches, rows.length], () => {
    const command = el('code', {}, 'dshmcp run')
    if (total === 0) return ['No tasks yet. Delegate one from your MCP client, or with ', command, '.']
    if (matches === 0) return ['No task matches.']
    return [matches > rows.length && `${exact(matches - rows.length)} more tasks are not shown. Search to find one.`]
  })
}

const rowsNow = () => [.../** @type {HTMLCollectionOf<HTMLElement>} */ (list.children)]

/** @param {string} id of the task or plan that is open */
export function markRow(id) {
  for (const row of rowsNow()) row.ariaCurrent = String(row.dataset.id === id)
}

/** @param {string} id of a row. If that is not listed, the focus goes to the one that was last visited. */
export function focusRow(id) {
  const rows = rowsNow()
  const wanted = rows.find((row) => row.dataset.id === id) ?? rows.find((row) => row.tabIndex === 0)
  wanted?.focus({ preventScroll: true })
}

/**
 * Reaches back from the last activity as far as tasks follow each other without a pause.
 * @param {{from: number, to: number}[]} spans
 * @param {number} now
 */
function latestWork(spans, now) {
  const latestFirst = spans.toSorted((a, b) => b.to - a.to)
  const to = latestFirst[0]?.to ?? now
  let from = to - shortestAxisMs
  for (const span of latestFirst) if (span.to > from - pauseMs) from = Math.min(from, span.from)
  return { from, to }
}

/**
 * @param {string} label
 * @param {string} value
 * @param {string | false} [tone]
 */
function figure(label, value, tone) {
  const attributes = { class: 'card', ...(tone && { 'data-tone': tone }) }
  return el('div', attributes, el('span', { class: 'note' }, label), el('strong', {}, value))
}

/** @param {Placed} placed */
function cells({ row, extent, share }) {
  const bar = el('span', { class: 'bar', 'data-tone': toneOf(row.standing) }, row.counts && meter(row.counts))
  if (extent) Object.assign(bar.style, { left: `${extent.left}%`, right: `${extent.right}%` })
  const tokens = el('span', { class: 'share' })
  tokens.style.width = `${share}%`
  const folder = row.workspace.split(/[\\/]/).at(-1) || row.workspace
  const place = row.planName ? `in ${row.planName}` : folder
  const times = isUnstarted(row) ? 'not started' : `started ${clock(row.createdAt)}, last active ${clock(row.updatedAt)}`
  return [
    el(
      'span',
      { class: 'name' },
      el('strong', {}, row.counts && el('span', { class: 'tag' }, 'plan'), row.taskName),
      el('span', { class: 'note' }, joined(shortId(row.sessionId), place, row.cost && `about\u00a0${dollars(row.cost)}`)),
      el('span', { class: 'note doing' }, row.standing.note),
    ),
    el('span', { class: 'status' }, pill(row.standing), fateTag(row.standing)),
    el('span', { class: 'track', role: 'img', 'aria-label': times }, extent && bar),
    el('span', { class: 'number' }, compact(row.tokens), tokens),
  ]
}
