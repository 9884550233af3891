/** @import { Adapter, Agent, ApprovalRequest, Context } from './types.js' */
/** @import { Selection, Session, SessionEvent, TaskRecord } from './types.js' */
import { randomUUID } from 'node:crypto'
import { existsSync } from 'node:fs'
import { Descendants } from './descendants.mjs'
import { dropInheritedPrompts } from './forks.mjs'
import { keepGitReadOnly } from './git-access.mjs'
import { lateQuestions } from './late-questions.mjs'
import { promptIds } from './ledger.mjs'
import { ModelPicker } from './models.mjs'
import { Holdings, peers, refuseIfHeldElsewhere } from './peers.mjs'
import { Refusal, guarded, refusing, service } from './refusal.mjs'
import { serialized } from './serial.mjs'
import { readFolder, readJson, removeFile, sessionFile } from './state.mjs'
import { Task } from './task.mjs'
import { describeWait, holdApproval, holdQuestion, openWaits, releaseHeld } from './waits.mjs'

/** The tasks loaded in this process: finding and loading them, and telling listeners how they stand. */
export class Tasks {
  instance = randomUUID()
  /** @type {Set<(live: object) => void>} */
  listeners = new Set()
  /** @type {Map<string, Task>} */
  loaded = new Map()

  #descendants
  #holdings = new Holdings(this.instance)
  /** Sessions that we are about to load, once no peer objects. @type {Set<string>} */
  #claiming = new Set()
  /** Sessions that we are loading. @type {Set<string>} */
  #loading = new Set()
  /** @type {Set<string>} */
  #unannounced = new Set()
  #revision = 0
  #stopped = false

  /**
   * @param {Context} ctx
   * @param {Adapter} adapter
   */
  constructor(ctx, adapter) {
    this.ctx = ctx
    this.adapter = adapter
    this.models = new ModelPicker(ctx, adapter)
    this.#descendants = new Descendants(ctx, this.loaded)
  }

  /** @returns {() => void} undoes it */
  start() {
    const { ctx } = this
    ctx.on('agent/created', guarded(ctx, (/** @type {{agent: Agent}} */ { agent }) => this.#noteLoaded(agent)))
    ctx.on('agent/disposed', guarded(ctx, (/** @type {{agent: Agent}} */ { agent }) => this.#untrack(agent)))
    ctx.on('agent/status', guarded(ctx, (/** @type {{agent: Agent}} */ { agent }) => this.#statusChanged(agent)))
    ctx.on('session/event', guarded(ctx, (/** @type {Session} */ session, /** @type {SessionEvent} */ event) => {
      this.loaded.get(session.id)?.observe(event)
      this.#descendants.observe(session.id, event)
    }))
    ctx.on('agent/pre-step', async (/** @type {{agent: Agent}} */ { agent }, /** @type {() => unknown} */ next) => {
      await this.#descendants.flushParents(agent)
      return next()
    })
    ctx.on('schedule/changed', () => {
      for (const task of this.loaded.values()) guarded(ctx, () => task.lookout.checkReminders())()
    })
    // Prepended because the GUI's listener never calls the next one.
    ctx.on('approval/request', (/** @type {ApprovalRequest} */ request, /** @type {() => Promise<string>} */ next) => {
      const task = this.loaded.get(request.agent.id)
      return task ? holdApproval(task, request, next) : next()
    }, { prepend: true })
    ctx.inject(['sandboxPolicy'], guarded(ctx, (/** @type {Context} */ scope) => {
      scope.effect(() => guarded(scope, keepGitReadOnly(scope.get('sandboxPolicy'))))
    }))
    const unhook = this.adapter.onQuestion((request, next) => {
      const task = this.loaded.get(request.agent?.id ?? '')
      return task ? holdQuestion(task, request, next) : next()
    })

    /** @type {Agent[]} */
    const agents = service(ctx, 'agents').list()
    for (const agent of agents) guarded(ctx, () => this.#noteLoaded(agent))()

    return () => {
      this.#stopped = true
      unhook()
      releaseHeld()
      for (const task of this.loaded.values()) guarded(ctx, () => task.release())()
      this.loaded.clear()
      this.#holdings.clear()
    }
  }

  /** Loads each task that a crash left with work, so that DSH closes its turn on disk. */
  async recover() {
    peers(this.instance) // clears away the connection files of processes that were killed
    for (const { path, value } of readFolder('open')) {
      if (this.#stopped) return
      await this.withTask(value.sessionId, (task) => this.settle(task)).catch((error) => {
        if (error.code === 'session-not-found') removeFile(path)
      })
    }
  }

  /**
   * Runs work on a session as one of our tasks, loading and adopting it if need be.
   * Work on one session never overlaps.
   * @template T
   * @param {string} sessionId
   * @param {(task: Task) => T | Promise<T>} work
   * @returns {Promise<T>}
   */
  withTask(sessionId, work) {
    return serialized(sessionId, async () => {
      const task = this.loaded.get(sessionId) ?? this.#track(await this.agent(sessionId))
      return work(task)
    })
  }

  /**
   * A session's agent, loaded if need be, without making it a task.
   * @param {string} sessionId
   * @returns {Promise<Agent>}
   */
  agent(sessionId) {
    return serialized(`load ${sessionId}`, async () => {
      const load = () => refusing('unloadable', () => this.#load(sessionId), 'DSH cannot load the session: ')
      const live = service(this.ctx, 'agents').get(sessionId) ?? (await load())
      if (live.session.header.origin === 'subagent') {
        throw new Refusal('subagent', "that session is a subagent's; use its parent")
      }
      return live
    })
  }

  /**
   * @param {string} sessionId of a loaded task, or of its subagent at any depth
   * @returns {Task | undefined}
   */
  taskOf(sessionId) {
    return this.loaded.get(sessionId) ?? this.#descendants.taskOf(sessionId)
  }

  /**
   * Answers a peer that wants to load a session. Of two that ask at once, the smaller instance id wins.
   * @param {string} sessionId
   * @param {string} asker
   */
  holds(sessionId, asker) {
    if (this.#loading.has(sessionId) || service(this.ctx, 'agents').get(sessionId)) return true
    if (this.instance < asker) return this.#claiming.has(sessionId)
    this.#claiming.delete(sessionId)
    return false
  }

  /**
   * Brings a task to rest after a load or a turn: a lost pick is restored, a
   * stranded request runs, and the log is written out.
   * @param {Task} task
   */
  async settle(task) {
    await this.restorePick(task)
    task.resumeStranded()
    const { seq } = task.ledger
    await this.flush(task.agent)
    // A task with an open question keeps its mark, so that a restarted DSH loads it and shows the question.
    if (task.ledger.seq === seq && lateQuestions(task).length === 0) task.markSettled()
  }

  /** @param {Task} task */
  async restorePick(task) {
    const { unusedPick } = task.record
    const lost = unusedPick && !task.pickApplied && !this.#logsPicks(task.agent)
    if (lost) await this.models.pick(task.agent.id, unusedPick)
    task.pickApplied = true
  }

  /**
   * Picks the model of any loaded session. A task's pick outlasts a restart of DSH.
   * @param {Agent} agent
   * @param {Selection} selection
   */
  async pick(agent, selection) {
    const picked = await this.models.pick(agent.id, selection)
    const task = this.loaded.get(agent.id)
    if (task) task.pickApplied = true
    if (task && !this.#logsPicks(agent)) task.update({ unusedPick: picked.selected })
    return picked
  }

  /**
   * From 0.1.5 DSH logs each pick, a person's too, and restores the newest by itself.
   * @param {Agent} agent
   */
  #logsPicks(agent) {
    return this.adapter.events(agent.session).some((event) => event.type === 'model/selection')
  }

  /** @param {Agent} agent */
  async flush(agent) {
    await service(this.ctx, 'sessions').flush(agent.session)
  }

  /**
   * @param {Agent} agent
   * @returns {{kind?: string, path?: string} | undefined} where its log is, if this DSH says
   */
  logOf(agent) {
    return this.ctx.get('sessionPersistence')?.locate?.(agent.session.header)
  }

  /**
   * How a session stands now. A later state has a higher revision.
   * @param {string} sessionId
   */
  live(sessionId) {
    const base = { sessionId, instance: this.instance, revision: ++this.#revision }
    const task = this.loaded.get(sessionId)
    if (!task) return base
    const { agent, ledger, record } = task
    return {
      ...base,
      loaded: true,
      running: agent.status === 'running',
      seq: ledger.seq,
      queued: promptIds(task.queue),
      waits: openWaits(task).map(describeWait),
      subagents: task.subagents.size,
      approvalMode: record.approvalMode,
      cwd: agent.session.header.cwd,
      log: this.logOf(agent),
    }
  }

  /** @param {string} sessionId */
  async #load(sessionId) {
    this.#claiming.add(sessionId)
    try {
      this.#holdings.add(sessionId)
      await refuseIfHeldElsewhere(this.instance, sessionId)
      if (!this.#claiming.has(sessionId)) {
        throw new Refusal('held-elsewhere', 'another DSH process is loading this session; try again')
      }
      this.#loading.add(sessionId)
      return await this.adapter.load(sessionId)
    } finally {
      this.#claiming.delete(sessionId)
      this.#loading.delete(sessionId)
      if (!this.ctx.get('agents')?.get(sessionId)) this.#holdings.remove(sessionId)
    }
  }

  /** @param {Agent} agent any that DSH has made or loaded */
  #noteLoaded(agent) {
    const isOurs = (/** @type {string} */ sessionId) => existsSync(sessionFile('tasks', sessionId))
    const { origin, parentSession } = agent.session.header
    if (parentSession && isOurs(parentSession)) dropInheritedPrompts(this.adapter, agent)
    if (isOurs(agent.id)) this.#track(agent)
    if (origin === 'subagent') this.#descendants.add(agent)
    else this.#holdings.add(agent.id)
  }

  /** @param {Agent} agent */
  #track(agent) {
    const known = this.loaded.get(agent.id)
    if (known?.agent === agent) return known
    if (this.#stopped) throw new Refusal('unloading', 'the plugin is being unloaded; try again')
    /** @type {TaskRecord} */
    const record = {
      sessionId: agent.id, reports: false, approvalMode: 'gui', requests: {},
      ...readJson(sessionFile('tasks', agent.id)),
    }
    const task = new Task(this.ctx, agent, this.adapter.events(agent.session), record, () => this.#announce(agent.id))
    this.loaded.set(agent.id, task)
    task.changed()
    return task
  }

  /** @param {Agent} agent */
  #untrack(agent) {
    guarded(this.ctx, () => this.#holdings.remove(agent.id))()
    this.#descendants.remove(agent)
    const task = this.loaded.get(agent.id)
    if (task?.agent !== agent) return
    this.loaded.delete(agent.id)
    task.changed()
    task.release()
  }

  /** @param {Agent} agent */
  async #statusChanged(agent) {
    this.#descendants.statusChanged(agent)
    const task = this.loaded.get(agent.id)
    task?.changed()
    if (!task || agent.status !== 'idle') return
    await serialized(agent.id, () => (this.loaded.get(agent.id) === task ? this.settle(task) : undefined))
  }

  /**
   * Deferred, so that DSH's passing states (idle between two turns) are never announced.
   * @param {string} sessionId
   */
  #announce(sessionId) {
    if (this.listeners.size === 0 || this.#unannounced.has(sessionId)) return
    this.#unannounced.add(sessionId)
    setImmediate(guarded(this.ctx, () => {
      this.#unannounced.delete(sessionId)
      const live = this.live(sessionId)
      for (const listener of this.listeners) listener(live)
    }))
  }
}
