// Finds and ends one task's subagents. A branch is one of the task's own subagents, with all that descend from it.
/** @import { Agent, Context } from './types.js' */
/** @import { Works } from './works.mjs' */
import { setTimeout } from 'node:timers/promises'
import { mute } from './muting.mjs'
import { guarded, service } from './refusal.mjs'

const LOOK_MS = 25

export class Subagents {
  #ctx
  #agent
  #works
  /** Subagents of other programs that have been told to stop, until DSH says that they have. @type {Set<string>} */
  #endingElsewhere = new Set()

  /**
   * @param {Context} ctx
   * @param {Agent} agent the task's own
   * @param {Works} works
   */
  constructor(ctx, agent, works) {
    this.#ctx = ctx
    this.#agent = agent
    this.#works = works
  }

  /**
   * @param {Agent} parent
   * @returns {Agent[]} its subagents that are loaded
   */
  children(parent = this.#agent) {
    return this.#allLoaded().filter(({ session }) => session.header.parentSession === parent.id)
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

  /** @returns {string[]} the branches that have a loaded member */
  loadedBranches() {
    return [...new Set(this.#allLoaded().flatMap((agent) => this.#branchOf(agent) ?? []))]
  }

  /** @returns {string[]} the branches whose first subagent has ended before the others */
  orphanedBranches() {
    const children = this.children().map((child) => child.id)
    return this.loadedBranches().filter((branch) => !children.includes(branch))
  }

  /** @param {string} branch */
  isAtWork(branch) {
    return this.#endingElsewhere.has(branch) || this.#membersOf([branch]).some(({ status }) => status === 'running')
  }

  /**
   * Ends branches with all that they have started. `isAtWork` tells afterwards whether it did.
   * @param {string[]} branches
   * @param {AbortSignal} patienceEnded
   */
  async stop(branches, patienceEnded) {
    if (branches.length === 0) return
    const subagents = this.#ctx.get('subagents')
    const drain = subagents?.drainChildren ?? subagents?.drainContinuableChildren
    if (drain) await drain.call(subagents, this.#agent, branches)
    else await this.#windDown(branches, patienceEnded)
  }

  /**
   * DSH 0.2.2 cannot be told to unload a subagent. But it does unload one that is idle with nothing
   * in its inbox, and ends its jobs. So each member is cancelled, and kept from being woken by another's end.
   * @param {string[]} branches
   * @param {AbortSignal} patienceEnded
   */
  async #windDown(branches, patienceEnded) {
    const noteEnd = guarded(this.#ctx, (/** @type {{id: string}} */ { id }) => this.#endingElsewhere.delete(id))
    const undoings = [this.#ctx.on('subagent/end', noteEnd)]
    const remains = () => this.#membersOf(branches).length > 0 || branches.some((id) => this.#endingElsewhere.has(id))
    try {
      this.#interruptExternal(branches)
      while (remains() && !patienceEnded.aborted) {
        for (const member of this.#membersOf(branches)) {
          undoings.push(mute(member, () => true))
          guarded(this.#ctx, () => member.cancel({ kind: 'parent' }, { keepInbox: false }))()
        }
        await setTimeout(LOOK_MS)
      }
      // A subagent's last message follows its unloading, and must come while the task is still muted.
      await setTimeout(LOOK_MS)
    } finally {
      for (const undo of undoings) undo()
    }
  }

  /** @param {string[]} branches */
  #interruptExternal(branches) {
    for (const id of this.#works.external) {
      if (!branches.includes(this.#works.branches.get(id) ?? '')) continue
      // Only of the task's own does the log say that they are still running.
      if (branches.includes(id)) this.#endingElsewhere.add(id)
      const authority = { kind: 'ancestor', agent: this.#agent }
      guarded(this.#ctx, () => service(this.#ctx, 'subagents').interrupt(id, authority))()
    }
  }

  /** @param {string[]} branches */
  #membersOf(branches) {
    return this.#allLoaded().filter((agent) => branches.includes(this.#branchOf(agent) ?? ''))
  }

  /** @param {Agent} subagent */
  #branchOf({ id, session }) {
    return session.header.parentSession === this.#agent.id ? id : this.#works.branches.get(id)
  }

  /** @returns {Agent[]} every loaded subagent, of any session */
  #allLoaded() {
    /** @type {Agent[]} */
    const agents = this.#ctx.get('agents')?.list() ?? []
    return agents.filter(({ session }) => session.header.origin === 'subagent')
  }
}
