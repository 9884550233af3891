// The board: a row for each task, with a bar from its start to its last activity on a shared time axis.
/** @import { Board, Row } from './types.js' */
import { byId, el, update } from './dom.js'
import { atWork, clock, compact, exact, pill, shortId, toneOf } from './format.js'

/** A pause this long separates the latest work from what came before. */
const pauseMs = 15 * 60_000
const shortestAxisMs = 5000

/** Rows outlive a refresh, so that the keyboard's focus does. @type {Map<string, HTMLAnchorElement>} */
let rows = new Map()

/**
 * @param {Board} board
 * @param {string} selected a session's id
 * @param {number} spanMs of the axis; 0 fits it to the latest work
 */
export function drawBoard(board, selected, spanMs) {
  const { tasks, held, running, total, tokens, matches } = board
  update(byId('figures'), [held, running, total, tokens], () => [
    figure('Waiting for you', exact(held), held > 0 && 'held'),
    figure('Running', exact(running), running > 0 && 'busy'),
    figure('Tasks', exact(total)),
    figure('Tokens', compact(tokens)),
  ])

  const now = Date.now()
  const spans = tasks.map((task) => ({ task, from: task.createdAt, to: atWork(task) ? now : task.updatedAt }))
  const axis = spanMs > 0 ? { from: now - spanMs, to: now } : latestWork(spans, now)
  const labels = [axis.from, (axis.from + axis.to) / 2, axis.to].map(clock)
  update(byId('axis'), labels, () => labels.map((label) => el('span', {}, label)))

  const place = (/** @type {number} */ time) => Math.min(100, Math.max(0, (100 * (time - axis.from)) / (axis.to - axis.from)))
  const mostTokens = Math.max(1, ...tasks.map((task) => task.tokens))
  const list = byId('rows')
  const before = rows
  rows = new Map()
  for (const [index, { task, from, to }] of spans.entries()) {
    const row = before.get(task.sessionId) ?? el('a', { class: 'row', href: `#task=${encodeURIComponent(task.sessionId)}` })
    rows.set(task.sessionId, row)
    row.ariaCurrent = String(task.sessionId === selected)
    const bar = to < axis.from ? undefined : { left: place(from), right: 100 - place(to) }
    const share = (100 * task.tokens) / mostTokens
    update(row, [task, bar, share], () => cells(task, bar, share))
    if (list.children[index] !== row) list.insertBefore(row, list.children[index] ?? null)
  }
  for (const [id, row] of before) if (!rows.has(id)) row.remove()

  update(byId('rest'), [total, matches, tasks.length], () => {
    if (total === 0) return ['No tasks yet. Delegate one from your MCP client, or with ', el('code', {}, 'dshmcp run'), '.']
    if (matches === 0) return ['No task matches.']
    return [matches > tasks.length && `${exact(matches - tasks.length)} older tasks are not shown. Search to find one.`]
  })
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
  return el('div', { class: 'card', ...(tone && { 'data-tone': tone }) }, el('span', { class: 'note' }, label), el('strong', {}, value))
}

/**
 * @param {Row} task
 * @param {{left: number, right: number} | undefined} extent in percent from each end of the axis
 * @param {number} share of the largest task's tokens, in percent
 */
function cells(task, extent, share) {
  const bar = el('span', { class: 'bar', 'data-tone': toneOf(task) })
  if (extent) Object.assign(bar.style, { left: `${extent.left}%`, right: `${extent.right}%` })
  const tokens = el('span', { class: 'share' })
  tokens.style.width = `${share}%`
  const folder = task.workspace.split(/[\\/]/).at(-1) || task.workspace
  return [
    el('span', { class: 'name' }, el('strong', {}, task.taskName), el('span', { class: 'note' }, `${shortId(task.sessionId)} · ${folder}`)),
    el('span', {}, pill(task)),
    el('span', { class: 'track', role: 'img', 'aria-label': `started ${clock(task.createdAt)}, last active ${clock(task.updatedAt)}` }, extent && bar),
    el('span', { class: 'number' }, compact(task.tokens), tokens),
  ]
}
