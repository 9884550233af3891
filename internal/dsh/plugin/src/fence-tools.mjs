// DSH's file tools run inside DSH, and its search starts ripgrep with no sandbox. This holds both to the fence.
/** @import { Context, Policy, Use } from './types.js' */
/** @import { Fence } from './fence.mjs' */
import { AsyncLocalStorage } from 'node:async_hooks'
import { existsSync, realpathSync } from 'node:fs'
import { basename, dirname, join, resolve } from 'node:path'
import { fenceAround } from './fence.mjs'
import { contains } from './grants.mjs'
import { wrapMethod } from './patching.mjs'
import { runnerOf } from './sandbox-runners.mjs'

/**
 * @typedef {object} Call a tool call of a fenced agent
 * @property {Use} use
 * @property {boolean} isOpen what the call has started may outlive it, and is then no part of it
 * @property {string[]} [searchPrefix] the sandbox's words, to go before ripgrep's
 */

/** @type {AsyncLocalStorage<Call | undefined>} */
const calls = new AsyncLocalStorage()

const READERS = ['readText', 'streamText', 'readBytes', 'readByteRange', 'listDir']
const SEARCHES = ['grep', 'glob']
/** These read every conversation of the home. */
const SESSION_TOOLS = /^session_(search|event|trace|query|read|list)/

/**
 * @param {Context} ctx
 * @param {(policy: Policy | undefined) => Use | undefined} useOf
 * @returns {() => void} undoes it
 */
export function watchToolCalls(ctx, useOf) {
  return ctx.on('tools/execute', async (/** @type {any} */ exec, /** @type {() => Promise<unknown>} */ next) => {
    const policy = exec.agent && ctx.get('sandboxPolicy')?.resolve({ session: exec.agent.session })
    const use = policy?.mode === 'danger-full-access' ? undefined : useOf(policy)
    if (!use?.isFenced) return calls.getStore() ? calls.run(undefined, next) : next()
    if (SESSION_TOOLS.test(exec.name)) throw new Error('a delegated task cannot read other conversations')
    /** @type {Call} */
    const call = { use, isOpen: true }
    if (SEARCHES.includes(exec.name)) call.searchPrefix = await searchPrefix(ctx, policy, use, exec.arguments?.path)
    try {
      return await calls.run(call, next)
    } finally {
      call.isOpen = false
    }
  })
}

/**
 * Where no sandbox can hide anything, a search that could reach something hidden is refused.
 * @param {Context} ctx
 * @param {Policy} policy
 * @param {Use} use
 * @param {unknown} path where the search starts
 * @returns {Promise<string[] | undefined>}
 */
async function searchPrefix(ctx, policy, use, path) {
  const confine = async () => ctx.get('sandbox').confine(['/ripgrep'], { ...policy, mode: 'read-only', isSearch: true })
  const argv = (await confine().catch(() => undefined))?.argv ?? []
  if (runnerOf(argv).abilities.hides) return argv.slice(0, -1)
  const start = realPath(resolve(use.root, typeof path === 'string' ? path : '.'))
  const reached = [...fenceAround(use.root).hidden, '/proc'].find((hidden) => contains(start, hidden))
  refuseUnlessReadable(use, reached ?? start)
  return undefined
}

/**
 * @param {object} subprocess DSH's service
 * @returns {(() => void) | undefined} undoes it
 */
export function fenceSearches(subprocess) {
  return wrapMethod(subprocess, 'spawn', (spawn) => function (spec, ...rest) {
    const call = calls.getStore()
    const prefix = call?.isOpen && call.searchPrefix
    return spawn.call(this, prefix ? { ...spec, argv: [...prefix, ...spec.argv] } : spec, ...rest)
  })
}

/**
 * @param {object} fs DSH's service
 * @returns {(() => void) | undefined} undoes it
 */
export function fenceFiles(fs) {
  const reading = READERS.map((name) => wrapMethod(fs, name, (read) => function (target, ...rest) {
    const call = calls.getStore()
    if (!call?.isOpen) return read.call(this, target, ...rest)
    // Asked again afterwards, since a command in the background can swap a folder for a link meanwhile.
    const vet = () => refuseUnlessReadable(call.use, realPath(target.targetKey))
    vet()
    const result = read.call(this, target, ...rest)
    return result instanceof Promise ? result.then((content) => (vet(), content)) : result
  }))
  const writing = ['writeText', 'editText'].map((name) => wrapMethod(fs, name, (write) => async function (target, ...rest) {
    const call = calls.getStore()
    const isApproved = rest.at(-1)?.mode === 'danger-full-access'
    if (call?.isOpen && !isApproved) refuseUnlessWritable(call.use, realPath(target.targetKey))
    return write.call(this, target, ...rest)
  }))
  return reading[0] && (() => [...reading, ...writing].forEach((undo) => undo?.()))
}

/**
 * @param {string} path which need not exist
 * @returns {string}
 */
function realPath(path) {
  if (existsSync(path)) return realpathSync.native(path)
  return path === dirname(path) ? path : join(realPath(dirname(path)), basename(path))
}

/**
 * A worktree may lie in the state folder, and so may what it was given.
 * @param {Use} use
 * @param {string} path
 */
function isOwn({ worktree, privateDir }, path) {
  return worktree !== undefined && (contains(worktree.Worktree.path, path) || contains(privateDir, path))
}

/**
 * @param {Use} use
 * @param {string} path a real one
 * @param {Fence} [fence]
 */
export function refuseUnlessReadable(use, path, fence = fenceAround(use.root)) {
  // DSH's environment, with its API key, is a file in /proc.
  const around = [...fence.hidden, '/proc'].filter((hidden) => contains(hidden, path))
  if (around.some((hidden) => !isOwn(use, path) || isOwn(use, hidden))) {
    throw new Error(`${path} is out of a delegated task's reach`)
  }
}

/**
 * @param {Use} use
 * @param {string} path a real one
 */
export function refuseUnlessWritable(use, path) {
  const fence = fenceAround(use.root, { protectedFiles: use.setting?.frozen })
  refuseUnlessReadable(use, path, fence)
  const around = fence.frozen.filter((frozen) => contains(frozen, path))
  if (around.some((frozen) => !isOwn(use, path) || isOwn(use, frozen))) {
    throw new Error(`${path} is read-only for this task`)
  }
}
