// Says what applying some finished work would do, and applies it, makes a branch of it or discards it.
/** @import { Outcome } from './actions.js' */
/** @import { Delivery, Order, Row } from './types.js' */
import { confirmed } from './actions.js'
import { call } from './api.js'
import { filesOf, forecast, isObstacle, obstacle, report } from './delivery.js'
import { el, note, update } from './dom.js'
import { Feed } from './feed.js'
import { isPlan, sentence } from './format.js'

/** The checkout can change under the page, and only Git can tell. */
const trialMaxAgeMs = 15_000

/**
 * Places an order, once the person has agreed to what it needs.
 * @param {Row} row
 * @param {Order} order
 * @returns {Promise<Delivery | undefined>} nothing if they went back
 */
async function place({ sessionId: id, status }, order) {
  // A plan applies only its tasks that completed.
  if (status !== 'completed' && !isPlan(id) && !order.force) {
    if (!(await confirmed(`The task is ${status}, so its work may be unfinished.`, 'Go on anyway'))) return undefined
    order.force = true
  }
  /** @type {Delivery} */
  const delivery = await call('deliver', { id, ...order })
  if (delivery.ending !== 'tests') return delivery
  if (!(await confirmed(sentence(delivery.reason ?? ''), 'Accept the tests'))) return undefined
  order.acceptTests = true
  return call('deliver', { id, ...order })
}

/** @param {Row} row */
async function discard({ sessionId: id }) {
  /** @type {(force: boolean) => Promise<{losses: string[]}>} */
  const attempt = (force) => call('remove', { id, force })
  const { losses } = await attempt(false)
  if (losses.length > 0) {
    const question = ['Discarding loses all of this:', ...losses.map((loss) => `• ${sentence(loss)}`)].join('\n\n')
    if (!(await confirmed(question, 'Discard anyway'))) return 'Nothing was discarded.'
    await attempt(true)
  }
  return 'Discarded. The record and the diff are kept.'
}

/** @param {string} name of a task or a plan */
const branchFor = (name) => name.toLowerCase().match(/[\p{L}\p{N}]+/gu)?.slice(0, 6).join('-') ?? 'work'

/** @param {Outcome} outcome */
export function review(outcome) {
  /** @type {Row} */
  let row
  /** @type {Delivery | undefined} */
  let trial
  /**
   * An order that met what no trial foresees: a failed check, or a branch's conflict.
   * @type {{order: Order, delivery: Delivery} | undefined}
   */
  let setback
  let actions = 0
  /** Is set while the outcome says that the work is being checked or settled. */
  let isAwaited = false

  /** @param {Order} order */
  async function deliver(order) {
    setback = undefined
    const delivery = await place(row, order).finally(() => actions++)
    if (!delivery) return order.branch ? 'No branch was made.' : 'Nothing was applied.'
    isAwaited = delivery.ending === 'checking' || delivery.ending === 'settling'
    if (isObstacle(delivery) && (order.branch || delivery.ending === 'red')) setback = { order, delivery }
    return report(delivery, order)
  }

  /**
   * @param {Delivery} delivery
   * @param {Order} order
   */
  function waysRound({ ending }, order) {
    const label = isPlan(row.sessionId) ? 'Have the tasks settle it' : 'Have the agent settle it'
    const skipCheck = async () => {
      const question = "The plan's check fails on your files with this work, and will go on failing."
      return (await confirmed(question, 'Skip the check')) ? deliver({ ...order, force: true }) : 'Nothing was done.'
    }
    return el(
      'div',
      { class: 'buttons' },
      outcome.button(label, () => deliver({ ...order, settle: true }), 'primary'),
      ending === 'red' && outcome.button('Skip the check', skipCheck),
    )
  }

  const branch = el('input', { type: 'text', 'aria-label': 'Name of the branch', spellcheck: 'false', required: '' })
  const toBranch = async () => {
    if (branch.value.trim() === '') throw new Error('Give the branch a name.')
    return deliver({ branch: branch.value.trim() })
  }
  const apply = outcome.button('Apply', () => deliver({}), 'primary')
  const making = el('span', { class: 'branch' }, branch, outcome.button('Make branch', toBranch))
  const choices = el(
    'div',
    { class: 'buttons', hidden: '' },
    apply,
    making,
    outcome.button('Discard', () => discard(row).finally(() => actions++)),
  )
  const content = el('div', { class: 'stack' }, note('Comparing it with your checkout…'))

  function drawTrial() {
    if (!trial) return
    const { order, delivery } = setback ?? { order: {}, delivery: trial }
    update(content, [order, delivery], () => [
      ...(isObstacle(delivery) ? obstacle(delivery, order) : [forecast(delivery, row.workspace), filesOf(delivery)]),
      ...delivery.notes.map((text) => note(sentence(text))),
      isObstacle(delivery) && waysRound(delivery, order),
    ])
    choices.hidden = false
    apply.hidden = trial.ending !== 'delivered'
    apply.classList.toggle('primary', !setback)
    making.hidden = trial.ending === 'nothing'
  }

  const feed = new Feed(
    (id) => call('deliver', { id, dryRun: true, force: !isPlan(id), acceptTests: true }),
    (/** @type {Delivery} */ latest) => {
      trial = latest
      drawTrial()
    },
  )
  const element = el('div', { class: 'review stack', hidden: '' }, feed.fault, content, choices)

  /** What was found out about the work is worth nothing once that is under way again. */
  function forget() {
    trial = setback = undefined
    actions++
    choices.hidden = true
    update(content, '', () => [note('Comparing it with your checkout…')])
  }

  return {
    element,
    /** @param {Row | false | undefined} reviewed a task or plan that is at rest and has work of its own */
    draw(reviewed) {
      if (!reviewed && !element.hidden) forget()
      if (reviewed && element.hidden && isAwaited) {
        isAwaited = false
        outcome.moveOn()
      }
      element.hidden = !reviewed
      if (!reviewed) return
      if (!row) branch.value = branchFor(reviewed.taskName)
      row = reviewed
      drawTrial()
      feed.want(row.sessionId, { version: [row.updatedAt, row.worktree, actions], maxAgeMs: trialMaxAgeMs })
    },
  }
}
