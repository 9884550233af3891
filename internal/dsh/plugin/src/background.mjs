// The calls into DSH's subagents, jobs, goals and reminders. A DSH may lack any of these services.
/** @import { Agent, Context } from './types.js' */

/** How long a job that has been killed is waited for. DSH gives a command 3 s before it uses force. */
const JOB_EXIT_MS = 5000

/** One agent's background work, as DSH has it now. */
export class Background {
  #ctx
  #agent

  /**
   * @param {Context} ctx
   * @param {Agent} agent
   */
  constructor(ctx, agent) {
    this.#ctx = ctx
    this.#agent = agent
  }

  /**
   * @param {Agent} parent
   * @returns {Agent[]} its subagents that are loaded
   */
  children(parent = this.#agent) {
    /** @type {Agent[]} */
    const agents = this.#ctx.get('agents')?.list() ?? []
    const subagents = agents.filter(({ session }) => session.header.origin === 'subagent')
    return subagents.filter(({ session }) => session.header.parentSession === parent.id)
  }

  /**
   * A subagent that was interrupted with messages unread stays loaded, and does nothing until it is sent another.
   * @param {Agent} child
   * @returns {boolean}
   */
  isParked(child) {
    if (child.status === 'running') return false
    const children = this.children(child)
    if (children.length > 0) return children.every((grandchild) => this.isParked(grandchild))
    return child.inbox.nextTurn.length + child.inbox.nextStep.length > 0
  }

  /**
   * Ends subagents with all that they have started.
   * @param {string[]} ids
   */
  async stopSubagents(ids) {
    const subagents = this.#ctx.get('subagents')
    if (!subagents || ids.length === 0) return
    if (subagents.drainChildren) await subagents.drainChildren(this.#agent, ids)
    else await subagents.drainContinuableChildren(this.#agent, ids)
  }

  /** @param {string} id */
  isJobRunning(id) {
    /** @type {{id: string, status: string}[]} */
    const jobs = this.#ctx.get('jobs')?.list(this.#jobOwner) ?? []
    return jobs.some((job) => job.id === id && (job.status === 'running' || job.status === 'stopping'))
  }

  /** @param {string} id */
  async stopJob(id) {
    if (!this.isJobRunning(id)) return
    const jobs = this.#ctx.get('jobs')
    // The end of a job that is waited for does not wake its agent.
    const ended = jobs.wait(id, JOB_EXIT_MS, this.#jobOwner)
    jobs.kill(id, this.#jobOwner, 'stopped by dshmcp')
    await ended
  }

  isGoalArmed() {
    const goal = this.#ctx.get('goals')?.get(this.#agent)
    return goal?.phase === 'active' && goal.activation === 'armed'
  }

  disarmGoal() {
    this.#ctx.get('goals')?.disarm(this.#agent)
  }

  /** Shows the goal as paused. Only when the agent is idle, since DSH cancels any turn that is open. */
  pauseGoal() {
    const goals = this.#ctx.get('goals')
    const goal = goals?.get(this.#agent)
    if (goal?.phase !== 'active' || goal.activation === 'armed' || this.#agent.status !== 'idle') return
    goals.pause(this.#agent, { id: goal.id, revision: goal.revision })
  }

  /** @returns {Promise<string[]>} */
  async reminders() {
    /** @type {{id: string}[]} */
    const records = (await this.#ctx.get('schedule')?.list({ sessionId: this.#agent.id })) ?? []
    return records.map((record) => record.id)
  }

  /** @param {string} id */
  async stopReminder(id) {
    await this.#ctx.get('schedule')?.delete({ sessionId: this.#agent.id, id })
  }

  get #jobOwner() {
    return jobOwner(this.#ctx, this.#agent)
  }
}

/**
 * Before 0.2 the registry of jobs, which then has onJobDone, takes the agent and not its id.
 * @param {Context} ctx
 * @param {Agent} agent
 */
export function jobOwner(ctx, agent) {
  return ctx.get('jobs')?.onJobDone ? agent : agent.id
}
