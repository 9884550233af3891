/** @import { Agent, Context, Message, SessionEvent, TaskRecord, Terms, Wait } from './types.js' */
/** @import { Work } from './works.mjs' */
import { Background } from './background.mjs'
import { Budgets } from './budgets.mjs'
import { Ledger, callIdOf, isPrompt, promptIds } from './ledger.mjs'
import { Lookout } from './lookout.mjs'
import { guarded } from './refusal.mjs'
import { registerReportTool } from './reports.mjs'
import { GOAL, senderOf } from './senders.mjs'
import { removeFile, sessionFile, writeJson } from './state.mjs'
import { Stopper, cancelTurn } from './stopping.mjs'
import { Subagents } from './subagents.mjs'
import { inheritedWaits } from './waits.mjs'

/** How long a subagent that has stopped may take to hand its result to the parent. */
const HANDOVER_MS = 2000

/** One of our sessions while it is loaded in this process. */
export class Task {
  ledger = new Ledger()
  /** @type {Map<string, Wait>} */
  waits = new Map()
  /** Descendants that are running (true) or handing over their result (false). @type {Map<string, boolean>} */
  subagents = new Map()
  /** Whether this process has been told of `record.unusedPick`. */
  pickApplied = false

  #ctx
  /** @type {(() => void) | undefined} */
  #unregisterTool
  /** Whether this has written the mark that makes a restarted DSH load the task. */
  #marked = false
  /** @type {(() => void)[]} */
  #awaitingTurnEnd = []

  /**
   * @param {Context} ctx
   * @param {Agent} agent
   * @param {readonly SessionEvent[]} events
   * @param {TaskRecord} record
   * @param {() => void} changed announces that the task's liveness is different
   */
  constructor(ctx, agent, events, record, changed) {
    this.#ctx = ctx
    this.agent = agent
    this.record = record
    this.changed = changed
    this.background = new Background(ctx, agent)
    this.tree = new Subagents(ctx, agent, this.ledger.works)
    this.stopper = new Stopper(ctx, this)
    this.budgets = new Budgets(ctx, this)
    this.lookout = new Lookout(ctx, this)
    for (const event of events) this.ledger.apply(event)
    for (const wait of inheritedWaits(this)) this.waits.set(wait.id, wait)
    this.#honourRecord()
    this.lookout.restart()
    guarded(ctx, () => this.lookout.checkReminders())()
  }

  /** The queued prompts, in the order they will run. */
  get queue() {
    return [...this.agent.inbox.nextStep, ...this.agent.inbox.nextTurn].filter(isPrompt)
  }

  /** @returns {Terms | undefined} undefined when a person had a part in starting the open turn's work */
  get turnTerms() {
    const terms = this.ledger.works.inTurn[0]?.starters.map((id) => this.record.requests[id]) ?? []
    return terms.includes(/** @type {any} */ (undefined)) ? undefined : terms.at(-1)
  }

  /** How many jobs and reminders of requests are alive. */
  get leftovers() {
    const ours = this.stopper.stoppable.filter(({ works }) => works.some((work) => this.isRequest(work)))
    return {
      jobsRunning: ours.filter(({ kind, id }) => kind === 'job' && this.background.isJobRunning(id)).length,
      reminders: ours.filter(({ kind }) => kind === 'reminder').length,
    }
  }

  /** @param {Work} work */
  isRequest(work) {
    return work.prompts.some((id) => this.record.requests[id])
  }

  /**
   * What several works share is paid for by the first of them that is a request.
   * @param {Work[]} works
   */
  payerAmong(works) {
    return works.find((work) => this.isRequest(work)) ?? works[0]
  }

  /** @param {Partial<TaskRecord>} changes stored before they take effect */
  update(changes) {
    const record = { ...this.record, ...changes }
    writeJson(sessionFile('tasks', this.agent.id), record)
    this.record = record
    this.#honourRecord()
    this.changed()
  }

  /**
   * Stores a request's terms and marks the task for recovery, before its prompt is sent.
   * @param {string} requestId
   * @param {Terms} terms
   * @param {boolean} reports
   */
  expect(requestId, terms, reports) {
    const { alive, newest } = this.ledger.works
    const needed = new Set([...promptIds(this.queue), ...[...alive, newest].flatMap((work) => work?.prompts ?? [])])
    const kept = Object.entries(this.record.requests).filter(([id]) => needed.has(id))
    const requests = { ...Object.fromEntries(kept), [requestId]: terms }
    this.update({ reports: this.record.reports || reports, requests })
    this.#mark()
  }

  /** @param {SessionEvent} event */
  observe(event) {
    const before = this.ledger.seq
    this.ledger.apply(event)
    switch (event.type) {
      case 'turn/end':
        this.waits.clear()
        for (const resolve of this.#awaitingTurnEnd.splice(0)) resolve()
        this.lookout.turnEnded()
        break
      case 'approval/decided':
        this.#dropWaits((wait) => wait.id === event.data.id)
        break
      case 'tool/result':
      case 'tool/code-dispatch':
      case 'tool/ptc-dispatch':
        this.#dropWaits((wait) => wait.callId === callIdOf(event.data))
        // A timed question's result may leave it open.
        if (this.record.timedQuestions) this.changed()
        break
      case 'step/start':
        // The step logs the newest pick, ours or a person's, and DSH remembers it from then on.
        if (this.record.unusedPick && this.pickApplied) this.update({ unusedPick: undefined })
        this.#beforeModelCall()
        break
    }
    if (this.ledger.seq !== before) {
      // DSH changes its inbox only after it has logged the change.
      queueMicrotask(guarded(this.#ctx, () => this.budgets.arm()))
      this.lookout.restart()
      this.#forgetStoppedSubagents()
    }
  }

  /**
   * @param {string} id
   * @param {boolean} running
   */
  countSubagent(id, running) {
    if (!running && !this.subagents.get(id)) return
    this.subagents.set(id, running)
    if (!running) setTimeout(guarded(this.#ctx, () => this.#forgetStoppedSubagents()), HANDOVER_MS).unref()
    this.changed()
  }

  /**
   * Stops one request's work, or else the open turn and all unfinished requests. If there
   * are none, it stops the jobs and reminders that ended requests have left. The queue goes on.
   * @param {string} [requestId]
   */
  async cancel(requestId) {
    const { open, payers } = this.ledger.works
    const alive = [...new Set([...this.ledger.works.alive, ...this.stopper.stoppable.flatMap(({ works }) => works)])]
    if (requestId) return this.stopper.stop(alive.filter((work) => work.prompts.includes(requestId)))
    const unfinished = open.filter((work) => this.isRequest(work) || payers.includes(work))
    const works = unfinished.length > 0 ? unfinished : alive.filter((work) => this.isRequest(work))
    if (payers.length === 0) cancelTurn(this.agent, { kind: 'user' }, { keepInbox: true }) // it may be nobody's yet
    if (works.length === 0) this.wakeQueue()
    await this.stopper.stop(works)
  }

  /** @returns {Promise<void>} at the end of the open turn */
  turnEnd() {
    return new Promise((resolve) => this.#awaitingTurnEnd.push(resolve))
  }

  /**
   * DSH parks its queue behind a turn that was cut short. Taking the last message
   * out and putting it back is its public way to wake it; order and ids hold.
   */
  wakeQueue() {
    const { inbox } = this.agent
    const last = [...inbox.nextStep, ...inbox.nextTurn].findLast((message) => this.#deservesTurn(message))
    if (!last) return
    const steering = inbox.nextStep.includes(last)
    inbox.remove(last.id)
    if (steering) this.agent.steer(last)
    else this.agent.followup(last)
  }

  /** Runs a request that was accepted but never started, unless the turn before it was cut short. */
  resumeStranded() {
    // A plan's prompt has no caller to decide whether it should still run.
    const cutShort = !this.record.planTask && this.ledger.lastEnding !== '' && this.ledger.lastEnding !== 'completed'
    const hasRequest = promptIds(this.queue).some((id) => this.record.requests[id])
    if (this.agent.status === 'idle' && !cutShort && hasRequest) this.wakeQueue()
  }

  /** Drops the recovery mark when nothing is open. The caller has flushed the log. */
  markSettled() {
    // A reminder outlasts a restart, and needs the task loaded only if it has a deadline to be stopped at.
    const needsDsh = [...this.ledger.works.activities.values()].some(({ kind, works }) =>
      kind !== 'reminder' || works.some((work) => this.budgets.deadlineOf(work) < Infinity))
    if (this.ledger.turnOpen || this.queue.length > 0 || needsDsh) return
    removeFile(sessionFile('open', this.agent.id))
    this.#marked = false
  }

  release() {
    this.budgets.release()
    this.lookout.release()
    this.#unregisterTool?.()
  }

  /** @param {(wait: Wait) => boolean} isOver */
  #dropWaits(isOver) {
    for (const wait of [...this.waits.values()].filter(isOver)) {
      this.waits.delete(wait.id)
      this.changed()
    }
  }

  #mark() {
    writeJson(sessionFile('open', this.agent.id), { sessionId: this.agent.id })
    this.#marked = true
  }

  #beforeModelCall() {
    const { inTurn, payers } = this.ledger.works
    if (!this.#marked && inTurn.some((work) => this.isRequest(work))) this.#mark()
    if (payers.some((work) => this.stopper.isStopping(work))) {
      // Deferred because DSH allows no append from inside its own.
      queueMicrotask(guarded(this.#ctx, () => cancelTurn(this.agent, { kind: 'user' }, { keepInbox: true })))
    }
    this.budgets.beforeModelCall(payers)
  }

  /**
   * A prompt does, and news for work that goes on. A goal's driver sees to its own rounds.
   * @param {Message} message
   */
  #deservesTurn(message) {
    if (isPrompt(message)) return true
    const sender = senderOf(message)?.id ?? GOAL
    return sender !== GOAL && this.ledger.works.ownersOf(sender).some((work) => !this.stopper.isStopping(work))
  }

  #forgetStoppedSubagents() {
    for (const [id, running] of this.subagents) if (!running) this.subagents.delete(id)
    this.changed()
  }

  #honourRecord() {
    this.budgets.arm()
    // A rival plugin may hold the tool's name; the task then runs without ours.
    if (this.record.reports) guarded(this.#ctx, () => (this.#unregisterTool ??= registerReportTool(this.agent)))()
  }
}
