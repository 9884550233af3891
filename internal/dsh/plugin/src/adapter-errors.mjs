import { Refusal } from './refusal.mjs'

/** Codes that DSH raises before it changes anything, as DSH 0.1.0 spells them. */
const HARMLESS = new Set([
  'agent-preset-conflict', 'agent-preset-invalid', 'agent-preset-not-found', 'attachment-error', 'bad-request',
  'fork-unavailable', 'invalid-time-zone', 'migration-required', 'model-unavailable', 'queue-item-not-found',
  'session-conflict', 'session-not-found', 'steer-unavailable', 'title-invalid', 'workspace-not-found',
])

/** @type {Record<string, string>} */
const RENAMED = {
  'session/not-found': 'session-not-found',
  'session/conflict': 'session-conflict',
  'session/attachment-invalid': 'attachment-error',
}

/**
 * Gives a failure of DSH's session service one code on every version. Any other
 * than a harmless one leaves the call in doubt: `agent-busy`, for one, can follow the queueing of a prompt.
 * @param {{code?: unknown, message: string}} error
 * @returns {Error}
 */
export function failure({ code, message }) {
  if (code === 'session/writer-held') {
    return new Refusal('held-elsewhere', `another DSH process has this session open; close it there (${message})`)
  }
  const name = RENAMED[String(code)] ?? String(code).replace(/^(session|gateway)\//, '').replace('/', '-')
  return HARMLESS.has(name) ? new Refusal(name, message) : new Error(message)
}
