// What the plugin's unit tests share: the plugin installed in a throw-away state folder, and stand-ins for DSH.
import { cpSync, mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { pathToFileURL } from 'node:url'

const root = mkdtempSync(join(tmpdir(), 'dshmcp-plugin-'))
process.on('exit', () => rmSync(root, { recursive: true, force: true }))

export const stateDir = join(root, 'state')
export const workspace = join(root, 'workspace')
mkdirSync(workspace)

// The plugin finds its state folder by where it lies.
const installed = join(stateDir, 'plugin', 'test')
cpSync(new URL('../src', import.meta.url), installed, { recursive: true })

/**
 * @param {string} name a module of the plugin
 * @returns {Promise<any>}
 */
export function load(name) {
  return import(pathToFileURL(join(installed, name)).href)
}

/** @param {string} toml */
export function configure(toml) {
  writeFileSync(join(stateDir, 'config.toml'), toml)
}

/**
 * @param {Record<string, any>} services
 * @returns {any} a context, with `emit` to play DSH's side of `on`
 */
export function context(services = {}) {
  /** @type {Set<{event: string, listener: (...args: any[]) => unknown}>} */
  const listeners = new Set()
  return {
    get: (/** @type {string} */ name) => services[name],
    on(/** @type {string} */ event, /** @type {() => unknown} */ listener) {
      const entry = { event, listener }
      listeners.add(entry)
      return () => listeners.delete(entry)
    },
    emit(/** @type {string} */ event, /** @type {unknown[]} */ ...args) {
      for (const entry of listeners) if (entry.event === event) entry.listener(...args)
    },
  }
}

/**
 * @param {string} id
 * @returns {any} a message as DSH queues a prompt
 */
export function prompt(id) {
  return { id: `message-${id}`, content: [], source: { kind: 'user', rpcId: id } }
}

const { Ledger } = await load('ledger.mjs')

/**
 * @param {Record<string, any>} services
 * @returns {any} as much of a task as waits and sends use, with `log` to append an event
 */
export function fakeTask(services = {}) {
  /** @type {any[]} */
  const events = []
  const header = { cwd: workspace }
  const session = { id: 'session', header, ownEvents: () => events, get seq() { return events.length } }
  const inbox = { nextStep: [], nextTurn: [] }
  const task = {
    agent: { id: session.id, status: 'idle', session, inbox, ctx: context(services) },
    ledger: new Ledger(),
    waits: new Map(),
    record: { approvalMode: 'gui', requests: {} },
    turnTerms: { holdMs: 60_000 },
    changed() {},
    expect() {},
    update: (/** @type {object} */ changes) => Object.assign(task.record, changes),
    log(/** @type {string} */ type, /** @type {object} */ data = {}) {
      events.push({ type, seq: events.length, data })
      task.ledger.apply(events.at(-1))
    },
  }
  return task
}
