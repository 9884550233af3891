// The calls into DSH's jobs, goals and reminders. A DSH may lack any of these services.
/** @import { Agent, Context } from './types.js' */
import { service } from './refusal.mjs'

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

  /** @param {string} id */
  isJobRunning(id) {
    /** @type {{id: string, status: string}[]} */
    const jobs = this.#ctx.get('jobs')?.list(this.#jobOwner) ?? []
    return jobs.some((job) => job.id === id && (job.status === 'running' || job.status === 'stopping'))
  }

  /** @param {string} id */
  async stopJob(id) {
    const jobs = service(this.#ctx, 'jobs')
    if (!this.isJobRunning(id)) return
    // The end of a job that is waited for does not wake its agent.
    const ended = jobs.wait(id, JOB_EXIT_MS, this.#jobOwner)
    jobs.kill(id, this.#jobOwner, 'stopped by dshmcp')
    await ended
  }

  isGoalArmed() {
    const goal = this.#ctx.get('goals')?.get(this.#agent)
    return goal?.phase === 'active' && goal.activation === 'armed'
  }

  async disarmGoal() {
    service(this.#ctx, 'goals').disarm(this.#agent)
  }

  /** Shows the goal as paused. Only when the agent is idle, since DSH cancels any turn that is open. */
  pauseGoal() {
    const goals = this.#ctx.get('goals')
    const goal = goals?.get(this.#agent)
    if (goal?.phase !== 'active' || goal.activation === 'armed' || this.#agent.status !== 'idle') return
    goals.pause(this.#agent, { id: goal.id, revision: goal.revision })
  }

  /** @returns {Promise<string[]>} those that may yet be due. From DSH 0.2.2 other sessions' are among them */
  async reminders() {
    const schedule = this.#ctx.get('schedule')
    if (!schedule) return []
    /** @type {{id: string, status?: string}[]} */
    const records = await (schedule.delete ? schedule.list({ sessionId: this.#agent.id }) : schedule.catalog())
    return records.filter(({ status }) => status !== 'ended').map(({ id }) => id)
  }

  /** @param {string} id */
  async stopReminder(id) {
    const schedule = service(this.#ctx, 'schedule')
    if (schedule.delete) await schedule.delete({ sessionId: this.#agent.id, id })
    else await schedule.edit({ id, action: 'delete' })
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
