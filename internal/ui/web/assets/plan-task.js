// One task in a plan's list. It opens into its record and its own diff.
/** @import { Child } from './dom.js' */
/** @import { Allowing, PlanTask, PlanTaskRecord } from './types.js' */
import { call, query } from './api.js'
import { changes, runningMaxAgeMs } from './changes.js'
import { folded } from './conversation.js'
import { el, note, output, update } from './dom.js'
import { Feed } from './feed.js'
import { clock, compact, dollars, joined, pill, plural } from './format.js'
import { taskActions } from './plan-task-actions.js'

/**
 * @param {string} planId
 * @param {PlanTask} task
 * @param {() => Allowing} allowing
 */
export function taskView(planId, task, allowing) {
  /** @type {PlanTaskRecord | undefined} */
  let record
  const address = `plans/${encodeURIComponent(planId)}/tasks/${task.position}`
  const summary = el('summary', {})
  const body = el('div', { class: 'stack' }, note('Loading…'))
  const files = changes(`${address}/changes`)
  const diff = part('its changes', 'idle', files.element)
  diff.hidden = true
  const actions = taskActions(planId)
  const feed = new Feed(call, (/** @type {PlanTaskRecord} */ latest) => {
    record = latest
    update(body, [record, task.sessionId, task.status, task.tail, task.review], () => recordOf(planId, task, latest))
    diff.hidden = !record.hasDiff
    draw()
  })
  const element = el('details', {}, summary, el('div', { class: 'stack' }, feed.fault, body, diff, actions.element))
  function draw(latest = task) {
    task = latest
    update(summary, task, () => [
      el('strong', {}, task.name),
      el('span', { class: 'note' }, figuresOf(task)),
      pill(task.standing),
      el('span', { class: 'note doing' }, task.standing.note),
    ])
    if (!element.open) return
    feed.want(address, { version: task })
    if (!diff.hidden) files.refresh({ version: task, maxAgeMs: task.standing.live ? runningMaxAgeMs : Infinity })
    if (record) actions.draw(task, record, allowing())
  }
  element.addEventListener('toggle', () => draw())
  return { element, draw }
}

/** @param {PlanTask} task */
function figuresOf({ machine, files, repairs, review, escalated, tokens, cost }) {
  return joined(
    machine && `on ${machine}`,
    files && plural(files, 'file'),
    repairs && plural(repairs, 'repair'),
    escalated && 'escalated',
    review,
    tokens && `${compact(tokens)} tokens`,
    cost && dollars(cost),
  )
}

/**
 * @param {string} title
 * @param {string} tone
 * @param {Child[]} content
 */
function part(title, tone, ...content) {
  return el('div', { class: 'entry', 'data-tone': tone }, el('span', { class: 'source' }, title), ...content)
}

/**
 * @param {string} planId
 * @param {PlanTask} task
 * @param {PlanTaskRecord} record
 */
function recordOf(planId, task, record) {
  const { instruction, needs, check, answer, earlier, rounds = [], objections = [], reviewers = [], gap } = record
  const passed = task.status === 'completed' || task.status === 'merging'
  /** @type {(fields: Record<string, string>, label: string) => Child} */
  const link = (fields, label) => el('a', { href: `#${query({ plan: planId, ...fields })}` }, label)
  const reviews = reviewers.map((id, at) => link({ task: id }, reviewers.length > 1 ? `Reviewer ${at + 1}` : 'Its reviewer'))
  return [
    el('div', { class: 'links' }, task.sessionId && link({ task: task.sessionId }, 'Open its conversation'), ...reviews),
    part('instruction', 'idle', folded(instruction)),
    needs && part('needs', 'idle', folded(needs.join(', '))),
    earlier && part('an earlier attempt failed', 'held', folded(earlier.text ?? ''), link({ at: String(earlier.position) }, 'Open it')),
    check && part(passed ? 'check: passed' : 'check', passed ? 'good' : 'idle', el('pre', {}, check)),
    ...rounds.map(({ time, title, reason, output: printed }) =>
      part(`${title} at ${clock(time)}`, 'held', folded(reason), output(printed))),
    gap && note(`Its repairs cannot be read: ${gap}`),
    task.tail && part('the end of the failed output', 'bad', output(task.tail)),
    answer && part('answer', 'good', folded(answer)),
    task.review && part(`review: ${task.review}`, task.review === 'approved' ? 'good' : 'bad', ...objections.map(folded)),
  ]
}
