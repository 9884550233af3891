// The cards on which a person answers a question or decides an approval.
/** @import { Outcome } from './actions.js' */
/** @import { Ask, Card, Detail } from './types.js' */
import { armingMs, holdButtons } from './actions.js'
import { call } from './api.js'
import { el, keyed, note, textField, update } from './dom.js'
import { allowNotice } from './person.js'

/**
 * The answers that have been begun and not sent, by task. Each is for one asking, and outlives the task's panel.
 * @type {Map<string, {waitId?: string, picks: Set<string>, texts: Map<string, string>, lastField: string}>}
 */
const drafts = new Map()

/** @typedef {HTMLInputElement | HTMLTextAreaElement} Field */

/** @param {Element} parent */
const fieldsIn = (parent) => [.../** @type {NodeListOf<Field>} */ (parent.querySelectorAll('[data-field]'))]

/**
 * @param {Outcome} outcome
 * @returns {{element: HTMLElement, draw: (task: Detail) => void}}
 */
export function askCards(outcome) {
  const element = el('div', { id: 'task-wait', class: 'stack' })
  /** @typedef {{task: Detail, waiting: Card, approval?: Ask}} Shown */
  const drawCards = keyed(
    element,
    (/** @type {Shown} */ { waiting, approval }) => approval?.id ?? waiting.waitId ?? '',
    ({ task, waiting, approval }) => {
      holdButtons(armingMs)
      outcome.moveOn()
      return approval ? approvalCard(approval, outcome) : questionCard(task.sessionId, waiting, outcome)
    },
  )
  let isFirst = true
  return {
    element,
    draw(task) {
      const waiting = task.card
      dropOutdatedDraft(task, waiting, outcome)
      if (waiting?.kind === 'approval') drawCards(waiting.asks.map((approval) => ({ task, waiting, approval })))
      else drawCards(waiting ? [{ task, waiting }] : [])

      const lastField = isFirst && drafts.get(task.sessionId)?.lastField
      if (lastField) fieldsIn(element).find((field) => field.dataset.field === lastField)?.focus()
      isFirst = false
    },
  }
}

/**
 * A question that is merely not shown, as while DSH is away, may come back.
 * @param {Detail} task
 * @param {Card | undefined} waiting
 * @param {Outcome} outcome
 */
function dropOutdatedDraft(task, waiting, outcome) {
  const draft = drafts.get(task.sessionId)
  const isOver = waiting?.waitId ? waiting.waitId !== draft?.waitId : !task.standing.live && task.status !== 'unknown'
  if (!draft || !isOver) return
  drafts.delete(task.sessionId)
  const typed = [...draft.texts.values()].filter(Boolean).join('\n')
  const kept = typed && ` You had typed:\n${typed}`
  outcome.say(`That question was already settled, so your answer was not sent.${kept}`, true)
}

/**
 * @param {Ask} ask
 * @param {Outcome} outcome
 */
function approvalCard(ask, outcome) {
  const choices = el('div', { class: 'buttons' })
  const notice = allowNotice()
  const element = el(
    'div',
    { class: 'ask stack' },
    el('h3', {}, `The agent asks to use ${ask.toolName}`),
    el('pre', {}, ask.command),
    ask.directory && note('In the folder ', el('code', {}, ask.directory)),
    ask.reason && el('p', { class: 'text' }, ask.reason),
    choices,
    notice.element,
  )
  /** @param {{task: Detail, waiting: Card}} card */
  const draw = ({ task, waiting }) => {
    const { sessionId, cannotAllow } = task
    if (!waiting.guiOnly) notice.draw(task)
    const decide = (/** @type {boolean} */ allow) => async () => {
      await call('approval', { sessionId, approvalId: ask.id, allow })
      return `${allow ? 'Allowed' : 'Rejected'}: ${ask.command}`
    }
    update(choices, [cannotAllow, waiting.guiOnly], () => {
      if (waiting.guiOnly) return [note('This one can be decided only in DSH.')]
      const allow = cannotAllow
        ? el('button', { disabled: '' }, 'Allow once')
        : outcome.button('Allow once', decide(true), 'primary')
      return [allow, outcome.button('Reject', decide(false))]
    })
  }
  return { element, draw }
}

/**
 * @param {string} sessionId
 * @param {Card} waiting
 * @param {Outcome} outcome
 */
function questionCard(sessionId, { waitId, late, guiOnly, asks: questions }, outcome) {
  const fields = questions.map(questionField)
  const send = el('button', { class: 'primary' }, 'Send answer')
  const notice = allowNotice()
  const form = el(
    'form',
    { class: 'stack' },
    el('h3', {}, late ? 'The agent asked, and has gone on without an answer' : 'The agent asks'),
    ...fields.map((field) => field.element),
    guiOnly ? note('This one can be answered only in DSH.') : el('div', { class: 'buttons' }, send),
  )
  for (const field of fields) field.element.disabled = Boolean(guiOnly)
  const saveDraft = keepDraft(form, sessionId, waitId)
  // A held Enter that opened the task must not also send its draft.
  form.addEventListener('keydown', (event) => event.key === 'Enter' && event.repeat && event.preventDefault())
  form.addEventListener('submit', async (event) => {
    event.preventDefault()
    const answers = fields.map((field) => field.answer())
    if (answers.some(({ selected, custom }) => selected.length === 0 && custom.trim() === '')) {
      outcome.say('Pick or type an answer to each question. The card is still open.', true)
      return
    }
    send.disabled = true
    drafts.delete(sessionId)
    const sent = await outcome.of(async () => {
      await call('answer', { sessionId, waitId, answers })
      return 'Your answer was sent.'
    })
    send.disabled = sent
    if (!sent) saveDraft()
  })
  /** @param {{task: Detail}} card */
  const draw = ({ task }) => guiOnly || notice.draw(task)
  return { element: el('div', { class: 'ask stack' }, form, notice.element), draw }
}

/**
 * Fills a form from the task's draft, and keeps the draft as the form changes.
 * @param {HTMLFormElement} form
 * @param {string} sessionId
 * @param {string | undefined} waitId
 * @returns {() => void} saves it
 */
function keepDraft(form, sessionId, waitId) {
  const inputs = [...form.querySelectorAll('input')]
  const texts = [...form.querySelectorAll('textarea')]
  const fieldOf = (/** @type {Field} */ field) => field.dataset.field ?? ''
  const draft = drafts.get(sessionId)
  for (const input of inputs) input.checked = draft?.picks.has(fieldOf(input)) ?? false
  for (const input of texts) input.value = draft?.texts.get(fieldOf(input)) ?? ''

  let lastField = draft?.lastField ?? ''
  const save = () => {
    if (!lastField) return
    const picks = new Set(inputs.filter((input) => input.checked).map(fieldOf))
    const typed = new Map(texts.map((input) => [fieldOf(input), input.value]))
    drafts.set(sessionId, { waitId, picks, texts: typed, lastField })
  }
  form.addEventListener('input', ({ target }) => {
    lastField = fieldOf(/** @type {Field} */ (target))
    save()
  })
  return save
}

/**
 * @param {Ask} question
 * @param {number} index
 */
function questionField(question, index) {
  const type = question.multiSelect ? 'checkbox' : 'radio'
  const options = (question.options ?? []).map((option, at) => ({
    ...option,
    box: el('input', { type, name: `question-${index}`, 'data-field': `${index}.${at}` }),
  }))
  const placeholder = options.length > 0 ? 'Or your own answer' : 'Your answer'
  const own = textField({ placeholder, 'aria-label': 'Your own answer', 'data-field': `${index}` })
  if (!question.multiSelect) {
    own.addEventListener('input', () => options.forEach(({ box }) => (box.checked = false)))
    for (const { box } of options) box.addEventListener('input', () => (own.value = ''))
  }
  const labels = options.map(({ box, label, description }) =>
    el('label', {}, box, el('span', {}, `${label} `, el('span', { class: 'note' }, description))))
  return {
    element: el(
      'fieldset',
      {},
      el('legend', { class: 'text' }, el('span', { class: 'note' }, question.header), question.question),
      question.detail && el('pre', {}, question.detail),
      ...labels,
      own,
    ),
    answer: () => ({
      id: question.id,
      selected: options.filter(({ box }) => box.checked).map(({ label }) => label),
      custom: own.value,
    }),
  }
}
