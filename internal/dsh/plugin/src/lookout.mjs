// Tells the log of background work that has ended without an event, so that no request waits for it for ever.
/** @import { Context } from './types.js' */
/** @import { Task } from './task.mjs' */
/** @import { Activity } from './works.mjs' */
import { writeNote } from './notes.mjs'
import { guarded } from './refusal.mjs'
import { senderOf } from './senders.mjs'
import { holdsWorkOpen } from './works.mjs'

const LOOK_MS = 1000
/** How many looks in a row must find nothing at work. */
const LOOKS = 2
/** The same for a subagent that is not loaded, which on a slow disk may still be handing over its result. */
const LOOKS_FOR_HANDOVER = 30

export class Lookout {
  #ctx
  #task
  /** @type {NodeJS.Timeout | undefined} */
  #timer
  #emptyLooks = 0
  /** Whether the reminders are to be checked again at the end of a turn. */
  #checksAgain = false
  #released = false

  /**
   * @param {Context} ctx
   * @param {Task} task
   */
  constructor(ctx, task) {
    this.#ctx = ctx
    this.#task = task
  }

  /** Begins the count again. Called whenever the log's inbox or turn changes. */
  restart() {
    clearInterval(this.#timer)
    this.#emptyLooks = 0
    if (this.#released || this.#task.ledger.turnOpen || this.#awaited().length === 0) return
    this.#timer = setInterval(guarded(this.#ctx, () => this.#look()), LOOK_MS).unref()
  }

  /** DSH does not log that a person has deleted a reminder, or that a repeating one has run out. */
  async checkReminders() {
    const { agent, background, ledger } = this.#task
    const { activities } = ledger.works
    const logged = [...activities.values()].filter(({ kind }) => kind === 'reminder').map(({ id }) => id)
    if (logged.length === 0) return
    const stored = await background.reminders()
    // One that has just been due for the last time keeps its owner until a turn has taken its message.
    const due = [...agent.inbox.nextStep, ...agent.inbox.nextTurn].map((message) => senderOf(message)?.id)
    const over = logged.filter((id) => !stored.includes(id) && activities.has(id))
    const gone = over.filter((id) => !due.includes(id))
    this.#checksAgain = gone.length < over.length
    if (gone.length > 0 && !this.#released) writeNote(agent, { kind: 'stopped', ids: gone })
  }

  turnEnded() {
    if (this.#checksAgain) guarded(this.#ctx, () => this.checkReminders())()
  }

  release() {
    this.#released = true
    clearInterval(this.#timer)
  }

  #awaited() {
    return [...this.#task.ledger.works.activities.values()].filter(holdsWorkOpen)
  }

  #look() {
    const { agent, tree } = this.#task
    const awaited = this.#awaited()
    if (awaited.length === 0) return clearInterval(this.#timer)
    const children = tree.children()
    const atWork = agent.status === 'running'
      || children.some((child) => !tree.isParked(child))
      || awaited.some((activity) => this.#isAtWork(activity))
    this.#emptyLooks = atWork ? 0 : this.#emptyLooks + 1
    const loaded = children.map((child) => child.id)
    const handingOver = awaited.some(({ kind, id }) => kind === 'subagent' && !loaded.includes(id))
    if (this.#emptyLooks >= (handingOver ? LOOKS_FOR_HANDOVER : LOOKS)) writeNote(agent, { kind: 'idle' })
  }

  /** @param {Activity} activity */
  #isAtWork({ kind, id, works }) {
    const { background, ledger, stopper } = this.#task
    if (works.some((work) => stopper.isStopping(work))) return true
    if (kind === 'goal') return background.isGoalArmed()
    if (kind === 'workflow') return background.isJobRunning(id)
    return ledger.works.external.has(id)
  }
}
