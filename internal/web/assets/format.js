// How statuses, numbers and times are worded and coloured.
/** @import { Row } from './types.js' */
import { el } from './dom.js'

/** @type {Record<string, string>} */
const tones = { running: 'busy', completed: 'good', waiting: 'held', failed: 'bad', interrupted: 'bad', blocked: 'bad' }

/** @type {Record<string, string>} */
const needs = { 'user-question': 'needs answer', approval: 'needs approval', parked: 'parked' }

/** @param {Pick<Row, 'status' | 'attention'>} task */
const needOf = (task) => (task.status === 'unknown' ? undefined : needs[task.attention ?? ''])

/** @param {Pick<Row, 'status' | 'attention'>} task */
export const toneOf = (task) => (needOf(task) ? 'held' : (tones[task.status] ?? 'idle'))

/** @param {Pick<Row, 'status' | 'attention'>} task */
export const pill = (task) => el('span', { class: 'pill', 'data-tone': toneOf(task) }, needOf(task) ?? task.status)

/** @param {{status: string}} task */
export const atWork = (task) => ['pending', 'running', 'waiting'].includes(task.status)

/** @param {string} sessionId */
export const shortId = (sessionId) => sessionId.replace(/^session-/, '').slice(0, 8)

export const exact = new Intl.NumberFormat('en').format
export const compact = new Intl.NumberFormat('en', { notation: 'compact', maximumSignificantDigits: 3 }).format

const timeOfDay = new Intl.DateTimeFormat(undefined, { timeStyle: 'medium', hourCycle: 'h23' })
const dayAndTime = new Intl.DateTimeFormat(undefined, { month: 'short', day: 'numeric', hour: '2-digit', minute: '2-digit', hourCycle: 'h23' })

/** @param {number} time */
export function clock(time) {
  return (new Date(time).toDateString() === new Date().toDateString() ? timeOfDay : dayAndTime).format(time)
}
