// The panel of one task.
/** @import { Detail, TaskRequest } from './types.js' */
import { Outcome } from './actions.js'
import { act } from './api.js'
import { askCards } from './asks.js'
import { byId, el, fill, tabs, update } from './dom.js'
import { estimate, exact, joined, linkTo } from './format.js'
import { Panel } from './panel.js'
import { review } from './review.js'
import { taskTabs } from './task-tabs.js'
import { causeOf, worksOf } from './work.js'

/** The choice holds from one task to the next. */
let chosenTab = 'conversation'

/** @param {string} id */
export function taskPanel(id) {
  const address = `tasks/${encodeURIComponent(id)}`
  /** @type {Detail} */
  let task
  const outcome = new Outcome()
  outcome.element.id = 'task-outcome'
  const asks = askCards(outcome)
  const verdict = review(outcome)
  const actions = el('div', { id: 'task-actions', class: 'buttons' })
  const body = el('div', { id: 'task-body' })
  const contents = taskTabs(address)
  const bar = tabs((tab) => {
    chosenTab = tab
    drawTab()
  })
  bar.element.id = 'task-tabs'
  const panel = new Panel(id, {
    element: byId('task'),
    body: [actions, asks.element, verdict.element, outcome.element, bar.element, body],
    address: () => address,
    draw,
  })

  /** @param {Detail} latest */
  function draw(latest) {
    task = latest
    panel.drawHead(task, factsOf(task))
    update(actions, [task.stops, task.planId], () => [
      ...task.stops.map((stop) => outcome.button(stop.label, () => act(`${address}/stop`, stop))),
      task.planId && el('a', { href: linkTo(task.planId) }, 'Open its plan'),
    ])
    asks.draw(task)
    verdict.draw(task.worktree && !task.standing.live && task.status !== 'unknown' && !task.planId && task)
    drawTab()
  }

  function drawTab() {
    const offered = contents.filter((content) => content.label(task))
    const shown = offered.find(({ name }) => name === chosenTab) ?? offered[0]
    if (!shown) return
    bar.draw(offered.map(({ name, label }) => [name, label(task) || name]), shown.name)
    if (shown.element.parentNode !== body) fill(body, [shown.element])
    shown.draw(task)
  }

  const cameFrom = new URLSearchParams(location.hash.slice(1)).get('plan')
  if (cameFrom) panel.closeTo(linkTo(cameFrom))
  return panel
}

/**
 * @param {Detail} task
 * @returns {[string, string | undefined][]}
 */
function factsOf(task) {
  const { usage, subagentUsage, deliverables = [] } = task
  const input = usage.uncachedInputTokens + usage.cacheWriteTokens
  const split = `${exact(input)} in, ${exact(usage.cacheReadTokens)} cached, ${exact(usage.outputTokens)} out`
  const bySubagents = subagentUsage && `${exact(subagentUsage.totalTokens)} more by subagents`
  const hasTasksStatus = (/** @type {TaskRequest} */ request) => request.status === task.status
  const ending = task.followUp
    ? worksOf(task).findLast(({ work }) => work.status === task.followUp)?.work
    : task.requests.findLast(hasTasksStatus)
  return [
    ['Now', task.status === 'unknown' ? '' : task.standing.note],
    ['Cause', causeOf(ending)],
    ['Id', task.sessionId],
    ['Workspace', task.workspace],
    ['Worktree', task.worktree?.branch || task.worktree?.path],
    ['Model', task.model],
    ['Tokens', joined(`${exact(usage.totalTokens)} (${split})`, bySubagents)],
    ['Cost', estimate(task.spent.usd, task.spent.unpriced)],
    ['Handed over', deliverables.map(({ path, description }) => joined(path, description)).join('\n')],
    ['Warning', task.warnings?.join('; ')],
  ]
}
