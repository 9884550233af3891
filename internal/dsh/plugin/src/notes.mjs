// DSH logs nothing when work is stopped between turns, and lets no plugin add an event on every version.
// But it logs each message that enters an inbox. So a note is a message that is put in and taken out at once.
/** @import { Agent, Message } from './types.js' */
import { randomUUID } from 'node:crypto'

export const PLUGIN = 'dshmcp'
const NOTE_PREFIX = `${PLUGIN}-note-`

/**
 * The kinds are described with dshmcp's log reader, in logtail/work.go.
 * @typedef {object} Note
 * @property {'stopping' | 'stopped' | 'idle' | 'subagent'} kind
 * @property {string} [reason]
 * @property {string[]} [prompts]
 * @property {string[]} [ids]
 * @property {string[]} [unstopped]
 * @property {string} [parent]
 */

/**
 * Not to be called from a listener of the session's events, in which DSH allows no append.
 * @param {Agent} agent
 * @param {Note} note
 */
export function writeNote(agent, note) {
  const message = pluginMessage(agent, NOTE_PREFIX + randomUUID(), JSON.stringify(note))
  agent.inject(message)
  agent.inbox.remove(message.id)
}

/**
 * @param {Message} message
 * @returns {Note | undefined}
 */
export function readNote(message) {
  return message.id.startsWith(NOTE_PREFIX) ? JSON.parse(message.content[0]?.text ?? '{}') : undefined
}

/**
 * Leaves a message that the agent reads in its next turn. It starts none.
 * @param {Agent} agent
 * @param {string} text
 */
export function tellAgent(agent, text) {
  agent.inject(pluginMessage(agent, randomUUID(), text))
}

/**
 * @param {Agent} agent
 * @param {string} id
 * @param {string} text
 * @returns {Message}
 */
function pluginMessage(agent, id, text) {
  // Each log format refuses the other's way to name a plugin.
  const isBeforeV4 = (agent.session.header.version ?? 0) < 4
  const source = isBeforeV4 ? { kind: 'plugin', plugin: PLUGIN } : { kind: `plugin:${PLUGIN}` }
  return { id, role: 'user', content: [{ type: 'text', text }], source }
}
