// The bridge's task methods. Each reply about a task carries its state as `live`.
/** @import { ApprovalMode, Answer, Methods, Prompt, Selection, Terms } from './types.js' */
/** @import { Task } from './task.mjs' */
/** @import { Tasks } from './tasks.mjs' */
import { contains, grantRefusal } from './grants.mjs'
import { promptIds } from './ledger.mjs'
import { refuseIfHeldElsewhere } from './peers.mjs'
import { Refusal, service } from './refusal.mjs'
import { serialized } from './serial.mjs'
import { answer, decide } from './waits.mjs'

/**
 * @param {Tasks} tasks
 * @returns {Methods}
 */
export function taskMethods(tasks) {
  const { ctx, adapter } = tasks
  /** The session made for each request id, so that a repeated call makes no second one. @type {Map<string, object>} */
  const created = new Map()
  /** The last attempt at sending each request that has been declared not sent. @type {Map<string, number>} */
  const fences = new Map()

  /**
   * @template {{sessionId: string}} P
   * @param {(task: Task, params: P) => unknown} work
   * @returns {(params: P) => Promise<object>}
   */
  const onTask = (work) => (params) =>
    tasks.withTask(params.sessionId, async (task) => ({ .../** @type {object} */ (await work(task, params)), live: tasks.live(params.sessionId) }))

  /** @param {string} [agentPreset] */
  async function checkPreset(agentPreset) {
    if (!agentPreset) return undefined
    /** @type {string[]} */
    const ids = (await service(ctx, 'agentPresets').list()).map((/** @type {{id: string}} */ preset) => preset.id)
    const match = ids.find((id) => id === agentPreset) ?? ids.find((id) => id.toLowerCase() === agentPreset.toLowerCase())
    if (!match) throw new Refusal('unknown-preset', `agentPreset ${JSON.stringify(agentPreset)} does not exist; use one of ${ids.join(', ')}`)
    return match
  }

  /**
   * @param {Task} task
   * @param {Selection} selection
   */
  async function pick(task, selection) {
    const picked = await tasks.models.pick(task.agent.id, selection)
    task.pickApplied = true
    task.update({ unusedPick: picked.selected })
    return picked
  }

  /** @param {Task} task */
  function neighbours(task) {
    const mine = task.agent.session.header.cwd ?? ''
    return [...tasks.loaded.values()].filter(({ agent }) => {
      const theirs = agent.session.header.cwd ?? ''
      return agent !== task.agent && agent.status === 'running' && (contains(mine, theirs) || contains(theirs, mine))
    }).length
  }

  const settle = onTask((task) => tasks.settle(task))

  return {
    holds: (/** @type {{sessionId: string, asker: string}} */ { sessionId, asker }) => tasks.holds(sessionId, asker),

    catalog: () => adapter.catalog(),

    create: (/** @type {{requestId: string, workspace: string, workspaceTitle?: string, agentPreset?: string}} */ params) =>
      serialized(`create ${params.requestId}`, async () => {
        const key = `${params.requestId} ${params.workspace} ${params.agentPreset}`
        if (!created.has(key)) {
          const agentPreset = await checkPreset(params.agentPreset)
          const workspace = await service(ctx, 'workspaceRegistry').create(params.workspace, params.workspaceTitle)
          // DSH chooses the id: given one, it lists every stored session or returns another.
          created.set(key, await adapter.create({ workspaceId: workspace.id, ...(agentPreset && { agentPreset }) }))
        }
        return created.get(key)
      }),

    async attach(/** @type {{sessionId: string, load?: boolean}} */ params) {
      if (params.load) return settle(params)
      if (!tasks.loaded.has(params.sessionId)) await refuseIfHeldElsewhere(tasks.instance, params.sessionId)
      return { live: tasks.live(params.sessionId) }
    },

    prompt: onTask(async (task, /** @type {Prompt & {attempt: number, terms: Terms, reports: boolean, title?: string, model?: Selection}} */ params) => {
      const { sessionId, requestId, mode, content } = params
      let defaultChanged = false
      if (!task.ledger.seen.has(requestId)) {
        if (params.attempt <= (fences.get(requestId) ?? 0)) throw new Refusal('fenced', 'the prompt arrived too late and was dropped')
        if (params.model) ({ defaultChanged } = await pick(task, params.model))
        else await tasks.restorePick(task)
        // A titled session saves DSH a model call.
        if (params.title) await adapter.rename({ sessionId, title: params.title })
        task.expect(requestId, params.terms, params.reports)
        await adapter.prompt({ sessionId, requestId, mode, content })
      }
      const sharing = neighbours(task)
      await tasks.flush(task.agent)
      return { defaultChanged, sharing }
    }),

    // Settles for good whether a prompt whose sender went quiet was received.
    fence: onTask(async (task, /** @type {{sessionId: string, requestId: string, attempt: number}} */ { requestId, attempt }) => {
      const received = task.ledger.seen.has(requestId)
      if (received) await tasks.flush(task.agent)
      else fences.set(requestId, Math.max(attempt, fences.get(requestId) ?? 0))
      return { received }
    }),

    selectModel: onTask((task, /** @type {{sessionId: string, model: Selection}} */ { model }) => pick(task, model)),

    cancel: onTask(async (task, /** @type {{sessionId: string, clearQueue?: boolean, requestId?: string}} */ { clearQueue, requestId }) => {
      const withdrawn = task.queue.filter((message) => clearQueue || (requestId && message.source.rpcId === requestId))
      for (const message of withdrawn) task.agent.inbox.remove(message.id)
      if (!requestId || task.ledger.claimed.includes(requestId)) task.cancel({ kind: 'user' })
      const queued = promptIds(task.queue)
      await tasks.flush(task.agent)
      return { withdrawn: withdrawn.length, queued }
    }),

    answer: onTask((task, /** @type {{sessionId: string, answers: Answer[], byPerson?: boolean}} */ { answers, byPerson = false }) => ({
      delivered: answer(task, answers, byPerson),
    })),

    approval: onTask((task, /** @type {{sessionId: string, mode?: ApprovalMode, approvalId?: string, allow?: boolean}} */ { mode, approvalId, allow = false }) => {
      const refusal = mode === 'auto-approve' && grantRefusal(task.agent)
      if (refusal) throw refusal
      if (approvalId) decide(task, approvalId, allow)
      if (mode) task.update({ approvalMode: mode })
    }),
  }
}
