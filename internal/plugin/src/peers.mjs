// Other DSH processes on this home. Loading a session in two would corrupt its log.
import { rm } from 'node:fs'
import { request } from 'node:http'
import { Refusal } from './refusal.mjs'
import { readFolder } from './state.mjs'

const PEER_TIMEOUT_MS = 10_000

/** @typedef {{instance: string, pid: number, port: number, token: string}} Peer */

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
    const call = request({ host: '127.0.0.1', port: peer.port, method: 'POST', path: '/holds', headers, agent: false, timeout: PEER_TIMEOUT_MS }, (response) => {
      let body = ''
      response.on('data', (chunk) => (body += chunk))
      response.on('close', () => resolve(response.headers['dshmcp-instance'] === peer.instance && body === '{"value":true}'))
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
    if (await holds(peer, { sessionId, asker: instance })) {
      throw new Refusal('held-elsewhere', `another DSH process (pid ${peer.pid}) holds this session`, peer.instance)
    }
  }
}
