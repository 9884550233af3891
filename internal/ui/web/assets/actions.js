// Buttons that change something, and what they say of it.
import { CutOff } from './api.js'
import { button, el, fill, messageOf } from './dom.js'

/** An action changes the buttons that follow it. They stay off for this long, so that a second click finds none. */
const afterActionMs = 2000
/** How long a button that has just come under the pointer stays off. */
export const armingMs = 700

/** How many reasons there are for the steering buttons to be off. */
let holds = 0

/** @param {number} change */
function countHolds(change) {
  holds += change
  for (const each of document.querySelectorAll('button.steers')) each.toggleAttribute('disabled', holds > 0)
}

/** @param {number} ms */
export function holdButtons(ms) {
  countHolds(1)
  setTimeout(() => countHolds(-1), ms)
}

/** Says what came of the last action. It outlives the button, which the action may well remove. */
export class Outcome {
  element = el('p', { class: 'outcome text', role: 'status' })
  /** Counts the things that it has stood under, such as cards. */
  #subject = 0

  /** Is called when something else takes the place above it, of which a success would be untrue. A failure stays. */
  moveOn() {
    this.#subject++
    if (!this.element.classList.contains('error')) this.say('')
  }

  /**
   * @param {string} text
   * @param {boolean} [failed]
   */
  say(text, failed = false) {
    this.element.classList.toggle('error', failed)
    fill(this.element, [text])
  }

  /**
   * @param {() => Promise<string>} act
   * @returns {Promise<boolean>} whether it succeeded
   */
  async of(act) {
    countHolds(1)
    this.say('Working…')
    const subject = this.#subject
    try {
      const said = await act()
      if (subject === this.#subject) this.say(said)
      return true
    } catch (error) {
      const doubt = error instanceof CutOff ? ' That may or may not have been done.' : ''
      this.say(messageOf(error) + doubt, true)
      return false
    } finally {
      holdButtons(afterActionMs)
      countHolds(-1)
    }
  }

  /**
   * A button that cancels, allows or applies something.
   * @param {string} label
   * @param {() => Promise<string>} act
   * @param {'primary' | 'danger' | ''} [look]
   */
  button(label, act, look = '') {
    const element = button(label, () => this.of(act), { class: `steers ${look}` })
    element.disabled = holds > 0
    return element
  }
}

/**
 * Asks before something that cannot be undone. Leaving the panel that asked counts as going back.
 * @param {string} question
 * @param {string} label of the button that goes ahead
 * @returns {Promise<boolean>}
 */
export function confirmed(question, label) {
  const dialog = el('dialog', { class: 'card', 'aria-label': label })
  const goAhead = button(label, () => dialog.close('yes'), { class: 'danger', disabled: '' })
  setTimeout(() => (goAhead.disabled = false), afterActionMs)
  const goBack = button('Go back', () => dialog.close())
  fill(dialog, [el('p', { class: 'text' }, question), el('div', { class: 'buttons' }, goBack, goAhead)])
  document.body.append(dialog)
  dialog.showModal()
  const leave = () => dialog.close()
  addEventListener('hashchange', leave)
  return new Promise((resolve) => {
    dialog.addEventListener('close', () => {
      removeEventListener('hashchange', leave)
      dialog.remove()
      resolve(dialog.returnValue === 'yes')
    })
  })
}
