// What a plan's task has that an ordinary one has not, and the bridge's methods for the supervisor.
/** @import { Agent, Methods, PlanTask, Session, SessionEvent } from './types.js' */
/** @import { Task } from './task.mjs' */
/** @import { Tasks } from './tasks.mjs' */
import { refuseIfHeldElsewhere } from './peers.mjs'
import { PlanBudgets } from './plan-budget.mjs'
import { runningChecks } from './plan-checks.mjs'
import { registerGiveUp } from './plan-give-up.mjs'
import { Submissions, registerResultTool } from './plan-results.mjs'
import { Slots } from './plan-slots.mjs'
import { rideOutFaults } from './plan-throttle.mjs'
import { Unloader } from './plan-unloading.mjs'
import { guarded, service } from './refusal.mjs'
import { serialized } from './serial.mjs'
import { readJson, sessionFile } from './state.mjs'

/** A tool's description is paid for in every model request, so one that cannot be used is not offered. */
const DENIED_TOOLS = [
  // A reminder would wake a task after its worktree has gone.
  'schedule_create', 'schedule_update', 'schedule_edit', 'schedule_list', 'schedule_delete',
  // These take the sandbox to another checkout, where the plan would not find the task's work.
  'enter_worktree', 'exit_worktree',
]

/** A reviewer only reads one diff, and nobody would answer its questions. */
const SPARED_REVIEWERS = [
  'workflow', 'ralph', 'subagent', 'subagent_fork', 'list_subagent_models', 'list_agents', 'send_message',
  'interrupt_agent', 'create_goal', 'update_goal', 'get_goal', 'exit_plan_mode', 'ask_user_question', 'present',
]

/** @typedef {{agent: Agent, signal?: AbortSignal}} Step */

export class PlanTasks {
  #tasks
  #budgets
  #submissions = new Submissions()
  #unloader = new Unloader()
  #slots = new Slots((task) => this.#usesSlot(task), () => this.#countDelegated())
  /** What undoes each loaded agent's outfit. @type {Map<Agent, (() => void)[]>} */
  #outfits = new Map()

  /** @param {Tasks} tasks which has been started, so that it hears of an agent before this does */
  constructor(tasks) {
    this.#tasks = tasks
    this.#budgets = new PlanBudgets(tasks)
  }

  /** @returns {() => void} undoes it */
  start() {
    const { ctx } = this.#tasks
    const outfit = guarded(ctx, (/** @type {{agent: Agent}} */ { agent }) => this.#outfit(agent))
    const undoings = [
      ctx.on('agent/created', outfit),
      ctx.on('agent/disposed', guarded(ctx, (/** @type {{agent: Agent}} */ { agent }) => {
        this.#outfits.delete(agent)
        this.#budgets.forgetIdle()
      })),
      ctx.on('session/event', guarded(ctx, (/** @type {Session} */ session, /** @type {SessionEvent} */ event) => {
        this.#budgets.observe(session, event)
      })),
      ctx.on('agent/status', guarded(ctx, (/** @type {{agent: Agent}} */ { agent }) => {
        // DSH parks a caller's request behind a turn that failed, and the plan would wait for it for ever.
        const task = this.#tasks.loaded.get(agent.id)
        if (task?.record.planTask) queueMicrotask(guarded(ctx, () => task.resumeStranded()))
      })),
      ctx.on('agent/pre-step', async (/** @type {Step} */ { agent, signal }, /** @type {() => unknown} */ next) => {
        const task = this.#tasks.loaded.get(agent.id)
        if (task?.record.planTask) await this.#slots.take(task, signal)
        const planId = this.of(agent.id)?.setting?.planId
        if (planId) await this.#budgets.shares.awaitSome(planId, signal)
        return next()
      }),
      rideOutFaults(ctx, (sessionId) => this.of(sessionId) !== undefined),
      this.#unloader.start(ctx),
    ]
    for (const agent of service(ctx, 'agents').list()) outfit({ agent })
    return () => {
      this.#slots.limit = Infinity
      this.#budgets.shares.replace({})
      for (const undo of [...undoings, ...[...this.#outfits.values()].flat()]) guarded(ctx, undo)()
      this.#outfits.clear()
    }
  }

  /**
   * Makes a new session a plan's task, before its first prompt.
   * @param {string} sessionId
   * @param {PlanTask} planTask
   */
  enlist(sessionId, planTask) {
    return this.#tasks.withTask(sessionId, (task) => {
      task.update({ planTask, ...(planTask.neverAsks && { approvalMode: 'deny' }) })
      this.#outfit(task.agent)
    })
  }

  /** @returns {Methods} */
  methods() {
    return {
      countDelegated: ({ maxRunning }) => {
        this.#slots.limit = maxRunning || this.#slots.limit
        this.#slots.review()
        return { count: this.#countDelegated() }
      },
      shareBudgets: ({ shares }) => this.#budgets.shares.replace(shares ?? {}),
      runningChecks: ({ planId }) => runningChecks(planId),
      nextSubmission: async (params, signal) => {
        await this.#refuseUnlessHere(params.sessionId)
        return this.#submissions.next(params, signal)
      },
      submitted: ({ sessionId }) => readJson(sessionFile('tasks', sessionId))?.submitted ?? {},
      gaveUp: ({ sessionId, requestId }) => {
        const gaveUp = readJson(sessionFile('tasks', sessionId))?.gaveUp
        return { reason: gaveUp?.requestIds?.includes(requestId) ? gaveUp.reason : '' }
      },
      retire: ({ sessionId, archive }) => serialized(sessionId, () => this.#retire(sessionId, archive)),
    }
  }

  /** @param {string} sessionId */
  async #refuseUnlessHere(sessionId) {
    if (!this.#tasks.loaded.has(sessionId)) await refuseIfHeldElsewhere(this.#tasks.instance, sessionId)
  }

  /** @param {string} sessionId of a task, or of a subagent at any depth */
  of(sessionId) {
    return this.#tasks.taskOf(sessionId)?.record.planTask
  }

  /** @param {Agent} agent */
  #outfit(agent) {
    if (this.#outfits.has(agent) || !this.of(agent.id)) return
    /** @type {(() => void)[]} */
    const undoings = []
    this.#outfits.set(agent, undoings)
    const task = this.#tasks.loaded.get(agent.id)
    const schema = task?.record.planTask?.outputSchema
    const reviews = this.of(agent.id)?.reviews
    if (task && !reviews) undoings.push(registerGiveUp(task))
    if (task && schema) undoings.push(registerResultTool(task, schema, this.#submissions))
    const tools = agent.ctx.get('tools')
    // Before 0.2.3 DSH refuses a name that it does not offer. From then on it takes any, and lists none.
    /** @type {{name: string}[] | undefined} */
    const offered = tools.schemas?.(agent)
    const deny = DENIED_TOOLS.filter((name) => offered?.some((tool) => tool.name === name) ?? true)
    if (deny.length > 0) undoings.push(tools.restrict({ deny }))
    for (const name of reviews ? SPARED_REVIEWERS : []) {
      try {
        undoings.push(tools.restrict({ deny: [name] }))
      } catch {
        // This DSH lacks the tool, or gives it to each agent in a way that cannot be restricted.
      }
    }
  }

  /** Counts the tasks of no plan that are at work. They take up slots too. */
  #countDelegated() {
    const delegated = [...this.#tasks.loaded.values()].filter((task) => !task.record.planTask)
    return delegated.filter((task) => this.#usesSlot(task)).length
  }

  /** @param {Task} task */
  #usesSlot(task) {
    return task.waits.size === 0 && this.#tasks.loaded.get(task.agent.id) === task && this.#isAtWork(task.agent.id)
  }

  /** @param {string} sessionId */
  #isAtWork(sessionId) {
    const live = /** @type {{running?: boolean, subagents?: number}} */ (this.#tasks.live(sessionId))
    return Boolean(live.running || live.subagents)
  }

  /**
   * Puts away a task that is final. One that a person has set going again is left alone.
   * @param {string} sessionId
   * @param {boolean} archive
   */
  async #retire(sessionId, archive) {
    await this.#refuseUnlessHere(sessionId)
    const task = this.#tasks.loaded.get(sessionId)
    if (task && this.#isAtWork(sessionId)) return { idle: false }
    const registry = this.#tasks.ctx.get('workspaceRegistry')
    if (archive && registry?.unarchiveSession) await registry.archiveSession(sessionId)
    if (task) {
      await this.#tasks.settle(task)
      await this.#unloader.unload(task.agent)
    }
    return { idle: true }
  }
}
