// What a person can do to one of a plan's tasks: send it a correction, or drop it.
/** @import { Allowing, PlanTask, PlanTaskRecord } from './types.js' */
import { Outcome, confirmed } from './actions.js'
import { act } from './api.js'
import { el, textField } from './dom.js'
import { allowNotice } from './person.js'

/**
 * The corrections that have been begun and not sent, by task. A task leaves the list whenever that is narrowed.
 * @type {Map<string, string>}
 */
const drafts = new Map()

/** @param {string} planId */
export function taskActions(planId) {
  /** @type {PlanTask} */
  let task
  /** Names one text's sending, so that a second try after a lost reply does not run it twice. */
  let key = crypto.randomUUID()
  const outcome = new Outcome()
  const notice = allowNotice()
  const hint = 'Tell this task what to do differently'
  const text = textField({ placeholder: hint, 'aria-label': hint })
  text.addEventListener('input', () => {
    key = crypto.randomUUID()
    drafts.set(task.sessionId ?? '', text.value)
    outcome.moveOn()
  })

  async function correct() {
    const { sessionId = '' } = task
    const said = await act(`tasks/${encodeURIComponent(sessionId)}/correction`, { text: text.value, key })
    drafts.delete(sessionId)
    text.value = ''
    return said
  }

  async function drop() {
    const address = `plans/${encodeURIComponent(planId)}/drop`
    const { name } = task
    if (!(await confirmed(await act(address, { name, dryRun: true }), 'Drop it'))) return 'Nothing was dropped.'
    return act(address, { name })
  }

  const [send, dropping] = [outcome.button('Send correction', correct), outcome.button('Drop task', drop)]
  const form = el('form', { class: 'buttons correction', hidden: '' }, text, send, dropping)
  return {
    element: el('div', { class: 'stack' }, form, notice.element, outcome.element),
    /**
     * @param {PlanTask} latest
     * @param {PlanTaskRecord} record
     * @param {Allowing} allowing
     */
    draw(latest, { canCorrect, canDrop }, allowing) {
      if (!task) text.value = drafts.get(latest.sessionId ?? '') ?? ''
      else if (task.standing.live && !latest.standing.live) outcome.moveOn()
      task = latest
      form.hidden = !canDrop
      text.hidden = send.hidden = !canCorrect
      notice.draw(canCorrect ? allowing : {})
    },
  }
}
