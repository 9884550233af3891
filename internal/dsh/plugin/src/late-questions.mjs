// DSH 0.2 can time a question. When the time is up the agent goes on, and the question is late:
// DSH keeps it open, and an answer reaches the agent as a message.
/** @import { Agent, Message, Question, SessionEvent, Wait } from './types.js' */
/** @import { Task } from './task.mjs' */
import { createHash } from 'node:crypto'
import { callIdOf } from './ledger.mjs'
import { Refusal, service } from './refusal.mjs'
import { sessionFile, writeJson } from './state.mjs'

/**
 * Names one asking by its place in the log, so that the name outlasts a reload. A model may reuse a call's id,
 * and may put anything in it, while people paste this name into commands.
 * @param {string} callId
 * @param {number} seq of the call's event
 */
export function askingId(callId, seq) {
  return createHash('sha256').update(`${seq} ${callId}`).digest('hex').slice(0, 16)
}

/**
 * Stores who may answer a timed question, since it may outlast its request's terms.
 * @param {Task} task
 * @param {Wait} wait
 */
export function noteTimedQuestion(task, wait) {
  const open = [...task.waits.keys(), ...lateQuestions(task).map((late) => late.id)]
  const kept = Object.entries(task.record.timedQuestions ?? {}).filter(([id]) => open.includes(id))
  task.update({ timedQuestions: { ...Object.fromEntries(kept), [wait.id]: Boolean(wait.takeover) } })
}

/**
 * The late questions of our requests. Those of a person's turns are left to DSH's GUI.
 * @param {Task} task
 * @returns {Wait[]}
 */
export function lateQuestions({ agent, record: { timedQuestions } }) {
  if (!timedQuestions) return []
  /** @type {{callId: string, questions: Question[], state: string}[]} */
  const active = agent.ctx.get('sessionProjections')?.stateOf?.(agent.session, 'userQuestions')?.questions.active ?? []
  return active.filter(({ state }) => state === 'continued').flatMap(({ callId, questions }) => {
    const events = agent.session.ownEvents()
    const id = askingId(callId, events.findLast((event) => isCall(event, callId))?.seq ?? -1)
    const takeover = timedQuestions[id]
    if (takeover === undefined || hasReplyOnItsWay(agent, events, callId)) return []
    const settle = (/** @type {unknown} */ answers) => reply(agent, callId, answers)
    const shown = { id, callId, intercepted: takeover, takeover, late: true, detail: questions }
    return [{ kind: 'user-question', ...shown, settle }]
  })
}

/**
 * @param {SessionEvent} event
 * @param {string} callId
 */
function isCall({ type, data }, callId) {
  return (type === 'tool/call' || type === 'tool/ptc-dispatch-start') && callIdOf(data) === callId
}

/**
 * DSH closes a question only when the model is given the reply. Until then the reply is queued, or taken by the turn.
 * @param {Agent} agent
 * @param {readonly SessionEvent[]} events
 * @param {string} callId
 */
function hasReplyOnItsWay(agent, events, callId) {
  const isReply = (/** @type {Message} */ { source }) =>
    source.kind === 'user-question-reply' && source.callId === callId
  if (agent.inbox.nextStep.some(isReply) || agent.inbox.nextTurn.some(isReply)) return true
  const since = events.findLastIndex((event) => event.type === 'turn/end' || isCall(event, callId))
  const splices = events.slice(since + 1).filter((event) => event.type === 'agent/inbox/spliced')
  return agent.status === 'running' && splices.some((event) => event.data.inserted.some(isReply))
}

/**
 * @param {Agent} agent
 * @param {string} callId
 * @param {unknown} answers
 */
function reply(agent, callId, answers) {
  // The reply may start a turn, which a restarted DSH must close.
  writeJson(sessionFile('open', agent.id), { sessionId: agent.id })
  const settled = new Refusal('not-waiting', 'that question was already settled')
  try {
    if (!service(agent.ctx, 'userQuestions').answer(agent, callId, answers)) throw settled
  } catch (error) {
    throw /** @type {{code?: string}} */ (error).code === 'REPLY_QUEUED' ? settled : error
  }
}
