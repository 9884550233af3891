// Other DSH processes on this home. Loading a session in two would corrupt its log.
import { existsSync, mkdirSync, rm, rmSync, writeFileSync } from 'node:fs'
import { request } from 'node:http'
import { join } from 'node:path'
import { Refusal } from './refusal.mjs'
import { readFolder, removeFile, sessionFile, stateDir } from './state.mjs'

/** A peer that lists the session all but surely has it, so its silence is soon taken for a yes. */
const PEER_TIMEOUT_MS = 2000

/** @typedef {{instance: string, pid: number, port: number, token: string}} Peer */

/**
 * The sessions that one process has or is about to load, as empty files.
 * They speak for a process that is suspended, so that it blocks no other session.
 */
export class Holdings {
  #folder

  /** @param {string} instance */
  constructor(instance) {
    this.#folder = join('held', encodeURIComponent(instance).replaceAll('.', '_'))
  }

  /** @param {string} sessionId */
  add(sessionId) {
    mkdirSync(join(stateDir, this.#folder), { recursive: true, mode: 0o700 })
    writeFileSync(sessionFile(this.#folder, sessionId, ''), '', { mode: 0o600 })
  }

  /** @param {string} sessionId */
  has(sessionId) {
    return existsSync(sessionFile(this.#folder, sessionId, ''))
  }

  /** @param {string} sessionId */
  remove(sessionId) {
    removeFile(sessionFile(this.#folder, sessionId, ''))
  }

  clear() {
    try {
      rmSync(join(stateDir, this.#folder), { recursive: true, force: true })
    } catch {
      // Nobody reads the folder of an instance that has no connection file.
    }
  }
}

/** @param {number} pid */
function alive(pid) {
  try {
    return process.kill(pid, 0)
  } catch (error) {
    return /** @type {NodeJS.ErrnoException} */ (error).code !== 'ESRCH'
  }
}

/**
 * @param {string} instance our own
 * @returns {Peer[]}
 */
export function peers(instance) {
  return readFolder('hosts').flatMap(({ path, value }) => {
    if (value.instance === instance || !Number.isInteger(value.port)) return []
    if (alive(value.pid)) return [value]
    // Windows refuses while a dshmcp is reading the file; the next look removes it.
    rm(path, () => {})
    if (value.instance) new Holdings(value.instance).clear()
    return []
  })
}

/**
 * @param {Peer} peer
 * @param {{sessionId: string, asker: string}} question
 * @returns {Promise<boolean>} true also when the peer is too busy to say
 */
function holds(peer, question) {
  return new Promise((resolve) => {
    const headers = { authorization: `Bearer ${peer.token}` }
    const target = { host: '127.0.0.1', port: peer.port, method: 'POST', path: '/holds' }
    const call = request({ ...target, headers, agent: false, timeout: PEER_TIMEOUT_MS }, (response) => {
      let body = ''
      response.on('data', (chunk) => (body += chunk))
      const isPeer = response.headers['dshmcp-instance'] === peer.instance
      response.on('close', () => resolve(isPeer && body === '{"value":true}'))
    })
    call.on('timeout', () => {
      resolve(true)
      call.destroy()
    })
    call.on('error', () => resolve(false))
    call.end(JSON.stringify(question))
  })
}

/**
 * @param {string} instance our own
 * @param {string} sessionId
 */
export async function refuseIfHeldElsewhere(instance, sessionId) {
  for (const peer of peers(instance)) {
    if (!new Holdings(peer.instance).has(sessionId)) continue
    if (await holds(peer, { sessionId, asker: instance })) {
      throw new Refusal('held-elsewhere', `another DSH process (pid ${peer.pid}) holds this session`, peer.instance)
    }
  }
}
