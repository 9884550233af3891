// A plan's tasks, a page at a time. Each opens into its checks and repairs.
/** @import { PlanTask, PlanTaskRecord, Plan } from './types.js' */
import { call, query } from './api.js'
import { folded } from './conversation.js'
import { button, el, keyed, note, toggles, update } from './dom.js'
import { Feed } from './feed.js'
import { clock, compact, exact, joined, partsOf, pill, plural } from './format.js'
import { withArrowKeys } from './keys.js'

/** @typedef {{node: string, status: string, search: string, offset: string}} Filter */

/**
 * @param {string} planId
 * @param {(change: Partial<Filter>) => void} narrow
 */
export function planTasks(planId, narrow) {
  /** @type {Plan} */
  let plan
  /** @type {Filter} */
  let filter
  const hint = "Search the plan's tasks"
  const search = el('input', { type: 'search', placeholder: hint, 'aria-label': hint })
  search.addEventListener('input', () => narrow({ search: search.value }))
  const chips = toggles('chips', (value) => {
    narrow(value === 'node' ? { node: '' } : { status: value === filter.status ? '' : value })
  })

  const list = el('div', { id: 'plan-tasks', class: 'list' })
  const keepOneStop = withArrowKeys(list, 'summary')
  const drawTasks = keyed(list, (/** @type {PlanTask} */ task) => String(task.position), (task) => taskView(planId, task))

  const turnTo = (/** @type {number} */ pages) => () => narrow({ offset: String(plan.offset + pages * plan.pageSize) })
  const [previous, next] = [button('Previous', turnTo(-1)), button('Next', turnTo(1))]
  const range = note()
  const pager = el('div', { class: 'buttons' }, previous, next, range)

  return {
    element: el('div', { class: 'stack' }, chips.element, search, list, pager),
    /**
     * @param {Plan} latest
     * @param {Filter} inForce
     */
    draw(latest, inForce) {
      plan = latest
      filter = inForce
      chips.draw(chipsOf(plan, filter))
      drawTasks(plan.tasks)
      keepOneStop()
      const { offset, matches, pageSize } = plan
      const end = offset + plan.tasks.length
      previous.hidden = next.hidden = matches <= pageSize
      previous.disabled = offset === 0
      next.disabled = end === matches
      const paged = matches > pageSize && `${exact(offset + 1)} to ${exact(end)} of ${exact(matches)}`
      update(range, [paged, matches], () => [matches === 0 ? 'No task matches.' : paged])
    },
  }
}

/**
 * A chip that is on stays, even when no task has its status any more, so that it can be turned off.
 * @param {Plan} plan
 * @param {Filter} filter
 */
function chipsOf({ counts = {}, graph }, filter) {
  const statuses = new Set([...partsOf(counts).map(({ status }) => status), filter.status].filter(Boolean))
  const chips = [...statuses].map((status) => ({
    value: status,
    label: `${exact(counts[status] ?? 0)} ${status}`,
    on: status === filter.status,
  }))
  if (filter.node) {
    const name = graph.tiers.flat().find(({ id }) => id === filter.node)?.name ?? 'a replaced task'
    chips.push({ value: 'node', label: `only ${name}`, on: true })
  }
  return chips
}

/**
 * @param {string} planId
 * @param {PlanTask} task
 */
function taskView(planId, task) {
  const summary = el('summary', {})
  const body = el('div', { class: 'stack' }, note('Loading…'))
  const feed = new Feed(call, (/** @type {PlanTaskRecord} */ record) => {
    update(body, [record, task.sessionId, task.status, task.tail], () => recordOf(planId, task, record))
  })
  const element = el('details', {}, summary, feed.fault, body)
  const draw = (latest = task) => {
    task = latest
    const cost = joined(task.repairs && plural(task.repairs, 'repair'), task.tokens && `${compact(task.tokens)} tokens`)
    update(summary, task, () => [
      el('strong', {}, task.name),
      el('span', { class: 'note' }, cost),
      pill(task.standing),
      el('span', { class: 'note doing' }, task.standing.note),
    ])
    if (element.open) feed.want(`plans/${encodeURIComponent(planId)}/tasks/${task.position}`, { version: task })
  }
  element.addEventListener('toggle', () => draw())
  return { element, draw }
}

/**
 * @param {string} planId
 * @param {PlanTask} task
 * @param {PlanTaskRecord} record
 */
function recordOf(planId, task, { instruction, needs, check, answer, sentBack = [], gap }) {
  const part = (/** @type {string} */ title, /** @type {Node} */ content, tone = 'idle') =>
    el('div', { class: 'entry', 'data-tone': tone }, el('span', { class: 'source' }, title), content)
  const passed = task.status === 'completed' || task.status === 'merging'
  const href = task.sessionId && `#${query({ plan: planId, task: task.sessionId })}`
  return [
    href && el('a', { href }, 'Open its conversation and diff'),
    part('instruction', folded(instruction)),
    needs && part('needs', folded(needs.join(', '))),
    check && part(passed ? 'check: passed' : 'check', el('pre', {}, check), passed ? 'good' : 'idle'),
    ...sentBack.map(({ time, text }) => part(`sent back at ${clock(time)}`, folded(text), 'held')),
    gap && note(`Its repairs cannot be read: ${gap}`),
    task.tail && part('the end of the failed output', el('pre', {}, task.tail), 'bad'),
    answer && part('answer', folded(answer), 'good'),
  ]
}
