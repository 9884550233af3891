// Keeps an agent from its tools while dshmcp is still recording the files that its request began with.
/** @import { Agent, Context } from './types.js' */
/** @import { Work } from './works.mjs' */
import { statSync } from 'node:fs'
import { join } from 'node:path'
import { setTimeout as pause } from 'node:timers/promises'
import { readJson, stateDir } from './state.mjs'

const LOOK_AGAIN_MS = 50
/** A snapshot has failed by then, even if another process has come by the id of the one that took it. */
const LONGEST_SNAPSHOT_MS = 120_000

/**
 * @param {Context} ctx
 * @param {(agent: Agent) => {work: Work} | undefined} requestOf the request that an agent is working for
 * @returns {() => void} undoes it
 */
export function awaitSnapshots(ctx, requestOf) {
  return ctx.on('tools/execute', async (/** @type {any} */ exec, /** @type {() => Promise<unknown>} */ next) => {
    const requestIds = (exec.agent && requestOf(exec.agent)?.work.prompts) ?? []
    while (requestIds.some(isBeingRecorded) && !exec.signal?.aborted) await pause(LOOK_AGAIN_MS, undefined, { ref: false })
    return next()
  })
}

/** @param {string} requestId */
function isBeingRecorded(requestId) {
  const file = join(stateDir, 'checkouts', 'capturing', requestId)
  try {
    const since = statSync(file, { throwIfNoEntry: false })?.mtimeMs ?? 0
    // Signal 0 only asks, and throws if the process has gone.
    return Date.now() - since < LONGEST_SNAPSHOT_MS && process.kill(readJson(file).PID, 0)
  } catch {
    return false
  }
}
