// Tells the agents that work for dshmcp's callers from those of a person's own conversations.
/** @import { Agent, Setting } from './types.js' */
/** @import { Task } from './task.mjs' */
/** @import { Tasks } from './tasks.mjs' */
/** @import { Work } from './works.mjs' */

/**
 * @param {Tasks} tasks
 * @param {string} sessionId of a task, or of a subagent at any depth
 * @returns {{task: Task, branch?: string} | undefined} `branch` is the task's own subagent that it descends from
 */
export function lineOf(tasks, sessionId) {
  const agents = tasks.ctx.get('agents')
  let id = sessionId
  let branch
  for (let header = agents?.get(id)?.session.header; header?.origin === 'subagent' && header.parentSession; ) {
    branch = id
    id = header.parentSession
    header = agents.get(id)?.session.header
  }
  const task = tasks.loaded.get(id)
  return task && { task, branch }
}

/**
 * A session that dshmcp made is delegated for good. A person's own is so only while it has a request's work.
 * @param {Tasks} tasks
 * @param {string} sessionId
 * @returns {{setting?: Setting} | undefined}
 */
export function delegationOf(tasks, sessionId) {
  const task = lineOf(tasks, sessionId)?.task
  if (!task) return undefined
  const { made, planTask } = task.record
  const hasRequest = () => task.ledger.works.alive.some((work) => task.isRequest(work))
  return made || planTask || hasRequest() ? { setting: planTask?.setting } : undefined
}

/**
 * @param {Tasks} tasks
 * @param {Agent} agent
 * @returns {{task: Task, work: Work} | undefined}
 */
export function requestOf(tasks, agent) {
  const line = lineOf(tasks, agent.id)
  if (!line) return undefined
  const { task, branch } = line
  const work = task.payerAmong(branch ? task.ledger.works.ownersOf(branch) : task.ledger.works.payers)
  return work && task.isRequest(work) ? { task, work } : undefined
}
