/** @import { Message, SessionEvent } from './types.js' */
import { Works } from './works.mjs'

/** @type {Message} */
const INHERITED = { id: 'inherited', content: [], source: { kind: 'user' } }

/**
 * What the plugin must know of one session, replayed from its events so that
 * it is the same after a reload or a restart.
 */
export class Ledger {
  /** Ids of every prompt that ever entered the inbox: sending one again would run it twice. @type {Set<string>} */
  seen = new Set()
  /** The last inbox or turn event. The reader of the log has caught up once it has this one. */
  seq = -1
  /** How the last turn ended; empty before the first ending. */
  lastEnding = ''
  turnOpen = false
  works = new Works()
  /**
   * Tool calls with no result yet.
   * @type {Map<string, {id: string, seq: number, name: string, arguments: unknown}>}
   */
  openCalls = new Map()
  /**
   * Approvals with no decision yet.
   * @type {Map<string, {id: string, toolName: string, callId?: string, reason?: string}>}
   */
  openApprovals = new Map()

  /** @type {Record<string, Message[]>} */
  #inbox = { 'next-turn': [], 'next-step': [] }

  /** @param {SessionEvent} event */
  apply(event) {
    const { type, seq, data } = event
    this.works.apply(event)
    switch (type) {
      case 'agent/inbox/spliced':
        this.seq = seq
        this.#splice(data)
        break
      case 'turn/start':
      case 'turn/end':
        this.seq = seq
        this.turnOpen = type === 'turn/start'
        if (!this.turnOpen) this.lastEnding = data.reason.kind
        this.openCalls.clear()
        this.openApprovals.clear()
        break
      case 'tool/call':
      case 'tool/code-dispatch-start':
      case 'tool/ptc-dispatch-start':
        this.openCalls.set(callIdOf(data), { id: callIdOf(data), seq, name: data.name, arguments: data.arguments })
        this.works.openCall(callIdOf(data), data.name)
        break
      case 'tool/result':
      case 'tool/code-dispatch':
      case 'tool/ptc-dispatch':
        this.openCalls.delete(callIdOf(data))
        this.works.closeCall(callIdOf(data), data)
        break
      case 'approval/asked':
        this.openApprovals.set(data.id, data)
        break
      case 'approval/decided':
        this.openApprovals.delete(data.id)
        break
    }
  }

  /** @param {{target: string, start: number, removedCount?: number, inserted: Message[], outcome?: string}} splice */
  #splice({ target, start, removedCount = 0, inserted, outcome }) {
    for (const id of promptIds(inserted)) this.seen.add(id)
    const queue = this.#inbox[target] ?? []
    // In newer DSH a fork inherits its parent's queue, which its own events do not show.
    while (inserted.length > 0 && queue.length < start) queue.unshift(INHERITED)
    const removed = queue.splice(start, removedCount, ...inserted)
    if (!outcome && removed.length > 0) this.works.claim(promptIds(removed), removed.filter(isNotice))
    for (const message of inserted.filter(isNotice)) this.works.hear(message)
  }
}

/**
 * @param {any} data of the event of a call or of its result, also one nested in a program
 * @returns {string}
 */
export function callIdOf(data) {
  return data.subCallId ?? data.callId ?? data.message.source.callId
}

/**
 * @param {Message} message
 * @returns {boolean} false for context that DSH or a plugin injected
 */
export function isPrompt(message) {
  return message.source.kind === 'user' || message.source.rpcId !== undefined
}

/** @param {Message} message */
function isNotice(message) {
  return !isPrompt(message)
}

/** @param {readonly Message[]} messages */
export function promptIds(messages) {
  return messages.filter(isPrompt).map((message) => message.source.rpcId ?? message.id)
}
