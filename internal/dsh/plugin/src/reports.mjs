// The report_to_codex tool and its append-only file.
import { randomUUID } from 'node:crypto'
import { mkdir, open } from 'node:fs/promises'
import { dirname } from 'node:path'
import { serialized } from './serial.mjs'
import { sessionFile } from './state.mjs'

const KINDS = ['progress', 'finding', 'blocker', 'question', 'reply']
const MAX_MESSAGE = 4000
const MAX_REPLY_TO = 200
/** Several times the longest line, so that the tail holds a whole line before a torn one. */
const TAIL_BYTES = 128 * 1024

/** @typedef {{kind: string, message: string, replyTo?: string}} Report */

/**
 * @param {import('./types.js').Agent} agent
 * @returns {() => void} removes the tool
 */
export function registerReportTool(agent) {
  return agent.ctx.get('tools').register({
    name: 'report_to_codex',
    description: 'Leave a message for the coordinator that delegated this task.',
    parameters: {
      type: 'object',
      properties: {
        kind: { type: 'string', enum: KINDS },
        message: { type: 'string', description: `At most ${MAX_MESSAGE} characters.` },
        replyTo: { type: 'string', description: 'Id of the message that this answers.' },
      },
      required: ['kind', 'message'],
      additionalProperties: false,
    },
    output: {
      schema: {
        type: 'object',
        properties: { accepted: { type: 'boolean' }, messageId: { type: 'string' } },
        required: ['accepted', 'messageId'],
        additionalProperties: false,
      },
      render: (/** @type {unknown} */ _args, /** @type {{messageId: string}} */ value) => [
        { type: 'text', text: `Saved as ${value.messageId}. It may not have been read yet.` },
      ],
    },
    async execute(/** @type {unknown} */ args, /** @type {{agent?: {id: string}}} */ exec) {
      if (exec.agent?.id !== agent.id) throw new Error('only the agent of a delegated task can report')
      return { accepted: true, messageId: await saveReport(agent.id, checked(args)) }
    },
  })
}

/**
 * @param {string} sessionId
 * @param {Report} report
 */
export function saveReport(sessionId, report) {
  const path = sessionFile('reports', sessionId, '.jsonl')
  return serialized(path, () => append(path, report))
}

/**
 * DSH does not validate a plugin tool's arguments.
 * @param {any} args
 * @returns {Report}
 */
function checked(args) {
  const { kind, message, replyTo, ...rest } = args ?? {}
  const [unknown] = Object.keys(rest)
  if (unknown) throw new Error(`unknown argument ${unknown}; use kind, message and replyTo`)
  const known = String(kind).trim().toLowerCase()
  if (!KINDS.includes(known)) throw new Error(`kind must be one of ${KINDS.join(', ')}`)
  if (typeof message !== 'string' || !message.trim()) throw new Error('message must be text and not empty')
  if ([...message].length > MAX_MESSAGE) throw new Error(`message is over ${MAX_MESSAGE} characters; shorten it, or name a file that holds the rest`)
  const target = String(replyTo ?? '')
  if (target.length > MAX_REPLY_TO) throw new Error(`replyTo is over ${MAX_REPLY_TO} characters; give a message id`)
  return { kind: known, message, replyTo: target || undefined }
}

/**
 * @param {string} path
 * @param {Report} report
 * @returns {Promise<string>} the message id, once the report is on disk
 */
async function append(path, report) {
  await mkdir(dirname(path), { recursive: true, mode: 0o700 })
  await (await open(path, 'a', 0o600)).close()
  // Not in append mode, in which Windows cannot truncate.
  const file = await open(path, 'r+')
  try {
    const { size } = await file.stat()
    const start = Math.max(size - TAIL_BYTES, 0)
    const { buffer } = await file.read(Buffer.alloc(size - start), 0, size - start, start)
    // A line with no newline was never acknowledged, and no reader has taken it.
    const whole = buffer.subarray(0, buffer.lastIndexOf('\n') + 1)
    const end = start + whole.length
    if (end < size) await file.truncate(end)
    const lastSeq = [...whole.toString().matchAll(/^\{"seq":(\d+),/gm)].at(-1)?.[1] ?? 0
    const messageId = randomUUID()
    const line = Buffer.from(`${JSON.stringify({ seq: Number(lastSeq) + 1, messageId, ...report, createdAt: new Date().toISOString() })}\n`)
    const { bytesWritten } = await file.write(line, 0, line.length, end)
    if (bytesWritten < line.length) throw new Error('the report was not saved: the disk is full')
    await file.sync()
    if (end === 0 && process.platform !== 'win32') await syncFolder(dirname(path))
    return messageId
  } finally {
    await file.close()
  }
}

/** @param {string} path */
async function syncFolder(path) {
  const folder = await open(path, 'r')
  try {
    await folder.sync()
  } finally {
    await folder.close()
  }
}
