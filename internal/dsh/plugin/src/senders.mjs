// What DSH's messages and tool results say of background work. logtail reads the same words in Go.
/** @import { Message } from './types.js' */
import { PLUGIN } from './notes.mjs'

/** Stands for the session's goal, of which there is at most one. */
export const GOAL = 'goal'

const SUBAGENT_SET_GOING = /^(?:started subagent|message delivered to agent|message queued .* for subagent) (\S+)$/

/**
 * @param {Message} message
 * @returns {{id: string, ended: boolean} | undefined} the subagent, job, reminder or goal that sent it
 */
export function senderOf({ source, content }) {
  const text = content[0]?.text ?? ''
  switch (source.plugin ?? source.kind.replace(/^plugin:/, '')) {
    case 'subagent-settled':
      return { id: source.senderSessionId ?? '', ended: true }
    case 'agent-message':
    case 'subagent-report':
      return { id: source.senderSessionId ?? '', ended: false }
    case 'goal':
      return { id: GOAL, ended: false }
    case 'tool-jobs':
      return { id: /^background job (\S+)/.exec(text)?.[1] ?? '', ended: true }
    case 'schedule': {
      const repeats = text.startsWith('[SCHEDULE REMINDER BATCH]')
      return { id: /schedule_id(?:_json)?"?: ?"([^"]+)"/.exec(text)?.[1] ?? '', ended: !repeats }
    }
    case 'user-question-reply':
      return { id: questionId(source.callId ?? ''), ended: true }
    case PLUGIN:
      return { id: PLUGIN, ended: false }
    default:
      return undefined
  }
}

/** @param {string} callId of a question that may be answered after its turn */
export function questionId(callId) {
  return `question ${callId}`
}

/** @param {string} jobId */
export function jobKind(jobId) {
  return /^(workflow|subagent)-/.test(jobId) ? 'workflow' : 'job'
}

/**
 * @param {string} tool
 * @param {any} data of the event of its result
 * @returns {{kind: 'subagent' | 'workflow' | 'job' | 'reminder', id: string} | undefined} what it has set going
 */
export function startedBy(tool, data) {
  const [block] = data.message?.content ?? data.content ?? []
  // Up to v3 the result is wrapped in a block.
  const text = (block?.type === 'tool-result' ? block.content?.[0]?.text : block?.text) ?? ''
  const job = /^started background (?:subagent )?job (\S+)$/.exec(text)?.[1]
  if (job) return { kind: jobKind(job), id: job }
  if (['bash', 'pwsh', 'run_code'].includes(tool)) return undefined // these can print anything

  const subagent = SUBAGENT_SET_GOING.exec(text)?.[1]
  if (subagent) return { kind: 'subagent', id: subagent }
  const reminder = tool === 'schedule_create' && /^\{"id":"(schedule-[^"]+)"/.exec(text)?.[1]
  return reminder ? { kind: 'reminder', id: reminder } : undefined
}
