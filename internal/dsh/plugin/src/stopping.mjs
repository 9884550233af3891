// Stops work with all that it has started. DSH's own cancel ends only the turn, and the end of
// each subagent or job then wakes the agent again.
/** @import { Agent, Context, Message } from './types.js' */
/** @import { Task } from './task.mjs' */
/** @import { Activity, Work } from './works.mjs' */
import { setImmediate, setTimeout } from 'node:timers/promises'
import { mute } from './muting.mjs'
import { tellAgent, writeNote } from './notes.mjs'
import { guarded } from './refusal.mjs'
import { GOAL, senderOf } from './senders.mjs'

/** How long each part of a stop is waited for. A subagent that still runs then has not been stopped. */
const PATIENCE_MS = 10_000

const STOPPED = 'The coordinator stopped the earlier work. Its subagents, workflows, background jobs and reminders '
  + 'have ended and will send nothing more, and its goal is no longer running.'

/** @typedef {'deadline' | 'maxTokens' | 'plan-budget' | 'going-in-circles'} Budget */

/**
 * Node's fetch stamps a stack on the reason that aborts it, and DSH 0.1.0 then fails to log turn/end,
 * so the cause is frozen.
 * @type {(agent: Agent, ...how: Parameters<Agent['cancel']>) => void}
 */
export const cancelTurn = (agent, cause, options) => agent.cancel(Object.freeze(cause), options)

export class Stopper {
  #ctx
  #task
  /** The works that are being stopped, each with the end of its stop. @type {Map<Work, Promise<void> | undefined>} */
  #underWay = new Map()
  /** What a stop could not end, by id. A later cancel tries again. @type {Map<string, Activity>} */
  #survivors = new Map()

  /**
   * @param {Context} ctx
   * @param {Task} task
   */
  constructor(ctx, task) {
    this.#ctx = ctx
    this.#task = task
  }

  /** All that a stop can end: what the log lists, and what goes on without the log saying so. */
  get stoppable() {
    const { ledger, tree } = this.#task
    const orphans = this.#asActivities(tree.orphanedBranches())
    return uniqueById([...ledger.works.activities.values(), ...this.#survivors.values(), ...orphans])
  }

  /** @param {Work} work */
  isStopping(work) {
    return this.#underWay.has(work)
  }

  /**
   * The open turn ends at once if it is one of these works'. The queue goes on.
   * @param {Work[]} works
   * @param {Budget} [budget] the cause, unless that is a cancel
   * @returns {Promise<void>} once all has stopped and the log says so
   */
  async stop(works, budget) {
    const fresh = works.filter((work) => !this.isStopping(work))
    if (fresh.length > 0) {
      // Listed before the stop begins, because what it does at once already asks.
      for (const work of fresh) this.#underWay.set(work, undefined)
      const done = this.#stop(fresh, budget).finally(() => {
        for (const work of fresh) this.#underWay.delete(work)
      })
      for (const work of fresh) this.#underWay.set(work, done)
    }
    await Promise.all(works.map((work) => this.#underWay.get(work)))
  }

  /**
   * @param {Work[]} works
   * @param {Budget} [budget]
   */
  async #stop(works, budget) {
    if (!this.#reachesBeyondTurn(works)) {
      const turnEnded = this.#endTurn(works, budget)
      this.#task.wakeQueue()
      await turnEnded
      // A call that was under way may still have started something.
      if (!this.#reachesBeyondTurn(works)) return
    }
    await this.#stopAll(works, budget)
  }

  /**
   * @param {Work[]} works
   * @param {Budget} [budget]
   */
  async #stopAll(works, budget) {
    const { agent, background, ledger } = this.#task
    const prompts = works.flatMap((work) => work.prompts)
    const isTheirs = (/** @type {Message} */ message) => {
      const sender = senderOf(message)
      return sender !== undefined && this.#belongsTo(works, ledger.works.ownersOf(sender.id))
    }
    /** @type {Map<string, Activity>} */
    const tried = new Map()
    const survived = (/** @type {string} */ id) => this.#survivors.has(id)

    writeNote(agent, { kind: 'stopping', reason: budget, prompts })
    const unmute = mute(agent, isTheirs)
    try {
      const turnEnded = this.#endTurn(works, budget)
      await Promise.all([this.#endActivities(works, tried), turnEnded])
      await this.#endActivities(works, tried)
      for (const message of [...agent.inbox.nextStep, ...agent.inbox.nextTurn].filter(isTheirs)) {
        agent.inbox.remove(message.id)
      }
      if (tried.has(GOAL)) guarded(this.#ctx, () => background.pauseGoal())()
    } finally {
      unmute()
      const ids = [...tried.keys()].filter((id) => !survived(id))
      const unstopped = [...tried.keys()].filter(survived)
      writeNote(agent, { kind: 'stopped', reason: budget, prompts, ids, ...(unstopped.length > 0 && { unstopped }) })
    }
    // Otherwise the agent would go on waiting for them. In an open turn the message would cost a model call.
    const allEnded = tried.size > 0 && ![...tried.keys()].some(survived)
    if (allEnded && !ledger.turnOpen) tellAgent(agent, STOPPED)
    this.#task.wakeQueue()
    await this.#ctx.get('sessions')?.flush(agent.session)
  }

  /**
   * @param {Work[]} works
   * @param {Budget} [budget] logged in turn/end, where any reader finds it
   */
  async #endTurn(works, budget) {
    const task = this.#task
    if (!task.ledger.works.payers.some((work) => works.includes(work))) return
    const ended = task.turnEnd()
    /** @type {Parameters<Agent['cancel']>[0]} */
    const cause = budget ? { kind: 'hook', reason: `dshmcp:${budget}` } : { kind: 'user' }
    cancelTurn(task.agent, cause, { keepInbox: true })
    await patiently(ended)
    await setImmediate() // the agent is idle only a moment after its turn's end
  }

  /**
   * Workflows go before subagents, since a workflow would replace a subagent that it lost.
   * @param {Work[]} works
   * @param {Map<string, Activity>} tried gains what it tries to end, and what is already in it is left alone
   */
  async #endActivities(works, tried) {
    const { background, tree } = this.#task
    // The log holds no work open for a workflow's agents, or for a subagent that a person has woken.
    const loaded = this.#asActivities(tree.loadedBranches()).filter((one) => this.#belongsTo(works, one.works))
    const activities = uniqueById([...this.#activitiesOf(works), ...loaded]).filter(({ id }) => !tried.has(id))
    const ofKind = (/** @type {string} */ kind) => activities.filter((one) => one.kind === kind)
    for (const activity of activities) {
      tried.set(activity.id, activity)
      this.#survivors.delete(activity.id)
    }

    const branches = ofKind('subagent')
    const stops = [
      ...ofKind('goal').map((goal) => this.#attempt(goal, background.disarmGoal())),
      ...[...ofKind('workflow'), ...ofKind('job')].map((job) => this.#attempt(job, background.stopJob(job.id))),
      tree.stop(branches.map(({ id }) => id), AbortSignal.timeout(PATIENCE_MS)),
      ...ofKind('reminder').map((reminder) => this.#attempt(reminder, background.stopReminder(reminder.id))),
    ]
    // One that fails must not keep the others going.
    for (const stop of stops) guarded(this.#ctx, () => stop)()
    await patiently(Promise.allSettled(stops))
    for (const branch of branches) if (tree.isAtWork(branch.id)) this.#survivors.set(branch.id, branch)
  }

  /**
   * @param {Activity} activity
   * @param {Promise<void>} stop
   */
  async #attempt(activity, stop) {
    try {
      await stop
    } catch (error) {
      this.#survivors.set(activity.id, activity)
      throw error
    }
  }

  /**
   * @param {string[]} branches
   * @returns {Activity[]}
   */
  #asActivities(branches) {
    return branches.map((id) => ({ id, kind: 'subagent', works: this.#task.ledger.works.ownersOf(id) }))
  }

  /**
   * Whether ending the open turn would not be enough, or would end another's work.
   * @param {Work[]} works
   */
  #reachesBeyondTurn(works) {
    const { ledger } = this.#task
    const { open, payers } = ledger.works
    // DSH 0.2 runs each command as a job, which ends with its call.
    const endsWithCall = (/** @type {Activity} */ job) => job.kind === 'job' && ledger.openCalls.has(job.callId ?? '')
    const isOpenBesideTurn = (/** @type {Work} */ work) => open.includes(work) && !payers.includes(work)
    return !this.#activitiesOf(works).every(endsWithCall) || works.some(isOpenBesideTurn)
  }

  /** @param {Work[]} works */
  #activitiesOf(works) {
    return this.stoppable.filter((activity) => this.#belongsTo(works, activity.works))
  }

  /**
   * What several works share belongs to the first of them that is a request.
   * @param {Work[]} works
   * @param {Work[]} owners
   */
  #belongsTo(works, owners) {
    const owner = this.#task.payerAmong(owners)
    return owner !== undefined && works.includes(owner)
  }
}

/** @param {Activity[]} activities of which the first with each id is kept */
function uniqueById(activities) {
  return activities.filter(({ id }, at) => activities.findIndex((other) => other.id === id) === at)
}

/** @param {Promise<unknown>} promise */
function patiently(promise) {
  return Promise.race([promise, setTimeout(PATIENCE_MS, undefined, { ref: false })])
}
