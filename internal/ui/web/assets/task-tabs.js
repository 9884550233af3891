// What each tab of a task's panel holds.
/** @import { Child } from './dom.js' */
/** @import { Detail, Subagent } from './types.js' */
/** @import { TitledWork } from './work.js' */
import { query } from './api.js'
import { changes, runningMaxAgeMs } from './changes.js'
import { conversation, entry } from './conversation.js'
import { el, keyed, note, update } from './dom.js'
import { exact, pill, shortId, standingOf } from './format.js'
import { workEntry, worksOf } from './work.js'

/**
 * @typedef {object} Tab
 * @property {string} name
 * @property {(task: Detail) => string | undefined} label none while it is not offered
 * @property {HTMLElement} element
 * @property {(task: Detail) => void} draw
 */

/**
 * @param {string} address of the task, in the API
 * @returns {Tab[]}
 */
export function taskTabs(address) {
  const said = conversation(`${address}/conversation`)
  return [
    {
      name: 'conversation',
      label: () => 'Conversation',
      element: said.element,
      draw: (task) => said.refresh([task.lastSeq, task.reports.length]),
    },
    {
      name: 'reports',
      label: (task) => `Reports (${task.reports.length})`,
      ...rebuilt((task) => task.reports, reports),
    },
    {
      name: 'requests',
      label: (task) => `Requests (${task.requests.length})`,
      ...rebuilt(worksOf, (works) => works.map(workEntry)),
    },
    {
      name: 'subagents',
      label: (task) => task.subagents && `Subagents (${task.subagents.length})`,
      ...subagents(address),
    },
    { name: 'diff', label: () => 'Diff', ...diffs(address) },
  ]
}

/**
 * A tab that needs nothing but the task's own detail.
 * @template Data
 * @param {(task: Detail) => Data} pick
 * @param {(data: Data) => Child[]} build
 */
function rebuilt(pick, build) {
  const element = el('div', { class: 'stack' })
  return { element, draw: (/** @type {Detail} */ task) => update(element, pick(task), () => build(pick(task))) }
}

/** @param {Detail['reports']} all */
function reports(all) {
  if (all.length === 0) return [note('The agent has sent no reports.')]
  return all.map(({ kind, message, createdAt }) =>
    entry({ source: 'report', kind, time: Date.parse(createdAt) || 0, text: message }))
}

/** @param {string} address */
function subagents(address) {
  const element = el('div', { class: 'list' })
  const drawAll = keyed(element, (/** @type {Subagent} */ subagent) => subagent.sessionId, (first) => {
    let latest = first
    const said = conversation(`${address}/conversation?${query({ subagent: first.sessionId })}`)
    const summary = el('summary', {})
    const details = el('details', {}, summary, said.element)
    const draw = (subagent = latest) => {
      latest = subagent
      const { name, sessionId, status, tokens } = subagent
      update(summary, subagent, () => [
        el('strong', {}, name || shortId(sessionId)),
        pill(standingOf(status)),
        el('span', { class: 'note' }, `${exact(tokens)} tokens`),
      ])
      if (details.open) said.refresh(status === 'running' ? undefined : subagent)
    }
    details.addEventListener('toggle', () => draw())
    return { element: details, draw }
  })
  return { element, draw: (/** @type {Detail} */ task) => drawAll(task.subagents ?? []) }
}

/**
 * Has a part for each request and follow-up that may have changed a file. Only those that are open run Git.
 * @param {string} address
 */
function diffs(address) {
  const parts = el('div', { class: 'stack' })
  const none = note('No changes.')
  /** @typedef {TitledWork & {isNewest: boolean}} Part */
  const drawParts = keyed(parts, (/** @type {Part} */ { work }) => work.requestId, (first) => {
    let latest = first
    const files = changes(`${address}/changes?${query({ request: first.work.requestId })}`)
    const caveat = note()
    const details = el('details', { class: 'part' }, el('summary', {}, first.title), caveat, files.element)
    details.open = first.isNewest
    const draw = (part = latest) => {
      latest = part
      const { status, changes: measured } = part.work
      update(caveat, measured?.note ?? '', () => [measured?.note])
      const maxAgeMs = standingOf(status).live ? runningMaxAgeMs : Infinity
      if (details.open) files.refresh({ version: [status, measured], maxAgeMs })
    }
    details.addEventListener('toggle', () => draw())
    return { element: details, draw }
  })
  return {
    element: el('div', {}, none, parts),
    draw(/** @type {Detail} */ task) {
      const acted = worksOf(task).filter(({ work }) => task.acted?.includes(work.requestId))
      none.hidden = acted.length > 0
      drawParts(acted.map((titled) => ({ ...titled, isNewest: titled === acted.at(-1) })))
    },
  }
}
