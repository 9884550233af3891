// The give_up tool. Without one, an agent that cannot do its task either says so in words, which read as done, or cheats.
/** @import { Task } from './task.mjs' */

const MAX_REASON = 4000

/**
 * @param {Task} task
 * @returns {() => void} removes the tool
 */
export function registerGiveUp(task) {
  const { agent } = task
  /** @typedef {{agent?: {id: string}, concludeTurn?: () => void}} Execution */
  return agent.ctx.get('tools').register({
    name: 'give_up',
    description: 'End this task as failed, when it or its checks cannot honestly be met. Your changes are not merged.',
    parameters: {
      type: 'object',
      properties: { reason: { type: 'string', description: 'What stands in the way.' } },
      required: ['reason'],
    },
    output: {
      schema: { type: 'object', properties: {}, additionalProperties: false },
      render: () => [{ type: 'text', text: 'The task has ended.' }],
    },
    async execute(/** @type {{reason?: unknown} | undefined} */ args, /** @type {Execution} */ exec) {
      if (exec.agent?.id !== agent.id) throw new Error("only the task's own agent can give it up")
      // A call with no reason still means that the task is not done.
      const reason = String(args?.reason ?? '').trim() || 'it gave no reason'
      const requestIds = task.ledger.works.inTurn.flatMap((work) => work.prompts)
      task.update({ gaveUp: { reason: reason.slice(0, MAX_REASON), requestIds } })
      exec.concludeTurn?.()
      return {}
    },
  })
}
