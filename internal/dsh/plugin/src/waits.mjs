// The hooks that hold an agent's questions and approvals for the caller.
/** @import { Agent, Answer, ApprovalRequest, Question, QuestionRequest, Wait } from './types.js' */
/** @import { Task } from './task.mjs' */
import { randomUUID } from 'node:crypto'
import { realpathSync } from 'node:fs'
import { isAbsolute, sep } from 'node:path'
import { grantRefusal } from './grants.mjs'
import { askingId, lateQuestions, noteTimedQuestion } from './late-questions.mjs'
import { guarded } from './refusal.mjs'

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
  const call = askingCall(task, request)
  /** @type {Wait} */
  const wait = {
    kind: 'user-question',
    id: call ? askingId(call.id, call.seq) : randomUUID(),
    callId: call?.id,
    intercepted: holdMs > 0,
    takeover: holdMs > 0,
    detail: request.questions,
  }
  if (request.wait?.timed && task.turnTerms) guarded(task.agent.ctx, () => noteTimedQuestion(task, wait))()
  // The caller may be unable to grant a permission, so a person sees one at once.
  return contend(task, wait, request, next, request.questions.some(isPermission) ? 0 : holdMs)
}

/**
 * The logged call that is asking. Only the question tool is known to ask once in a call.
 * @param {Task} task
 * @param {QuestionRequest} request
 */
function askingCall(task, request) {
  const listed = [...task.waits.values()].map((wait) => wait.callId)
  return [...task.ledger.openCalls.values()].findLast((call) => {
    if (request.wait) return call.id === request.wait.callId
    return !listed.includes(call.id) && sameQuestions(questionsOf(call), request.questions)
  })
}

/**
 * @param {Question[]} some
 * @param {Question[]} others
 */
export function sameQuestions(some, others) {
  const text = (/** @type {Question[]} */ questions) => JSON.stringify(questions.map((q) => [q?.id, q?.question]))
  return text(some) === text(others)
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
  const unlisted = [...task.ledger.openApprovals.values()].filter((open) => !task.waits.has(open.id))
  const asked = unlisted.findLast((open) => open.callId === request.callId)
  if (!asked) return next()
  return contend(task, approvalWait(task, asked, true), request, next, 0)
}

/**
 * The waits that began before this plugin instance was loaded. The GUI has them.
 * @param {Task} task
 * @returns {Wait[]}
 */
export function inheritedWaits(task) {
  const { ledger } = task
  const waits = [...ledger.openApprovals.values()].map((asked) => approvalWait(task, asked, false))
  for (const call of ledger.openCalls.values()) {
    const detail = questionsOf(call)
    const id = askingId(call.id, call.seq)
    if (detail.length > 0) waits.push({ kind: 'user-question', id, callId: call.id, intercepted: false, detail })
  }
  return waits
}

/**
 * All that a task's agent has asked and nobody has settled.
 * @param {Task} task
 * @returns {Wait[]}
 */
export function openWaits(task) {
  return [...task.waits.values(), ...lateQuestions(task).filter((late) => !task.waits.has(late.id))]
}

/**
 * A wait as the bridge shows it.
 * @param {Wait} wait
 */
export function describeWait({ kind, id, intercepted, takeover, late, detail, settle }) {
  const answerable = Boolean(settle) && (kind === 'approval' || Boolean(takeover))
  return { kind, id, intercepted, answerable, guiOnly: !settle, late, detail }
}

/**
 * @param {{name: string, arguments: unknown}} call
 * @returns {Question[]} none for a call of another tool
 */
function questionsOf(call) {
  const { questions } = call.name === 'ask_user_question' ? argumentsOf(call) : {}
  return Array.isArray(questions) ? questions : []
}

/**
 * @param {Task} task
 * @param {{id: string, toolName: string, callId?: string, reason?: string}} asked
 * @param {boolean} intercepted
 * @returns {Wait}
 */
function approvalWait({ ledger, agent }, { id, toolName, callId, reason }, intercepted) {
  const args = argumentsOf(ledger.openCalls.get(callId ?? ''))
  const isShell = /^(bash|pwsh)/.test(toolName) && typeof args.command === 'string'
  const command = isShell ? args.command : JSON.stringify(args)
  const directory = directoryOf(agent, isShell ? args.workdir : undefined)
  return { kind: 'approval', id, intercepted, detail: [{ id, toolName, command, directory, reason }] }
}

/**
 * Where a call will really run. Links are followed before a `..`, as the system does it.
 * @param {Agent} agent
 * @param {unknown} workdir the call's own
 * @returns {string}
 */
function directoryOf(agent, workdir) {
  const current = agent.ctx.get('workingDirectory')?.get(agent.session) ?? agent.session.header.cwd
  if (typeof workdir !== 'string') return current
  const directory = isAbsolute(workdir) ? workdir : `${current}${sep}${workdir}`
  try {
    return realpathSync.native(directory)
  } catch {
    return directory
  }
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
export function isPermission(question) {
  return question.intent?.kind === 'plan-review' || question.intent?.kind === 'approval'
}
