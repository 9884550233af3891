// What a person should see of a plan before anything else.
/** @import { Outcome } from './actions.js' */
/** @import { Concern, Mention, Plan } from './types.js' */
import { act } from './api.js'
import { button, el, note, output, textField, update } from './dom.js'
import { exact, sentence } from './format.js'
import { allowNotice } from './person.js'

/** @type {Record<string, string>} */
const tones = { asking: 'held', tests: 'held', halt: 'bad', failed: 'bad' }

/**
 * @param {string} address of the plan, in the API
 * @param {Outcome} outcome
 * @param {(position: number) => void} showTask
 */
export function planConcerns(address, outcome, showTask) {
  const pause = el('div', { class: 'ask stack' })
  const list = el('div', { id: 'plan-concerns', class: 'stack' })
  const notice = allowNotice()
  return {
    pause,
    list,
    /** @param {Plan} plan */
    draw(plan) {
      const { pause: reason, needsSetup, concerns } = plan
      update(pause, [reason, needsSetup], () => {
        if (!reason) return []
        outcome.moveOn()
        return [...pauseCard(address, outcome, reason, needsSetup), notice.element]
      })
      notice.draw(needsSetup ? plan : {})
      update(list, concerns, () => concerns.map((concern) => concernView(concern, showTask)))
    },
  }
}

/**
 * @param {string} address
 * @param {Outcome} outcome
 * @param {string} reason
 * @param {boolean | undefined} needsSetup
 */
function pauseCard(address, outcome, reason, needsSetup) {
  const hint = "The command that installs the project's dependencies"
  const setup = textField({ placeholder: hint, 'aria-label': hint })
  const resume = outcome.button('Resume', () => act(`${address}/resume`, { setup: setup.value }), 'primary')
  return [
    el('h3', {}, 'The plan is paused'),
    el('p', { class: 'text' }, sentence(reason)),
    el('form', { class: 'stack' }, needsSetup && setup, el('div', { class: 'buttons' }, resume)),
  ]
}

/**
 * @param {Concern} concern
 * @param {(position: number) => void} showTask
 */
function concernView({ kind, title, tasks = [], more, output: printed }, showTask) {
  const mention = (/** @type {Mention} */ { position, name, text }) => el(
    'li',
    text ? { class: 'line' } : {},
    button(name, () => showTask(position), { class: 'link' }),
    text && el('span', { class: 'note' }, ` ${text}`),
  )
  return el(
    'div',
    { class: 'entry concern', 'data-tone': tones[kind] ?? 'idle' },
    el('h3', {}, sentence(title)),
    tasks.length > 0 && el('ul', {}, ...tasks.map(mention), Boolean(more) && el('li', {}, note(`and ${exact(more ?? 0)} more`))),
    output(printed),
  )
}
