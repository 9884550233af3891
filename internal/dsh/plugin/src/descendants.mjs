// Ties each loaded subagent, at any depth, to the task that it works for.
/** @import { Agent, Context, SessionEvent } from './types.js' */
/** @import { Task } from './task.mjs' */
import { writeNote } from './notes.mjs'
import { confineSubagent } from './permissions.mjs'
import { guarded } from './refusal.mjs'
import { Meter } from './spending.mjs'

/**
 * @typedef {object} Descendant
 * @property {Task} task
 * @property {string} branch the id of the task's own subagent that it is, or descends from
 * @property {Meter} meter
 */

export class Descendants {
  #ctx
  #tasks
  /** @type {Map<string, Descendant>} */
  #loaded = new Map()

  /**
   * @param {Context} ctx
   * @param {ReadonlyMap<string, Task>} tasks
   */
  constructor(ctx, tasks) {
    this.#ctx = ctx
    this.#tasks = tasks
  }

  /** @param {Agent} agent any that DSH has made or loaded */
  add(agent) {
    const descendant = this.#trace(agent)
    if (!descendant) return
    const { task, branch } = descendant
    this.#loaded.set(agent.id, descendant)
    task.ledger.works.discover(branch)
    task.ledger.works.branches.set(agent.id, branch)
    task.countSubagent(agent.id, agent.status === 'running')
    confineSubagent(this.#ctx, task, agent)
  }

  /**
   * @param {string} sessionId of a loaded subagent
   * @returns {Task | undefined}
   */
  taskOf(sessionId) {
    return this.#loaded.get(sessionId)?.task
  }

  /** @param {Agent} agent */
  remove(agent) {
    this.#loaded.get(agent.id)?.task.countSubagent(agent.id, false)
    this.#loaded.delete(agent.id)
  }

  /** @param {Agent} agent */
  statusChanged(agent) {
    this.#loaded.get(agent.id)?.task.countSubagent(agent.id, agent.status === 'running')
  }

  /**
   * @param {string} sessionId
   * @param {SessionEvent} event
   */
  observe(sessionId, event) {
    const descendant = this.#loaded.get(sessionId)
    if (!descendant) return
    const { task, branch, meter } = descendant
    // DSH 0.1.0 does not name in any other log a subagent that its caller waits for.
    if (event.type === 'subagent/descriptor' && event.data.mode === 'one-shot') {
      const parent = branch === sessionId ? undefined : branch
      queueMicrotask(guarded(this.#ctx, () => writeNote(task.agent, { kind: 'subagent', ids: [sessionId], parent })))
    }
    if (event.type === 'subagent/catalog' && event.data.mode === 'external') {
      task.ledger.works.external.add(event.data.childId)
      task.ledger.works.branches.set(event.data.childId, branch)
    }
    const tokens = meter.spend(event)
    if (tokens === 0 && event.type !== 'step/start') return
    const payer = task.payerAmong(task.ledger.works.ownersOf(branch))
    if (!payer) return
    if (tokens === 0) task.budgets.beforeModelCall([payer])
    else task.budgets.chargeSubagent(payer, tokens)
  }

  /**
   * Writes out the logs that name a subagent, so that a crash cannot hide what it does next.
   * Before a step DSH writes out only the agent's own.
   * @param {Agent} agent any that is about to take a step
   */
  async flushParents(agent) {
    const descendant = this.#loaded.get(agent.id)
    if (!descendant) return
    const parentIds = new Set([agent.session.header.parentSession, descendant.task.agent.id])
    const sessions = this.#ctx.get('sessions')
    const flushes = [...parentIds].map(async (id) => sessions.flush(sessions.get(id)))
    // A parent that is gone, or whose log cannot be written, is no reason to fail the subagent.
    await Promise.allSettled(flushes)
  }

  /**
   * @param {Agent} agent
   * @returns {Descendant | undefined}
   */
  #trace(agent) {
    /** @type {Agent | undefined} */
    let ancestor = agent
    while (ancestor?.session.header.origin === 'subagent') {
      /** @type {string} */
      const parentId = ancestor.session.header.parentSession ?? ''
      const task = this.#tasks.get(parentId)
      if (task) return { task, branch: ancestor.id, meter: new Meter() }
      ancestor = this.#ctx.get('agents')?.get(parentId)
      if (!ancestor) return this.#traceFromUnloaded(parentId)
    }
    return undefined
  }

  /**
   * @param {string} parentId of a subagent that has ended before its own subagent
   * @returns {Descendant | undefined}
   */
  #traceFromUnloaded(parentId) {
    for (const task of this.#tasks.values()) {
      const branch = task.ledger.works.branches.get(parentId)
      if (branch) return { task, branch, meter: new Meter() }
    }
    return undefined
  }
}
