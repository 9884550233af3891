// The words for a request's work.
/** @import { Detail, TaskRequest } from './types.js' */
import { el, note } from './dom.js'
import { exact, joined, pill, plural, standingOf, toneOf } from './format.js'

/** @typedef {{title: string, work: TaskRequest}} TitledWork */

/**
 * @param {Detail} task
 * @returns {TitledWork[]} each request, followed by its follow-ups
 */
export function worksOf(task) {
  return task.requests.flatMap((request, index) => [
    { title: `Request ${index + 1}`, work: request },
    ...(request.followUps ?? []).map((work, at) => ({ title: `Follow-up ${index + 1}.${at + 1}`, work })),
  ])
}

/** @param {TitledWork} titled */
export function workEntry({ title, work }) {
  const standing = standingOf(work.status)
  return el(
    'div',
    { class: 'entry', 'data-tone': toneOf(standing) },
    el('h3', {}, `${title} `, pill(standing)),
    el('p', { class: 'text' }, causeOf(work)),
    note(figuresOf(work)),
    note(work.changes?.note),
    ...remarksOn(work).map((remark) => note(remark)),
  )
}

/** @param {TaskRequest} [request] */
export function causeOf(request) {
  if (request?.pendingReason === 'parked') return 'The turn before it was cut short, so DSH holds the queue.'
  if (request?.error) return `${request.error.code}: ${request.error.message}`
  return request?.reason ?? request?.terminationReason
}

/** @param {TaskRequest} work */
function figuresOf(work) {
  const { usage, subagentUsage, commands, changes } = work
  const { todos, goalRound } = work.progress ?? {}
  return joined(
    usage && `${exact(usage.totalTokens)} tokens`,
    subagentUsage && `${exact(subagentUsage.totalTokens)} more by subagents`,
    commands && `commands: ${commands.run} run, ${commands.failed} failed`,
    changes?.files.length && `${plural(changes.files.length, 'file')} changed`,
    work.pendingTool && `running ${work.pendingTool}`,
    goalRound && `goal round ${goalRound}`,
    todos && `${todos.done} of ${todos.total} steps done`,
    todos?.current,
    work.subagentsRunning && `subagents at work: ${work.subagentsRunning}`,
    work.jobsRunning && `jobs running: ${work.jobsRunning}`,
    work.reminders && `reminders: ${work.reminders}`,
  )
}

/**
 * @param {TaskRequest} work
 * @returns {string[]}
 */
function remarksOn(work) {
  const { deliverables = [], subagentDirectories = [], approvalsRejected = [] } = work
  return [
    ...deliverables.map(({ path, description }) => joined(`Delivered ${path}`, description)),
    work.personJoined ? 'A person steered this work in DSH.' : '',
    work.directory ? `The agent is outside the task's folder, in ${work.directory}` : '',
    ...subagentDirectories.map((directory) => `A subagent worked outside the task's folder, in ${directory}`),
    ...approvalsRejected.map((one) => joined("DSH rejected a subagent's approval", one.toolName, one.reason)),
    work.subagentsUnread ? `Subagents left out of the counts, for want of a readable log: ${work.subagentsUnread}` : '',
  ].filter(Boolean)
}
