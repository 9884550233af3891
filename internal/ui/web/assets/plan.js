// The panel of one plan.
/** @import { Plan } from './types.js' */
import { Outcome, confirmed } from './actions.js'
import { call, query } from './api.js'
import { changes } from './changes.js'
import { byId, el, fill, note, tabs, update } from './dom.js'
import { exact, joined, meter, plural, shortId } from './format.js'
import { Panel } from './panel.js'
import { planGraph } from './plan-graph.js'
import { planTasks } from './plan-tasks.js'
import { review } from './review.js'

/** @param {string} id */
export function planPanel(id) {
  const address = `plans/${encodeURIComponent(id)}`
  /** @type {Plan} */
  let plan
  let tab = 'tasks'
  const filter = { node: '', status: '', search: '', offset: '' }
  const narrow = (/** @type {Partial<typeof filter>} */ change) => {
    Object.assign(filter, { offset: '' }, change)
    panel.refresh()
  }

  const outcome = new Outcome()
  const verdict = review(outcome)
  const graph = planGraph((node) => narrow({ node: node === filter.node ? '' : node }))
  const tasks = planTasks(id, narrow)
  const files = changes(`${address}/changes`)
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
    body: [progress, actions, verdict.element, outcome.element, bar.element, body],
    address: () => `${address}?${query(filter)}`,
    draw,
  })

  async function cancel() {
    const question = 'Every task that has not ended will be stopped. What has been merged stays.'
    if (!(await confirmed(question, 'Cancel the plan'))) return 'The plan goes on.'
    await call('cancel', { sessionId: plan.sessionId })
    return 'The plan was cancelled.'
  }

  /** @param {Plan} latest */
  function draw(latest) {
    plan = latest
    const { counts = {}, tail, standing, checking = [] } = plan
    panel.drawHead(plan, factsOf(plan))
    update(progress, [counts, tail, checking], () => [
      meter(counts),
      tail && el('pre', {}, tail),
      ...checking.map(runningCheck),
    ])
    update(actions, Boolean(standing.live), () => [standing.live && outcome.button('Cancel plan', cancel)])
    verdict.draw(Boolean(plan.head) && !standing.live && !plan.discarded && plan)
    drawTab()
  }

  function drawTab() {
    bar.draw(plan.head ? [['tasks', 'Tasks'], ['diff', 'Diff']] : [['tasks', 'Tasks']], tab)
    const shown = tab === 'diff' ? files.element : overview
    if (shown.parentNode !== body) fill(body, [shown])
    if (tab === 'diff') {
      files.refresh({ version: plan.head })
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
  return el('div', { class: 'checking stack' }, heading, tail && el('pre', {}, tail))
}

/** @param {Plan} plan */
function howToGoOn({ needsSetup, sessionId }) {
  const resume = `dshmcp plan --resume ${shortId(sessionId)}`
  return needsSetup ? `Run: echo 'setup: COMMAND' | ${resume} -` : `Mend that, then run: ${resume}`
}

/**
 * @param {Plan} plan
 * @returns {[string, string | false | undefined][]}
 */
function factsOf(plan) {
  const budget = plan.maxTokens ? ` of at most ${exact(plan.maxTokens)}` : ''
  return [
    ['Now', plan.standing.note],
    ['To go on', plan.standing.held && howToGoOn(plan)],
    ['Id', plan.sessionId],
    ['Workspace', plan.workspace],
    ['Check', plan.check && joined(plan.check, verdictOfCheck(plan), plural(plan.checkRuns, 'run'))],
    ['Flaky', Boolean(plan.flaky) && `${plural(plan.flaky ?? 0, 'check')} failed, and passed when repeated`],
    ['Tokens', `${exact(plan.tokens)}${budget}, subagents included`],
  ]
}

/** @param {Plan} plan */
function verdictOfCheck({ opened, standing }) {
  if (opened) return 'passes on all that is merged'
  return standing.live ? 'has yet to pass on the start' : 'never passed on the start'
}
