// The panel of one plan.
/** @import { Plan } from './types.js' */
import { Outcome, confirmed } from './actions.js'
import { act, query } from './api.js'
import { byId, el, fill, note, output, tabs, update } from './dom.js'
import { estimate, exact, joined, meter, plural } from './format.js'
import { Panel } from './panel.js'
import { planConcerns } from './plan-concerns.js'
import { planDiff } from './plan-diff.js'
import { planGraph } from './plan-graph.js'
import { planTasks } from './plan-tasks.js'
import { review } from './review.js'

/** @param {string} id */
export function planPanel(id) {
  const address = `plans/${encodeURIComponent(id)}`
  /** @type {Plan} */
  let plan
  let tab = 'tasks'
  const filter = { node: '', status: '', search: '', offset: '', position: '' }
  const narrow = (/** @type {Partial<typeof filter>} */ change) => {
    Object.assign(filter, { offset: '', position: '' }, change)
    panel.refresh()
  }
  const showTask = (/** @type {number | string} */ position) => {
    tab = 'tasks'
    narrow({ node: '', status: '', position: String(position) })
  }

  const outcome = new Outcome()
  const verdict = review(outcome)
  const graph = planGraph((node) => narrow({ node: node === filter.node ? '' : node }))
  const tasks = planTasks(id, narrow)
  const files = planDiff(address)
  const concerns = planConcerns(address, outcome, showTask)
  const progress = el('div', { class: 'stack' })
  const actions = el('div', { class: 'buttons' })
  const overview = el('div', { class: 'stack' }, graph.element, tasks.element)
  const body = el('div', { id: 'plan-body' })
  const bar = tabs((chosen) => {
    tab = chosen
    drawTab()
  })
  const panel = new Panel(id, {
    element: byId('plan'),
    body: [progress, concerns.pause, concerns.list, actions, verdict.element, outcome.element, bar.element, body],
    address: () => `${address}?${query(filter)}`,
    draw,
    follow: (link) => link.has('at') && showTask(link.get('at') ?? ''),
  })

  async function cancel() {
    const question = 'Every task that has not ended will be stopped. What has been merged stays.'
    if (!(await confirmed(question, 'Cancel the plan'))) return 'The plan goes on.'
    return act(`${address}/cancel`)
  }

  /** @param {Plan} latest */
  function draw(latest) {
    plan = latest
    const { counts = {}, standing, checking = [] } = plan
    panel.drawHead(plan, factsOf(plan))
    update(progress, [counts, checking], () => [meter(counts), ...checking.map(runningCheck)])
    concerns.draw(plan)
    update(actions, Boolean(standing.live), () => [standing.live && outcome.button('Cancel plan', cancel)])
    verdict.draw(Boolean(plan.head) && !standing.live && !plan.discarded && plan)
    drawTab()
  }

  function drawTab() {
    bar.draw(plan.head ? [['tasks', 'Tasks'], ['diff', 'Diff']] : [['tasks', 'Tasks']], tab)
    const shown = tab === 'diff' ? files.element : overview
    if (shown.parentNode !== body) fill(body, [shown])
    if (tab === 'diff') {
      files.draw(plan)
    } else {
      graph.draw(plan.graph.tiers, filter.node)
      tasks.draw(plan, filter)
    }
  }
  return panel
}

/** @param {NonNullable<Plan['checking']>[number]} check */
function runningCheck({ command, ms, tail }) {
  const heading = note(`Running for ${Math.round(ms / 1000)} s: ${command}`)
  return el('div', { class: 'checking stack' }, heading, output(tail))
}

/**
 * @param {Plan} plan
 * @returns {[string, string | false | undefined][]}
 */
function factsOf(plan) {
  // A plan from before costs were counted has tokens and no cost, and was not free.
  const hasCost = Boolean(plan.cost || plan.unpriced) || plan.tokens === 0
  const budget = plan.maxTokens ? ` of at most ${exact(plan.maxTokens)}` : ''
  return [
    ['Now', plan.standing.note],
    ['Id', plan.sessionId],
    ['Workspace', plan.workspace],
    ['Check', plan.check && joined(plan.check, verdictOfCheck(plan), plural(plan.checkRuns, 'run'))],
    ['Final check', plan.finalCheck && joined(plan.finalCheck, verdictOfFinalCheck(plan))],
    ['Review', plan.review],
    ['Tokens', `${exact(plan.tokens)}${budget}, subagents included`],
    ['Cost', hasCost && estimate(plan.cost ?? 0, plan.unpriced, plan.maxCost)],
  ]
}

/** @param {Plan} plan */
function verdictOfCheck({ opened, standing }) {
  if (opened) return 'passes on all that is merged'
  return standing.live ? 'has yet to pass on the start' : 'never passed on the start'
}

/** @param {Plan} plan */
function verdictOfFinalCheck({ finalPassed, standing }) {
  if (finalPassed !== undefined) return finalPassed ? 'passed' : 'failed'
  return standing.live ? 'runs when all tasks have ended' : 'was not run'
}
