// Questions and approvals: the hooks that hold them, and the checks on a caller's answer.
/** @import { Answer, ApprovalRequest, Question, QuestionRequest, Wait } from './types.js' */
/** @import { Ledger } from './ledger.mjs' */
/** @import { Task } from './task.mjs' */
import { randomUUID } from 'node:crypto'
import { grantRefusal } from './grants.mjs'
import { Refusal } from './refusal.mjs'

/** For each held question, what hands it to the GUI and the timer that will. @type {Map<() => void, NodeJS.Timeout>} */
const held = new Map()

/** Called on unload: a question still held would hang unseen. */
export function releaseHeld() {
  for (const release of [...held.keys()]) release()
}

/**
 * Lists a wait until it is settled, by the GUI or through `wait.settle`,
 * whichever is first. Aborting the signal that the GUI was given withdraws its card.
 * @template T
 * @param {Task} task
 * @param {Wait} wait
 * @param {{signal?: AbortSignal}} request
 * @param {() => Promise<T>} askGui
 * @param {number} holdMs how long to keep it from the GUI
 * @returns {Promise<T>}
 */
function contend(task, wait, request, askGui, holdMs) {
  return new Promise((resolve, reject) => {
    const turnSignal = request.signal
    const withdrawal = new AbortController()
    const unhold = () => {
      clearTimeout(held.get(fallBack))
      turnSignal?.removeEventListener('abort', abandon)
      return held.delete(fallBack)
    }
    const unlist = () => {
      task.waits.delete(wait.id)
      task.changed()
    }
    const show = () => {
      Promise.resolve()
        .then(askGui)
        .finally(unlist)
        .then(resolve, reject)
    }
    const fallBack = () => {
      if (!unhold()) return
      wait.intercepted = false
      task.changed()
      show()
    }
    // Not handed to the GUI, whose handler would wait for an abort that has already happened.
    const abandon = () => {
      unhold()
      unlist()
      reject(new Error('the question was cancelled before anyone answered'))
    }

    const joined = AbortSignal.any(turnSignal ? [turnSignal, withdrawal.signal] : [withdrawal.signal])
    // A frozen request keeps its signal; its card could not be withdrawn, so the GUI alone decides.
    if (task.turnTerms && Reflect.set(request, 'signal', joined)) {
      wait.settle = (value) => {
        unhold()
        unlist()
        resolve(value)
        withdrawal.abort()
      }
    } else {
      wait.intercepted = false
    }
    task.waits.set(wait.id, wait)
    task.changed()

    if (!wait.settle || holdMs === 0 || turnSignal?.aborted) return show()
    held.set(fallBack, setTimeout(fallBack, holdMs))
    turnSignal?.addEventListener('abort', abandon)
  })
}

/**
 * @param {Task} task
 * @param {QuestionRequest} request
 * @param {() => Promise<{answers: Answer[]}>} next
 */
export function holdQuestion(task, request, next) {
  const holdMs = task.turnTerms?.holdMs ?? 0
  /** @type {Wait} */
  const wait = { kind: 'user-question', id: randomUUID(), intercepted: holdMs > 0, detail: request.questions }
  // The caller may be unable to grant a permission, so a person sees one at once.
  return contend(task, wait, request, next, request.questions.some(isPermission) ? 0 : holdMs)
}

/**
 * @param {Task} task
 * @param {ApprovalRequest} request
 * @param {() => Promise<string>} next
 * @returns {Promise<string>}
 */
export async function holdApproval(task, request, next) {
  const mode = task.turnTerms ? task.record.approvalMode : 'gui'
  if (mode === 'deny') return 'rejected'
  if (mode === 'auto-approve' && !grantRefusal(task.agent)) return 'allowed-once'
  const asked = [...task.ledger.openApprovals.values()].findLast((open) => open.callId === request.callId && !task.waits.has(open.id))
  if (!asked) return next()
  return contend(task, approvalWait(task.ledger, asked, true), request, next, 0)
}

/**
 * The waits that began before this plugin instance was loaded. The GUI has them.
 * @param {Ledger} ledger
 * @returns {Wait[]}
 */
export function inheritedWaits(ledger) {
  const waits = [...ledger.openApprovals.values()].map((asked) => approvalWait(ledger, asked, false))
  for (const [id, call] of ledger.openCalls) {
    const { questions } = argumentsOf(call)
    if (call.name === 'ask_user_question' && Array.isArray(questions)) waits.push({ kind: 'user-question', id, intercepted: false, detail: questions })
  }
  return waits
}

/**
 * @param {Ledger} ledger
 * @param {{id: string, toolName: string, callId?: string, reason?: string}} asked
 * @param {boolean} intercepted
 * @returns {Wait}
 */
function approvalWait(ledger, { id, toolName, callId, reason }, intercepted) {
  const args = argumentsOf(ledger.openCalls.get(callId ?? ''))
  const command = /^(bash|pwsh)/.test(toolName) && typeof args.command === 'string' ? args.command : JSON.stringify(args)
  return { kind: 'approval', id, intercepted, detail: [{ id, toolName, command, reason }] }
}

/**
 * @param {{arguments: unknown}} [call]
 * @returns {Record<string, unknown>}
 */
function argumentsOf(call) {
  try {
    return (typeof call?.arguments === 'string' ? JSON.parse(call.arguments) : call?.arguments) ?? {}
  } catch {
    return {}
  }
}

/** @param {Question} question */
function isPermission(question) {
  return question.intent?.kind === 'plan-review' || question.intent?.kind === 'approval'
}

/**
 * @param {Task} task
 * @param {Partial<Answer>[]} given
 * @param {boolean} byPerson a person may also answer a question that the GUI is showing
 * @returns {number} how many answers were delivered
 */
export function answer(task, given, byPerson) {
  const open = [...task.waits.values()].filter((wait) => wait.kind === 'user-question')
  const wait = open.find((candidate) => candidate.detail.some((question) => question.id === given[0]?.id)) ?? open[0]
  if (!wait) throw new Refusal('not-waiting', 'the task has no open question; poll it for its state')
  if (!wait.settle || !(wait.intercepted || byPerson)) throw new Refusal('not-intercepted', 'that question is in the DSH GUI, where a person must answer it')
  /** @type {Question[]} */
  const questions = wait.detail
  const ids = questions.map((question) => question.id)
  const stray = given.find((entry) => !ids.includes(entry.id ?? ''))
  if (stray) throw badAnswer(`no question has id ${JSON.stringify(stray.id)}; the ids are ${JSON.stringify(ids)}`)
  const answers = questions.map((question) => checkedAnswer(task, question, given.filter((entry) => entry.id === question.id)))
  wait.settle({ answers })
  return answers.length
}

/**
 * @param {Task} task
 * @param {Question} question
 * @param {Partial<Answer>[]} entries
 * @returns {Answer}
 */
function checkedAnswer(task, question, entries) {
  const name = `question ${JSON.stringify(question.id)}`
  const [entry] = entries
  if (!entry || entries.length > 1) throw badAnswer(`${name} needs exactly one answer`)
  const labels = (question.options ?? []).map((option) => option.label)
  const selected = [...new Set((entry.selected ?? []).map((label) => matchLabel(name, labels, label)))]
  const custom = entry.custom?.trim() ? entry.custom : undefined
  const choices = selected.length + (custom ? 1 : 0)
  if (choices === 0) throw badAnswer(`${name} needs selected or custom`)
  if (choices > 1 && !question.multiSelect) throw badAnswer(`${name} takes one label or custom text, not more`)
  if (isPermission(question)) {
    const approve = question.intent?.approve
    const refusal = (approve === undefined || selected.includes(approve)) && grantRefusal(task.agent)
    if (refusal) throw refusal
  }
  return { id: question.id, selected, ...(custom && { custom }) }
}

/**
 * @param {string} name
 * @param {string[]} labels
 * @param {string} given
 */
function matchLabel(name, labels, given) {
  if (labels.includes(given)) return given
  const [match, ...others] = labels.filter((label) => label.trim().toLowerCase() === given.trim().toLowerCase())
  if (match === undefined || others.length > 0) throw badAnswer(`${name} has no option ${JSON.stringify(given)}; use custom or one of ${JSON.stringify(labels)}`)
  return match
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
  if (wait?.kind !== 'approval') throw new Refusal('not-waiting', `approvalId ${JSON.stringify(approvalId)} is not pending, or someone else decided it first; poll the task for its state`)
  if (!wait.settle) throw new Refusal('not-intercepted', 'that approval can be decided only in the DSH GUI')
  const refusal = allow && grantRefusal(task.agent)
  if (refusal) throw refusal
  wait.settle(allow ? 'allowed-once' : 'rejected')
}
