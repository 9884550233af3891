// The bridge's loopback listener: POST /<method> with JSON, and POST /watch for a stream of liveness.
/** @import { IncomingMessage, ServerResponse } from 'node:http' */
/** @import { Context, Methods } from './types.js' */
/** @import { Tasks } from './tasks.mjs' */
import { createHash, randomBytes, timingSafeEqual } from 'node:crypto'
import { once } from 'node:events'
import { createServer } from 'node:http'
import { join } from 'node:path'
import { Keys } from './keys.mjs'
import { Refusal, guarded, messageOf } from './refusal.mjs'
import { pluginHash, removeFile, stateDir, writeJson } from './state.mjs'

const PROTOCOL = 2
const MAX_BODY_BYTES = 96 * 1024 * 1024
/** A watcher that has fallen this far behind is dropped; it reconnects and asks afresh. */
const MAX_BACKLOG_BYTES = 8 * 1024 * 1024
const HEARTBEAT_MS = 5000
/** They change nothing, and another DSH process has no key. */
const KEYLESS = ['hello', 'holds']
const KEY_REQUIRED = 428

/** @param {string} text */
const digest = (text) => createHash('sha256').update(text).digest()

/**
 * @param {Tasks} tasks
 * @param {Methods} offered
 * @param {() => void} ready called once peers can find this process
 * @returns {() => void} closes the listener, which would otherwise keep DSH from exiting
 */
export function listen(tasks, offered, ready) {
  const { ctx, instance } = tasks
  const token = randomBytes(32).toString('base64url')
  const credential = digest(`Bearer ${token}`)
  const keys = new Keys(instance)
  const connectionFile = join(stateDir, 'hosts', `${instance}.json`)
  const identity = {
    protocol: PROTOCOL,
    instance,
    pid: process.pid,
    plugin: pluginHash,
    adapter: tasks.adapter.name,
    startedAt: Date.now(),
  }
  /** @type {Methods} */
  const methods = { ...offered, hello: () => ({ ...identity, webPort: ctx.get('webServer')?.port }) }

  /**
   * @param {IncomingMessage} request
   * @param {ServerResponse} response
   */
  async function serve(request, response) {
    const { origin, host, authorization = '' } = request.headers
    const turnAway = (/** @type {number} */ status) => response.writeHead(status, { connection: 'close' }).end()
    if (origin !== undefined || !host?.startsWith('127.0.0.1:')) return turnAway(403)
    if (!timingSafeEqual(digest(authorization), credential)) return turnAway(401)
    response.setHeader('dshmcp-instance', instance)
    const name = request.url?.slice(1) ?? ''
    if (!KEYLESS.includes(name) && !keys.admits(request.headers['dshmcp-key'])) {
      // Read to its end, or the caller would take the early answer for a broken connection.
      await once(request.resume(), 'end')
      const message = "this call needs a key that is registered in dshmcp's state folder; restart the client"
      return response.writeHead(KEY_REQUIRED).end(JSON.stringify({ error: { code: 'key-unknown', message } }))
    }
    if (name === 'watch') return watch(response)
    const abandoned = new AbortController()
    response.on('close', () => response.writableEnded || abandoned.abort())
    try {
      const method = Object.hasOwn(methods, name) && methods[name]
      if (!method) {
        throw new Refusal('unknown-method', `the loaded plugin has no ${name} method; run dshmcp setup to upgrade it`)
      }
      response.end(JSON.stringify({ value: await method(await readBody(request), abandoned.signal) }))
    } catch (error) {
      // Only a Refusal promises that nothing happened.
      const refusal = error instanceof Refusal ? error : { code: 'internal', holder: undefined }
      response.end(JSON.stringify({ error: { code: refusal.code, message: messageOf(error), holder: refusal.holder } }))
    }
  }

  /** @param {ServerResponse} response */
  function watch(response) {
    const send = (/** @type {object} */ live) => {
      if (response.writableLength > MAX_BACKLOG_BYTES) response.destroy()
      else response.write(`${JSON.stringify(live)}\n`)
    }
    const heartbeat = setInterval(send, HEARTBEAT_MS, {}).unref()
    tasks.listeners.add(send)
    response.on('close', () => {
      clearInterval(heartbeat)
      tasks.listeners.delete(send)
    })
    send({})
  }

  const server = createServer({ keepAliveTimeout: 60_000, noDelay: true }, guarded(ctx, serve))
  server.on('error', guarded(ctx, (error) => Promise.reject(error)))
  server.on('connection', (socket) => socket.unref())
  server.unref()
  const announce = guarded(ctx, () => {
    const address = /** @type {import('node:net').AddressInfo | null} */ (server.address())
    if (!address) return
    writeJson(connectionFile, { ...identity, port: address.port, token })
    ready()
  })
  const open = guarded(ctx, () => server.listen({ host: '127.0.0.1', port: 0, backlog: 4096 }, announce))
  const stopAwaitingBoot = afterBoot(ctx, open)

  return () => {
    stopAwaitingBoot()
    server.close(() => {})
    server.closeAllConnections()
    removeFile(connectionFile)
  }
}

/**
 * DSH 0.2 can run sessions before its boot fails, as on a port that is taken. A prompt sent then would die with it.
 * @param {Context} ctx
 * @param {() => void} action runs at once in a DSH that has booted, or that does not say when it has
 * @returns {() => void} calls it off
 */
function afterBoot(ctx, action) {
  const boot = ctx.get('appReady')
  if (boot) return boot.onReady(action)
  action()
  return () => {}
}

/** @param {IncomingMessage} request */
async function readBody(request) {
  /** @type {Buffer[]} */
  const chunks = []
  let size = 0
  for await (const chunk of request) {
    size += chunk.length
    if (size > MAX_BODY_BYTES) throw new Refusal('too-large', `the call is over ${MAX_BODY_BYTES} bytes`)
    chunks.push(chunk)
  }
  return JSON.parse(Buffer.concat(chunks).toString() || '{}')
}
