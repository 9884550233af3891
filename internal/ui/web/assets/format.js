// How statuses, numbers and times are worded and coloured.
/** @import { Counts, Standing } from './types.js' */
import { el } from './dom.js'

/** @type {Record<string, string>} */
const tones = { completed: 'good', failed: 'bad', interrupted: 'bad', blocked: 'bad' }
/** @type {Record<string, string>} */
const fateTones = { 'not applied': 'held', discarded: 'idle' }
/** Labels of work that has not ended and is not moving. */
const idleLabels = ['pending', 'queued', 'blocked', 'waiting']

/** @param {Standing} standing */
export function toneOf({ label, held, live }) {
  if (held) return 'held'
  if (live) return idleLabels.includes(label) ? 'idle' : 'busy'
  return tones[label.replace('follow-up ', '')] ?? 'idle'
}

/** @param {Standing} standing */
export function pill(standing) {
  const staleMark = (standing.live || standing.held) && el('span', { class: 'if-stale' }, ' (stale)')
  return el('span', { class: 'pill', 'data-tone': toneOf(standing) }, standing.label, staleMark)
}

/**
 * What became of some work.
 * @param {Standing} standing
 */
export function fateTag({ fate }) {
  return fate && el('span', { class: 'fate', 'data-tone': fateTones[fate] ?? 'good' }, fate)
}

/**
 * For a request or a subagent, of which a status says all.
 * @param {string} status
 * @returns {Standing}
 */
export const standingOf = (status) => ({ label: status, live: ['pending', 'running', 'waiting'].includes(status) })

/** The statuses of a plan's tasks, the furthest first, each with its tone. */
const stepTones = {
  completed: 'good', failed: 'bad', skipped: 'idle', cancelled: 'idle', dropped: 'idle',
  merging: 'busy', checking: 'busy', running: 'busy', queued: 'faint', blocked: 'faint',
}

/** @param {Counts} counts */
export function partsOf(counts) {
  const parts = Object.entries(stepTones).map(([status, tone]) => ({ status, tone, count: counts[status] ?? 0 }))
  return parts.filter(({ count }) => count > 0)
}

/**
 * A bar with a part for each status. The same is always said in words beside it.
 * @param {Counts} counts
 */
export function meter(counts) {
  const parts = partsOf(counts).map(({ tone, count }) => {
    const part = el('span', { 'data-tone': tone })
    part.style.flexGrow = String(count)
    return part
  })
  return el('span', { class: 'meter', 'aria-hidden': 'true' }, ...parts)
}

/** @param {unknown[]} parts */
export const joined = (...parts) => parts.filter(Boolean).join(' · ')

/**
 * @param {number} count
 * @param {string} noun
 */
export const plural = (count, noun) => `${exact(count)} ${noun}${count === 1 ? '' : 's'}`

/** @param {string} id */
export const isPlan = (id) => id.startsWith('plan-')

/** @param {string} id of a task or a plan */
export const shortId = (id) => (isPlan(id) ? id.slice(0, 13) : id.replace(/^session-/, '').slice(0, 8))

/** @param {string} id of a task or a plan */
export const linkTo = (id) => `#${isPlan(id) ? 'plan' : 'task'}=${encodeURIComponent(id)}`

export const exact = new Intl.NumberFormat('en').format
export const compact = new Intl.NumberFormat('en', { notation: 'compact', maximumSignificantDigits: 3 }).format

/** @param {number} usd has enough places for a cheap task not to read as free */
export const dollars = (usd) => `$${usd >= 1 || usd === 0 ? usd.toFixed(2) : usd.toFixed(1 - Math.floor(Math.log10(usd)))}`

/**
 * @param {number} usd
 * @param {string[]} [unpriced] the models that it leaves out
 * @param {number} [most] a budget
 */
export function estimate(usd, unpriced = [], most = 0) {
  const gap = unpriced.length > 0 ? `, with no price for ${unpriced.join(', ')}` : ''
  return `${dollars(usd)}${most ? ` of at most ${dollars(most)}` : ''}, an estimate${gap}`
}

const timeOfDay = new Intl.DateTimeFormat(undefined, { timeStyle: 'medium', hourCycle: 'h23' })
const dayAndTime = new Intl.DateTimeFormat(undefined, {
  month: 'short', day: 'numeric', hour: '2-digit', minute: '2-digit', hourCycle: 'h23',
})

/** @param {number} time */
export function clock(time) {
  return (new Date(time).toDateString() === new Date().toDateString() ? timeOfDay : dayAndTime).format(time)
}

/** @param {string} text one of the service's, which begin in lower case and have no full stop */
export function sentence(text) {
  const startsWithName = /^[a-z]+[A-Z]/.test(text)
  const start = startsWithName ? text.charAt(0) : text.charAt(0).toUpperCase()
  return `${start}${text.slice(1)}${/[.?!]$/.test(text) ? '' : '.'}`
}
