// A plan's tasks, a page at a time.
/** @import { PlanTask, Plan } from './types.js' */
import { button, el, keyed, note, toggles, update } from './dom.js'
import { exact, partsOf } from './format.js'
import { withArrowKeys } from './keys.js'
import { taskView } from './plan-task.js'

/** @typedef {{node: string, status: string, search: string, offset: string, position: string}} Filter */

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
    if (value === 'only') narrow({ node: '' })
    else narrow({ status: value === filter.status ? '' : value })
  })

  const list = el('div', { id: 'plan-tasks', class: 'list' })
  const keepOneStop = withArrowKeys(list, 'summary')
  const keyOf = (/** @type {PlanTask} */ task) => String(task.position)
  const drawTasks = keyed(list, keyOf, (task) => taskView(planId, task, () => plan))
  /** The position of the task that a link has asked for, once that has been opened. */
  let revealed = ''

  const turnTo = (/** @type {number} */ pages) => () => narrow({ offset: String(plan.offset + pages * plan.pageSize) })
  const [previous, next] = [button('Previous', turnTo(-1)), button('Next', turnTo(1))]
  const range = note()
  const pager = el('div', { class: 'buttons' }, previous, next, range)

  const element = el('div', { class: 'stack' }, chips.element, search, list, pager)

  return {
    element,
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
      element.classList.toggle('of-one', filter.position !== '')
      if (filter.position && filter.position !== revealed) {
        list.querySelector('details')?.setAttribute('open', '')
        element.scrollIntoView({ block: 'start' })
      }
      revealed = filter.position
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
function chipsOf({ counts = {}, graph, tasks }, filter) {
  const statuses = new Set([...partsOf(counts).map(({ status }) => status), filter.status].filter(Boolean))
  const chips = [...statuses].map((status) => ({
    value: status,
    label: `${exact(counts[status] ?? 0)} ${status}`,
    on: status === filter.status,
  }))
  if (filter.node || filter.position) {
    const only = filter.position ? tasks[0] : graph.tiers.flat().find(({ id }) => id === filter.node)
    chips.push({ value: 'only', label: `only ${only?.name ?? 'a replaced task'}`, on: true })
  }
  return chips
}
