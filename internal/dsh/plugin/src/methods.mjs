// The bridge's task methods. Each reply about a task carries its state as `live`.
/** @import { ApprovalMode, Methods, Permissions, Selection } from './types.js' */
/** @import { GivenAnswers } from './answers.mjs' */
/** @import { Creation } from './creating.mjs' */
/** @import { PlanTasks } from './plan-tasks.mjs' */
/** @import { Attempt, Sending } from './sending.mjs' */
/** @import { Task } from './task.mjs' */
/** @import { Tasks } from './tasks.mjs' */
import { answer, decide } from './answers.mjs'
import { SessionMaker } from './creating.mjs'
import { cancelOpenTurn } from './direct-sessions.mjs'
import { grantRefusal } from './grants.mjs'
import { promptIds } from './ledger.mjs'
import { refuseIfHeldElsewhere } from './peers.mjs'
import { presetFor } from './permissions.mjs'
import { refuseIfLacking } from './reliance.mjs'
import { Sender, flushUnlessDeleted } from './sending.mjs'

/** @typedef {{sessionId: string}} Named */
/** @typedef {Named & {mode?: ApprovalMode, approvalId?: string, allow?: boolean}} Approval */

/**
 * @param {Tasks} tasks
 * @param {PlanTasks} [planTasks]
 * @returns {Methods}
 */
export function taskMethods(tasks, planTasks) {
  const { ctx, adapter } = tasks
  const maker = new SessionMaker(ctx, adapter)
  const sender = new Sender(tasks, maker)

  /**
   * @template {Named} P
   * @param {(task: Task, params: P) => unknown} work
   * @returns {(params: P) => Promise<object>}
   */
  const onTask = (work) => (params) =>
    tasks.withTask(params.sessionId, async (task) => {
      const result = /** @type {object} */ (await work(task, params))
      return { ...result, live: tasks.live(params.sessionId) }
    })

  const settle = onTask((task) => tasks.settle(task))

  const cancel = onTask(async (task, /** @type {Named & {clearQueue?: boolean, requestId?: string}} */ params) => {
    const { clearQueue, requestId } = params
    const withdrawn = task.queue.filter((message) => clearQueue || (requestId && message.source.rpcId === requestId))
    for (const message of withdrawn) task.agent.inbox.remove(message.id)
    const queued = promptIds(task.queue)
    await task.cancel(requestId)
    await flushUnlessDeleted(tasks, task.agent)
    return { withdrawn: withdrawn.length, queued, ...task.leftovers }
  })

  return {
    holds: (/** @type {Named & {asker: string}} */ { sessionId, asker }) => tasks.holds(sessionId, asker),

    catalog: () => adapter.catalog(),

    async create(/** @type {Creation} */ creation, senderLeft) {
      refuseIfLacking(ctx, { isInPlan: Boolean(creation.planTask) })
      const created = await maker.create(creation, senderLeft)
      if (creation.planTask) await planTasks?.enlist(created.sessionId, creation.planTask)
      return created
    },

    async attach(/** @type {Named & {load?: boolean}} */ params) {
      if (params.load) return settle(params)
      if (!tasks.loaded.has(params.sessionId)) await refuseIfHeldElsewhere(tasks.instance, params.sessionId)
      return { live: tasks.live(params.sessionId) }
    },

    // What the session's next request would run with. A person's change shows here before it does in the log.
    async choices(/** @type {Named} */ { sessionId }) {
      const { session } = await tasks.agent(sessionId)
      const task = tasks.loaded.get(sessionId)
      if (task) await tasks.restorePick(task)
      const switched = adapter.events(session).findLast((event) => event.type === 'agent-preset/selected')
      const { agentPreset } = switched?.data ?? session.header
      return { model: await adapter.currentModel(sessionId), agentPreset }
    },

    // Asked before a task is made. A plugin that is too old to confine one refuses the method.
    checkPermissions: (/** @type {{permissions: Permissions}} */ { permissions }) => ({
      preset: presetFor(ctx, permissions),
    }),

    prompt: onTask((task, /** @type {Sending} */ sending) => sender.send(task, sending)),

    fence: onTask((task, /** @type {Named & Attempt} */ attempt) => sender.fence(task, attempt)),

    selectModel: onTask((task, /** @type {Named & {model: Selection}} */ { model }) => tasks.pick(task.agent, model)),

    cancel: (/** @type {Named & {turnOnly?: boolean}} */ params) =>
      params.turnOnly ? cancelOpenTurn(tasks, params.sessionId) : cancel(params),

    answer: onTask(async (task, /** @type {Named & GivenAnswers} */ given) => {
      const { delivered, late } = answer(task, given)
      // A late answer is a message in the session's queue, which must outlast a crash as a prompt does.
      if (late) await tasks.flush(task.agent)
      return { delivered }
    }),

    approval: onTask((task, /** @type {Approval} */ { mode, approvalId, allow = false }) => {
      const refusal = mode === 'auto-approve' && grantRefusal(task.agent)
      if (refusal) throw refusal
      if (approvalId) decide(task, approvalId, allow)
      if (mode) task.update({ approvalMode: mode })
    }),
  }
}
