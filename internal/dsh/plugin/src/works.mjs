// Whose work each turn, subagent, job, reminder and goal is. actors/status decides the same from the
// same events, for outcomes. This copy serves what must happen inside DSH: budgets, stops and questions.
// Where the two differ, this one holds an activity for longer, which costs only a needless note.
/** @import { Message, SessionEvent } from './types.js' */
/** @import { Note } from './notes.mjs' */
import { PLUGIN, readNote } from './notes.mjs'
import { GOAL, jobKind, questionId, senderOf, startedBy } from './senders.mjs'
import { Meter } from './spending.mjs'

/** All that some prompts have caused, follow-ups included. */
export class Work {
  /** @type {string[]} */
  prompts = []
  /** The prompts that began its first turn, rather than steered it. @type {string[]} */
  starters = []
  /** What the session's own model calls have used. */
  tokens = 0
}

/**
 * Something that goes on between turns. A result is a subagent's or workflow's message that no turn has taken.
 * @typedef {object} Activity
 * @property {string} id
 * @property {'subagent' | 'workflow' | 'goal' | 'result' | 'job' | 'reminder'} kind
 * @property {Work[]} works the first pays for it
 * @property {string} [callId] the call that started a job
 */

/**
 * @typedef {object} Turn
 * @property {Work[]} works those that it serves now; the first leads it
 * @property {Work[]} steered those that a prompt began in the middle of it
 * @property {Work} [begun] the one that a prompt began in it
 * @property {boolean} woken by a message whose sender is not known
 * @property {boolean} stepped
 * @property {boolean} answered its last reply called no tool
 */

/** @param {Activity} activity */
export function holdsWorkOpen({ kind }) {
  return kind !== 'job' && kind !== 'reminder'
}

export class Works {
  /** @type {Map<string, Activity>} */
  activities = new Map()
  /** Subagents that another program runs, which DSH does not list. @type {Set<string>} */
  external = new Set()
  /**
   * For each subagent at any depth, its branch: the task's own subagent that it is, or descends from.
   * It is kept here because from DSH 0.2.2 a subagent can outlive the one that started it.
   * @type {Map<string, string>}
   */
  branches = new Map()
  /** The newest work that a prompt began. @type {Work | undefined} */
  newest

  /** The works that each sender's messages are for. @type {Map<string, Work[]>} */
  #owners = new Map([[PLUGIN, []]])
  /** @type {Turn | undefined} */
  #turn
  /** The names of the open calls, by id. @type {Map<string, string>} */
  #calls = new Map()
  /** The subagents' ids, by the names that the results of tools use from DSH 0.2.2. @type {Map<string, string>} */
  #childIds = new Map()
  #meter = new Meter()

  /** The works that the open turn serves. */
  get inTurn() {
    return this.#turn?.works ?? []
  }

  /** The works whose budgets the open turn spends, and whose stop ends it. */
  get payers() {
    return [...this.inTurn.slice(0, 1), ...(this.#turn?.steered ?? [])]
  }

  /** The works that have no outcome yet, or a follow-up under way. */
  get open() {
    const holding = [...this.activities.values()].filter(holdsWorkOpen)
    return [...new Set([...this.inTurn, ...holding.flatMap((activity) => activity.works)])]
  }

  /** The open works, and those that have left a job or a reminder. */
  get alive() {
    return [...new Set([...this.inTurn, ...[...this.activities.values()].flatMap((activity) => activity.works)])]
  }

  /** @param {string} id of a subagent, job, reminder or the goal */
  ownersOf(id) {
    return this.#owners.get(id) ?? []
  }

  /**
   * Credits a subagent that has just appeared to the works that can have started it.
   * @param {string} id
   */
  discover(id) {
    this.branches.set(id, id)
    if (this.#owners.has(id)) return
    const launching = [...this.#calls.values()].some((name) => name.startsWith('subagent') || name === 'workflow')
    const workflow = [...this.activities.values()].find(({ kind }) => kind === 'workflow')
    this.#owners.set(id, [...(workflow && !launching ? workflow.works : this.inTurn)])
  }

  /** @param {SessionEvent} event any but a splice of the inbox */
  apply(event) {
    const { type, data } = event
    const spent = this.#meter.spend(event)
    if (spent !== 0) for (const work of this.payers) work.tokens += spent
    switch (type) {
      case 'turn/start':
        this.#turn = { works: [], steered: [], woken: false, stepped: false, answered: false }
        break
      case 'turn/end':
        this.#turn = undefined
        this.#calls.clear()
        break
      case 'step/start':
        this.#step()
        break
      case 'assistant/message':
        if (this.#turn) this.#turn.answered = true
        break
      case 'goal/change':
        if (data.operation === 'create' || data.operation === 'resume') this.#start('goal', GOAL)
        else if (data.operation !== 'edit') this.activities.delete(GOAL)
        break
      case 'subagent/catalog':
      case 'tool-workflow/agent-start':
        this.discover(data.childId)
        if (data.name) this.#childIds.set(data.name, data.childId)
        if (data.mode === 'external') this.external.add(data.childId)
        break
      case 'job/registered':
        this.#start(jobKind(data.jobId), data.jobId).callId = data.toolCall?.callId
        break
      case 'job/settled':
        this.activities.delete(data.jobId)
        break
      case 'session/end-seed': // DSH has loaded the session anew
        this.#end(({ kind }) => kind !== 'reminder')
        break
    }
  }

  /**
   * @param {string} callId
   * @param {string} tool
   */
  openCall(callId, tool) {
    this.#calls.set(callId, tool)
    if (this.#turn) this.#turn.answered = false
    if (tool === 'ask_user_question') this.#owners.set(questionId(callId), [...this.inTurn])
  }

  /**
   * @param {string} callId
   * @param {unknown} data of the event of its result
   */
  closeCall(callId, data) {
    const started = startedBy(this.#calls.get(callId) ?? '', data)
    this.#calls.delete(callId)
    if (!started) return
    const childId = started.kind === 'subagent' ? this.#childIds.get(started.id) : undefined
    this.#start(started.kind, childId ?? started.id)
  }

  /** @param {Message} message one that is no prompt, as it enters the inbox */
  hear(message) {
    const note = readNote(message)
    if (note) return this.#applyNote(note)
    const sender = senderOf(message)
    if (!sender) return
    const isResult = this.activities.get(sender.id)?.kind === 'subagent' || jobKind(sender.id) === 'workflow'
    if (isResult) this.activities.set(message.id, { id: message.id, kind: 'result', works: this.ownersOf(sender.id) })
    if (sender.ended) this.activities.delete(sender.id)
  }

  /**
   * Gives the open turn what it has taken from the inbox.
   * @param {string[]} prompts
   * @param {Message[]} notices
   */
  claim(prompts, notices) {
    const turn = this.#turn
    if (!turn) return
    const owners = notices.map((notice) => this.#owners.get(senderOf(notice)?.id ?? ''))
    const allForOthers = owners.every((works) => works?.every((work) => !turn.works.includes(work)))
    // Once the model has answered, the rest of the turn belongs to the work whose news prolongs it.
    if (turn.answered && prompts.length === 0 && notices.length > 0 && allForOthers) {
      Object.assign(turn, { works: [], steered: [], begun: undefined, woken: false })
    }
    for (const notice of notices) this.activities.delete(notice.id)
    turn.woken ||= owners.includes(undefined)
    turn.works = [...new Set([...turn.works, ...owners.flatMap((works) => works ?? [])])]
    for (const id of prompts) this.#claimPrompt(turn, id)
  }

  /**
   * @param {Turn} turn
   * @param {string} id
   */
  #claimPrompt(turn, id) {
    if (!turn.begun) {
      turn.begun = this.newest = new Work()
      turn.works = turn.stepped ? [...turn.works, turn.begun] : [turn.begun, ...turn.works]
      if (turn.stepped) turn.steered.push(turn.begun)
    }
    turn.begun.prompts.push(id)
    if (!turn.stepped || turn.begun.starters.length === 0) turn.begun.starters.push(id)
  }

  #step() {
    const turn = this.#turn
    if (!turn) return
    turn.stepped = true
    if (turn.works.length > 0) return
    // A turn of unknown cause spends no request's budget, but its questions go where the newest request's do.
    const work = new Work()
    if (turn.woken) work.starters = this.newest?.starters ?? []
    turn.works.push(work)
  }

  /**
   * @param {Activity['kind']} kind
   * @param {string} id
   */
  #start(kind, id) {
    const works = [...new Set([...(this.activities.get(id)?.works ?? []), ...this.inTurn])]
    /** @type {Activity} */
    const activity = { id, kind, works }
    this.activities.set(id, activity)
    this.#owners.set(id, works)
    return activity
  }

  /** @param {(activity: Activity) => boolean} isOver */
  #end(isOver) {
    for (const activity of this.activities.values()) if (isOver(activity)) this.activities.delete(activity.id)
  }

  /** @param {Note} note */
  #applyNote({ kind, prompts = [], ids = [] }) {
    if (kind === 'idle') this.#end(holdsWorkOpen)
    if (kind !== 'stopped') return
    for (const id of ids) {
      this.activities.delete(id)
      this.#owners.set(id, [])
    }
    const goesOn = (/** @type {Work} */ work) => !work.prompts.some((id) => prompts.includes(id))
    this.#end(({ works }) => works.length > 0 && !works.some(goesOn))
    for (const activity of this.activities.values()) activity.works = activity.works.filter(goesOn)
    if (this.#turn) this.#turn.works = this.#turn.works.filter(goesOn)
  }
}
