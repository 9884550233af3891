// The checks on a caller's answers and decisions.
/** @import { Answer, Question, Wait } from './types.js' */
/** @import { Task } from './task.mjs' */
import { grantRefusal } from './grants.mjs'
import { Refusal } from './refusal.mjs'
import { isPermission, openWaits } from './waits.mjs'

/**
 * @typedef {object} GivenAnswers
 * @property {Partial<Answer>[]} answers
 * @property {string} [waitId] the one asking that they are meant for. An agent may use a question's id again.
 * @property {boolean} [byPerson] a person may also answer for a task that has no takeover
 */

/**
 * @param {Task} task
 * @param {GivenAnswers} given
 * @returns {{delivered: number, late: boolean}} how many answers were delivered, and whether to a late question
 */
export function answer(task, { answers: given, waitId, byPerson = false }) {
  const wait = waitId ? questionWithId(task, waitId) : questionLike(task, given)
  if (!wait.settle || !(wait.takeover || byPerson)) {
    throw new Refusal('not-intercepted', 'that question is in the DSH GUI, where a person must answer it')
  }
  /** @type {Question[]} */
  const questions = wait.detail
  const ids = questions.map((question) => question.id)
  const stray = given.find((entry) => !ids.includes(entry.id ?? ''))
  if (stray) throw badAnswer(`no question has id ${JSON.stringify(stray.id)}; the ids are ${JSON.stringify(ids)}`)
  const answers = questions.map((question) => {
    const checked = checkedAnswer(question, entryFor(question, questions, given))
    if (grants(question, checked)) refuseUnlessGranted(task, wait)
    return checked
  })
  wait.settle({ answers })
  return { delivered: answers.length, late: Boolean(wait.late) }
}

/** @param {Task} task */
function openQuestions(task) {
  return openWaits(task).filter((wait) => wait.kind === 'user-question')
}

/**
 * @param {Task} task
 * @param {string} waitId
 * @returns {Wait}
 */
function questionWithId(task, waitId) {
  const wait = openQuestions(task).find((open) => open.id === waitId)
  if (wait) return wait
  throw new Refusal('not-waiting', 'that question was already settled, so this answer was not delivered')
}

/**
 * @param {Task} task
 * @param {Partial<Answer>[]} given
 * @returns {Wait}
 */
function questionLike(task, given) {
  const open = openQuestions(task)
  const wait = open.find(({ detail }) => detail.some((question) => question.id === given[0]?.id)) ?? open[0]
  if (!wait) throw new Refusal('not-waiting', 'the task has no open question')
  return wait
}

/**
 * A model may give several questions one id. Their answers are then taken in order.
 * @param {Question} question
 * @param {Question[]} questions all of its asking
 * @param {Partial<Answer>[]} given
 */
function entryFor(question, questions, given) {
  const namesakes = questions.filter(({ id }) => id === question.id)
  const entries = given.filter(({ id }) => id === question.id)
  const entry = entries[namesakes.indexOf(question)]
  if (entry && entries.length === namesakes.length) return entry
  const id = JSON.stringify(question.id)
  if (namesakes.length === 1) throw badAnswer(`question ${id} needs exactly one answer`)
  throw badAnswer(`${namesakes.length} questions have the id ${id}; give one answer for each, in their order`)
}

/**
 * @param {Question} question
 * @param {Partial<Answer>} entry
 * @returns {Answer}
 */
function checkedAnswer(question, entry) {
  const name = `question ${JSON.stringify(question.id)}`
  const labels = (question.options ?? []).map((option) => option.label)
  const selected = [...new Set((entry.selected ?? []).map((label) => matchLabel(name, labels, label)))]
  const custom = entry.custom?.trim() ? entry.custom : undefined
  const choices = selected.length + (custom ? 1 : 0)
  if (choices === 0) throw badAnswer(`${name} needs selected or custom`)
  if (choices > 1 && !question.multiSelect) throw badAnswer(`${name} takes one label or custom text, not more`)
  return { id: question.id, selected, ...(custom && { custom }) }
}

/**
 * Whether an answer gives the agent a permission.
 * @param {Question} question
 * @param {Answer} given
 */
function grants(question, { selected }) {
  const approve = question.intent?.approve
  return isPermission(question) && (approve === undefined || selected.includes(approve))
}

/**
 * @param {Task} task
 * @param {Wait} wait
 */
function refuseUnlessGranted(task, wait) {
  const refusal = !wait.consented && grantRefusal(task.agent)
  if (refusal) throw refusal
}

/**
 * @param {string} name
 * @param {string[]} labels
 * @param {string} given
 */
function matchLabel(name, labels, given) {
  if (labels.includes(given)) return given
  const [match, ...others] = labels.filter((label) => label.trim().toLowerCase() === given.trim().toLowerCase())
  if (match !== undefined && others.length === 0) return match
  throw badAnswer(`${name} has no option ${JSON.stringify(given)}; use custom or one of ${JSON.stringify(labels)}`)
}

/** @param {string} problem */
function badAnswer(problem) {
  return new Refusal('bad-answer', `${problem}. The question is still open`)
}

/**
 * @param {Task} task
 * @param {string} approvalId
 * @param {boolean} allow
 */
export function decide(task, approvalId, allow) {
  const wait = task.waits.get(approvalId)
  if (wait?.kind !== 'approval') {
    throw new Refusal('not-waiting', 'that approval is not pending, or someone else decided it first')
  }
  if (!wait.settle) throw new Refusal('not-intercepted', 'that approval can be decided only in the DSH GUI')
  if (allow) refuseUnlessGranted(task, wait)
  wait.settle(allow ? 'allowed-once' : 'rejected')
}
