// Questions and approvals that were open when this plugin was loaded, as in an upgrade.
// The plugin before it has handed them to DSH's GUI as cards. Where DSH's gateway shows its cards,
// they are taken back, so that the caller can still answer. Elsewhere a person must, in the GUI.
/** @import { Question, Wait } from './types.js' */
/** @import { Task } from './task.mjs' */
/** @import { Tasks } from './tasks.mjs' */
import { randomUUID } from 'node:crypto'
import { Refusal } from './refusal.mjs'
import { sameQuestions } from './waits.mjs'

/** @typedef {{callId?: string, questions: Question[]}} CardRequest */
/** @typedef {{id: string, frame: {event: string, agentId: string, request: CardRequest}}} Card */

/** @param {Tasks} tasks */
export function takeBackCards(tasks) {
  const gateway = tasks.ctx.get('typertGateway')
  /** @type {Map<string, Card> | undefined} */
  const cards = gateway?.pendingRemoteEvents
  if (!(cards instanceof Map) || typeof gateway.settleRemoteEvent !== 'function') return
  for (const card of cards.values()) {
    const task = tasks.loaded.get(card.frame.agentId)
    // A turn that a person started is theirs to answer.
    const wait = task?.turnTerms && waitFor(task, card)
    if (!task || !wait || wait.settle) continue
    wait.takeover = Boolean(task.turnTerms?.holdMs)
    wait.intercepted = wait.kind === 'approval' || wait.takeover
    wait.settle = (value) => {
      if (!cards.has(card.id)) throw new Refusal('not-waiting', 'someone answered it first')
      gateway.settleRemoteEvent(card, { kind: 'result', value })
      task.waits.delete(wait.id)
      task.changed()
    }
    task.waits.set(wait.id, wait)
    task.changed()
  }
}

/**
 * @param {Task} task
 * @param {Card} card
 * @returns {Wait | undefined}
 */
function waitFor({ ledger, waits }, { frame: { event, request } }) {
  if (event === 'approval/request') {
    const asked = [...ledger.openApprovals.values()].find((open) => open.callId === request.callId)
    return asked && waits.get(asked.id)
  }
  if (event !== 'user-questions/request') return undefined
  const isAsked = (/** @type {Wait} */ wait) => sameQuestions(wait.detail, request.questions)
  const known = [...waits.values()].find((wait) => wait.kind === 'user-question' && isAsked(wait))
  if (known?.settle) return known
  // A plan's review is a question that the log shows only as its tool's call. That call's result ends the wait.
  const callId = known?.callId ?? [...ledger.openCalls.keys()].at(-1)
  if (callId === undefined) return undefined
  return { kind: 'user-question', id: known?.id ?? randomUUID(), callId, intercepted: false, detail: request.questions }
}
