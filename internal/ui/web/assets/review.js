// Says what applying some finished work would do, and applies or discards it.
/** @import { Outcome } from './actions.js' */
/** @import { Applied, Refusal, Row } from './types.js' */
import { confirmed } from './actions.js'
import { call } from './api.js'
import { el, note, update } from './dom.js'
import { Feed } from './feed.js'
import { isPlan, plural } from './format.js'

/** The checkout can change under the page, and only Git can tell. */
const trialMaxAgeMs = 15_000

/** @param {Applied} result */
const notesOf = ({ notes }) => notes.map((text) => sentence(text.slice(text.indexOf(': ') + 2)))

/** @param {string} text one of the service's, which begin in lower case */
const sentence = (text) => `${text.charAt(0).toUpperCase()}${text.slice(1)}.`

/** @param {Applied} result */
function obstacleIn({ conflicts: [conflict], refused: [refusal] }) {
  if (conflict) return `It conflicts with your checkout in ${conflict.files.join(', ')}.`
  return refusal && sentence(refusal.reason)
}

/**
 * @param {Applied} trial
 * @param {string} workspace
 */
function forecast(trial, workspace) {
  const { files = [], already } = trial.applied[0] ?? {}
  if (files.length > 0) return `Applying changes ${plural(files.length, 'file')} in ${workspace}, and stages nothing.`
  return obstacleIn(trial) ?? (already ? 'All of it has been applied.' : 'There is nothing to apply.')
}

/** @param {Row} row */
async function apply({ sessionId, status }) {
  // A plan applies only its tasks that completed.
  const force = status !== 'completed' && !isPlan(sessionId)
  if (force && !(await confirmed(`The task is ${status}, so its work may be unfinished.`, 'Apply anyway'))) {
    return 'Nothing was applied.'
  }
  /** @type {(acceptTests: boolean) => Promise<Applied>} */
  const attempt = (acceptTests) => call('apply', { sessionIds: [sessionId], force, acceptTests })
  let result = await attempt(false)
  const [changedTests, advice] = result.refused[0]?.reason.split('. Read the diff; acceptTests') ?? []
  if (changedTests && advice !== undefined) {
    if (!(await confirmed(sentence(changedTests), 'Accept the tests and apply'))) return 'Nothing was applied.'
    result = await attempt(true)
  }
  const obstacle = obstacleIn(result)
  if (obstacle) throw new Error(['Nothing was applied.', obstacle, ...notesOf(result)].join(' '))
  return [`Applied ${plural(result.applied[0]?.files.length ?? 0, 'file')}.`, ...notesOf(result)].join(' ')
}

/** @param {Row} row */
async function discard({ sessionId }) {
  /** @type {(force: boolean) => Promise<{refused: Refusal[]}>} */
  const attempt = (force) => call('discard', { sessionIds: [sessionId], force })
  let [refusal] = (await attempt(false)).refused
  const [loss, advice] = refusal?.reason.split('; apply it, or discard it with force') ?? []
  if (loss && advice !== undefined) {
    if (!(await confirmed(sentence(loss), 'Discard anyway'))) return 'Nothing was discarded.'
    refusal = (await attempt(true)).refused[0]
  }
  if (refusal) throw new Error(`Nothing was discarded. ${sentence(refusal.reason)}`)
  return 'Discarded. The record and the diff are kept.'
}

/** @param {Outcome} outcome */
export function review(outcome) {
  /** @type {Row} */
  let row
  let actions = 0
  const content = el('div', { class: 'stack' }, note('Comparing it with your checkout…'))
  const acting = (/** @type {(row: Row) => Promise<string>} */ act) => () => act(row).finally(() => actions++)
  const feed = new Feed(
    (id) => call('apply', { sessionIds: [id], dryRun: true, force: true, acceptTests: true }),
    (/** @type {Applied} */ trial) => update(content, trial, () => [
      el('p', { class: 'text' }, forecast(trial, row.workspace)),
      ...notesOf(trial).map((text) => note(text)),
      el(
        'div',
        { class: 'buttons' },
        Boolean(trial.applied[0]?.files.length) && outcome.button('Apply', acting(apply), 'primary'),
        outcome.button('Discard', acting(discard)),
      ),
    ]),
  )
  const element = el('div', { class: 'review stack', hidden: '' }, feed.fault, content)
  return {
    element,
    /** @param {Row | false | undefined} reviewed a task or plan that is at rest and has work of its own */
    draw(reviewed) {
      element.hidden = !reviewed
      if (!reviewed) return
      row = reviewed
      feed.want(row.sessionId, { version: [row.updatedAt, row.worktree, actions], maxAgeMs: trialMaxAgeMs })
    },
  }
}
