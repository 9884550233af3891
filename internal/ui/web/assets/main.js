// Picks the view from the address, and keeps it current.
/** @import { Panel } from './panel.js' */
/** @import { Board, Dsh } from './types.js' */
import { call, query, takeToken } from './api.js'
import { drawBoard, focusRow, markRow } from './board.js'
import { byId } from './dom.js'
import { Feed } from './feed.js'
import { isPlan } from './format.js'
import { drawFreshness } from './freshness.js'
import { tradeForKey } from './person.js'
import { planPanel } from './plan.js'
import { refreshSettings } from './settings.js'
import { taskPanel } from './task.js'

const refreshMs = 1000
/** A tab in the background only keeps the count in its title. */
const hiddenRefreshMs = 10_000

const search = /** @type {HTMLInputElement} */ (byId('search'))
const span = /** @type {HTMLSelectElement} */ (byId('window'))

/** @type {Dsh | undefined} */
let dsh
/** @type {Board | undefined} */
let board
let timer = 0
/** @type {Panel | undefined} */
let panel
/** It is kept, so that a person comes back from one of its tasks to the same place. @type {Panel | undefined} */
let lastPlan

const heartbeat = new Feed(call, (/** @type {Dsh} */ state) => (dsh = state))
const list = new Feed(call, (/** @type {Board} */ latest) => {
  board = latest
  drawBoard(board, Number(span.value))
  markRow(panel?.id ?? '')
})
byId('rows').before(list.fault)

const inSettings = () => location.hash === '#settings'

function judgeFreshness() {
  drawFreshness({ heartbeat, dsh, board, readings: panel ? [list, panel.feed] : [list] })
}

function refresh() {
  clearTimeout(timer)
  timer = setTimeout(refresh, document.hidden ? hiddenRefreshMs : refreshMs)
  heartbeat.want('dsh').then(judgeFreshness)
  list.want(`board?${query({ search: search.value })}`).then(judgeFreshness)
  if (inSettings()) refreshSettings(dsh)
  panel?.refresh()
}

/** @param {string} id of a task or a plan, or empty */
function openPanel(id) {
  const closed = panel
  if (id === (closed?.id ?? '')) return
  closed?.hide()
  if (isPlan(id)) {
    lastPlan = lastPlan?.id === id ? lastPlan : planPanel(id)
    panel = lastPlan
  } else {
    panel = id ? taskPanel(id) : undefined
  }
  panel?.show()
  markRow(id)
  if (closed && !panel && !inSettings()) focusRow(closed.id)
}

function route() {
  const token = takeToken()
  // An address that has been opened before buys no key. A card that needs one says so.
  if (token) tradeForKey(token).catch(() => {})
  byId('tasks-view').hidden = inSettings()
  byId('settings-view').hidden = !inSettings()
  byId('to-tasks').ariaCurrent = String(!inSettings())
  byId('to-settings').ariaCurrent = String(inSettings())
  const address = new URLSearchParams(location.hash.slice(1))
  openPanel(address.get('task') ?? address.get('plan') ?? '')
  panel?.follow(address)
  refresh()
}

/** @param {EventTarget | null} target */
const isField = (target) => target instanceof HTMLInputElement || target instanceof HTMLTextAreaElement

/** @param {KeyboardEvent} event */
function obeyShortcut(event) {
  if (document.querySelector('dialog') || event.isComposing) return
  const field = isField(event.target) ? event.target : undefined
  const clearsSearch = field?.type === 'search' && field.value !== ''
  if (event.key === 'Escape' && !clearsSearch) panel?.close()
  if (event.key === '/' && !field && search.checkVisibility({ visibilityProperty: true })) {
    event.preventDefault()
    search.focus()
  }
}

addEventListener('hashchange', route)
addEventListener('keydown', obeyShortcut)
document.addEventListener('visibilitychange', refresh)
search.addEventListener('input', refresh)
span.addEventListener('change', refresh)
route()
