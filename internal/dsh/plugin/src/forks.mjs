/** @import { Adapter, Agent, Message } from './types.js' */
import { isPrompt } from './ledger.mjs'

/**
 * From 0.1.5 a fork starts with what its parent had queued at the cut, and would run it a second time.
 * That holds for a person's fork and for a forked subagent too.
 * @param {Adapter} adapter
 * @param {Agent} agent
 */
export function dropInheritedPrompts(adapter, agent) {
  const queued = [...agent.inbox.nextStep, ...agent.inbox.nextTurn].filter(isPrompt)
  if (queued.length === 0) return
  const splices = adapter.events(agent.session).filter((event) => event.type === 'agent/inbox/spliced')
  const own = new Set(splices.flatMap((event) => event.data.inserted).map((/** @type {Message} */ { id }) => id))
  for (const { id } of queued) {
    if (!own.has(id)) agent.inbox.remove(id)
  }
}
