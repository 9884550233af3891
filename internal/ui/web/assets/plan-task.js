// One task in a plan's list. It opens into its record and its own diff.
/** @import { Child } from './dom.js' */
/** @import { PlanTask, PlanTaskRecord } from './types.js' */
import { call, query } from './api.js'
import { changes } from './changes.js'
import { folded } from './conversation.js'
import { el, note, output, update } from './dom.js'
import { Feed } from './feed.js'
import { clock, compact, joined, pill, plural, sentence } from './format.js'

/**
 * @param {string} planId
 * @param {PlanTask} task
 */
export function taskView(planId, task) {
  const address = `plans/${encodeURIComponent(planId)}/tasks/${task.position}`
  const summary = el('summary', {})
  const body = el('div', { class: 'stack' }, note('Loading…'))
  const files = changes(`${address}/changes`)
  const diff = part('its changes', 'idle', files.element)
  diff.hidden = true
  const feed = new Feed(call, (/** @type {PlanTaskRecord} */ record) => {
    update(body, [record, task.sessionId, task.status, task.tail], () => recordOf(planId, task, record))
    diff.hidden = !record.hasDiff
    draw()
  })
  const element = el('details', {}, summary, el('div', { class: 'stack' }, feed.fault, body, diff))
  function draw(latest = task) {
    task = latest
    const cost = joined(task.repairs && plural(task.repairs, 'repair'), task.tokens && `${compact(task.tokens)} tokens`)
    update(summary, task, () => [
      el('strong', {}, task.name),
      el('span', { class: 'note' }, cost),
      pill(task.standing),
      el('span', { class: 'note doing' }, task.standing.note),
    ])
    if (!element.open) return
    feed.want(address, { version: task })
    if (!diff.hidden) files.refresh({ version: task })
  }
  element.addEventListener('toggle', () => draw())
  return { element, draw }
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
function recordOf(planId, task, { instruction, needs, check, answer, rounds = [], gap }) {
  const passed = task.status === 'completed' || task.status === 'merging'
  const href = task.sessionId && `#${query({ plan: planId, task: task.sessionId })}`
  return [
    href && el('a', { href }, 'Open its conversation'),
    part('instruction', 'idle', folded(instruction)),
    needs && part('needs', 'idle', folded(needs.join(', '))),
    check && part(passed ? 'check: passed' : 'check', passed ? 'good' : 'idle', el('pre', {}, check)),
    ...rounds.map(({ time, title, reason, output: printed }) =>
      part(`${title} at ${clock(time)}`, 'held', folded(sentence(reason)), output(printed))),
    gap && note(`Its repairs cannot be read: ${gap}`),
    task.tail && part('the end of the failed output', 'bad', output(task.tail)),
    answer && part('answer', 'good', folded(answer)),
  ]
}
