// Gives a session each prompt exactly once. A failure before DSH has queued the prompt is a Refusal,
// and one after it never is.
/** @import { Agent, Prompt, Selection, Terms } from './types.js' */
/** @import { SessionMaker } from './creating.mjs' */
/** @import { Task } from './task.mjs' */
/** @import { Tasks } from './tasks.mjs' */
import { existsSync } from 'node:fs'
import { noteReach } from './consent.mjs'
import { dropInheritedPrompts } from './forks.mjs'
import { contains } from './grants.mjs'
import { confine, sandboxModeOf } from './permissions.mjs'
import { Refusal, messageOf, refusing } from './refusal.mjs'

/** For each task. A fence matters only while its sender is stalled, so the oldest goes first. */
export const MAX_FENCES = 256

/** @typedef {{requestId: string, attempt: number}} Attempt */
/** @typedef {{terms: Terms, reports: boolean, title?: string, model?: Selection, timeZone?: string}} Extras */
/** @typedef {Prompt & Attempt & Extras} Sending */

export class Sender {
  #tasks
  #maker

  /**
   * @param {Tasks} tasks
   * @param {SessionMaker} maker
   */
  constructor(tasks, maker) {
    this.#tasks = tasks
    this.#maker = maker
  }

  /**
   * Returns once the prompt is in the session's log. A repeat only waits for that.
   * @param {Task} task
   * @param {Sending} sending
   */
  async send(task, sending) {
    /** @type {{defaultChanged: boolean, notes?: string[]}} */
    let effects = { defaultChanged: false }
    if (!task.ledger.seen.has(sending.requestId)) {
      effects = await refusing('not-sent', () => this.#prepare(task, sending))
      await refusing('not-sent', () => this.#handOver(task, sending))
    }
    const sharing = this.#countNeighbours(task)
    try {
      await this.#tasks.flush(task.agent)
    } catch (error) {
      throw new Error(`DSH took the prompt, but could not write it down: ${messageOf(error)}`, { cause: error })
    }
    this.#maker.forget(task.agent.id)
    const { ctx } = this.#tasks
    const directory = ctx.get('workingDirectory')?.get(task.agent.session)
    return { ...effects, sharing, directory, sandbox: sandboxModeOf(ctx, task.agent) }
  }

  /**
   * Settles for good whether a prompt whose sender went quiet was received.
   * @param {Task} task
   * @param {Attempt} attempt
   */
  async fence(task, { requestId, attempt }) {
    if (task.ledger.seen.has(requestId)) {
      // It may have run, so it was received even if its log has been deleted since.
      await flushUnlessDeleted(this.#tasks, task.agent)
      this.#maker.forget(task.agent.id)
      return { received: true }
    }
    const fence = { requestId, attempt: Math.max(attempt, fencedAttempt(task, requestId)) }
    const others = (task.record.fences ?? []).filter((other) => other.requestId !== requestId)
    task.update({ fences: [...others, fence].slice(-MAX_FENCES) })
    return { received: false }
  }

  /**
   * @param {Task} task
   * @param {Sending} sending
   */
  async #prepare(task, { sessionId, requestId, attempt, model, title, terms, reports }) {
    const tasks = this.#tasks
    if (attempt <= fencedAttempt(task, requestId)) {
      throw new Refusal('fenced', 'the prompt arrived too late and was dropped')
    }
    // DSH accepts a prompt that it cannot log, and then neither runs it nor says so.
    if (!this.#maker.isNew(sessionId)) await flushToDisk(tasks, task.agent)
    dropInheritedPrompts(tasks.adapter, task.agent)
    if (terms.permissions) confine(tasks.ctx, task, terms.permissions)
    const picked = model ? await tasks.pick(task.agent, model) : await tasks.restorePick(task)
    // A titled session saves DSH a model call.
    if (title) await tasks.adapter.rename({ sessionId, title })
    const notes = await this.#unarchive(sessionId)
    noteReach(task.agent)
    if (this.#maker.isNew(sessionId)) task.update({ made: true })
    task.expect(requestId, terms, reports)
    return { defaultChanged: picked?.defaultChanged ?? false, notes }
  }

  /**
   * DSH can fail after it has queued a prompt, so the session's events say whether it has it, and the error does not.
   * @param {Task} task
   * @param {Sending} sending
   */
  async #handOver(task, { sessionId, requestId, mode, content, timeZone }) {
    try {
      await this.#tasks.adapter.prompt({ sessionId, requestId, mode, content, clientTimeZone: usableZone(timeZone) })
    } catch (error) {
      if (!task.ledger.seen.has(requestId)) throw error
    }
  }

  /**
   * DSH 0.2 accepts a prompt for an archived session, and ends it as blocked.
   * @param {string} sessionId
   * @returns {Promise<string[] | undefined>} notes for the receipt
   */
  async #unarchive(sessionId) {
    const registry = this.#tasks.ctx.get('workspaceRegistry')
    if (!registry?.archivedSessionIds?.includes(sessionId)) return undefined
    if (!registry.unarchiveSession) return ["the task is archived, so DSH's GUI hides it; this DSH cannot unarchive"]
    await registry.unarchiveSession(sessionId)
    return this.#maker.isNew(sessionId) ? undefined : ['the task was archived in DSH, and is now unarchived']
  }

  /**
   * How many other tasks are running in this one's directory, or above or below it.
   * @param {Task} task
   */
  #countNeighbours(task) {
    const mine = task.agent.session.header.cwd ?? ''
    return [...this.#tasks.loaded.values()].filter(({ agent }) => {
      const theirs = agent.session.header.cwd ?? ''
      return agent !== task.agent && agent.status === 'running' && (contains(mine, theirs) || contains(theirs, mine))
    }).length
  }
}

/**
 * @param {Task} task
 * @param {string} requestId
 */
function fencedAttempt(task, requestId) {
  return task.record.fences?.find((fence) => fence.requestId === requestId)?.attempt ?? 0
}

/**
 * @param {Tasks} tasks
 * @param {Agent} agent
 * @returns {boolean} whether a session that has been flushed has no file
 */
function isDeleted(tasks, agent) {
  const log = tasks.logOf(agent)
  return log?.kind === 'jsonl' && agent.session.seq > 0 && !existsSync(log.path ?? '')
}

/**
 * Flushes a session that may have been deleted under DSH, which keeps it loaded and can log nothing more.
 * @param {Tasks} tasks
 * @param {Agent} agent
 */
export async function flushUnlessDeleted(tasks, agent) {
  try {
    await tasks.flush(agent)
  } catch (error) {
    const isMissingFile = /** @type {{code?: string}} */ (error).code === 'ENOENT'
    if (!isMissingFile || !isDeleted(tasks, agent)) throw error
  }
}

/**
 * Flushes a session, and refuses one that has been deleted.
 * @param {Tasks} tasks
 * @param {Agent} agent
 */
async function flushToDisk(tasks, agent) {
  await flushUnlessDeleted(tasks, agent)
  if (isDeleted(tasks, agent)) {
    const problem = "the session's log was deleted, so DSH cannot go on with it"
    throw new Refusal('session-not-found', `${problem}; start a new task`)
  }
}

/**
 * Without a time zone DSH tells its agent to ask the user about dates, and it refuses a prompt with a bad one.
 * dshmcp and DSH run on one system, so DSH's own zone serves when the sender names none.
 * @param {string} [named]
 * @returns {string | undefined}
 */
export function usableZone(named) {
  return canonicalZone(named || undefined) ?? canonicalZone(undefined)
}

/**
 * @param {string | undefined} name undefined for the system's own
 * @returns {string | undefined} only UTC or an area and place, as DSH demands
 */
function canonicalZone(name) {
  try {
    const { timeZone } = new Intl.DateTimeFormat('en-US', { timeZone: name }).resolvedOptions()
    return timeZone === 'UTC' || (timeZone?.includes('/') && timeZone !== 'Etc/Unknown') ? timeZone : undefined
  } catch {
    return undefined
  }
}
