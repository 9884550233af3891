// A real Task on a stand-in for DSH's agent loop, with subagents, jobs, a goal and reminders.
import { context, load, prompt } from './support.mjs'

const { Task } = await load('task.mjs')
const { readNote } = await load('notes.mjs')

/** @type {Record<string, string>} */
const QUEUES = { 'next-turn': 'nextTurn', 'next-step': 'nextStep' }

export class Scene {
  /** @type {any[]} */
  events = []
  /** What the plugin has done to DSH, in order. @type {string[]} */
  acts = []
  /** @type {any[]} */
  children = []
  /** @type {Set<string>} */
  jobs = new Set()
  /** @type {Set<string>} */
  reminders = new Set()
  goal = { id: 'g', revision: 1, phase: 'complete', activation: 'disarmed' }

  /** @param {Record<string, object>} requests the terms, by request id */
  constructor(requests) {
    this.agent = this.#makeAgent()
    this.ctx = context(this.#services())
    this.task = new Task(this.ctx, this.agent, [], { requests }, () => {})
  }

  get notes() {
    return this.events.flatMap(({ data }) => data.inserted ?? []).flatMap((message) => readNote(message) ?? [])
  }

  /**
   * @param {string} type
   * @param {object} data
   */
  log(type, data = {}) {
    this.events.push({ type, seq: this.events.length, data })
    this.task.observe(this.events.at(-1))
  }

  /** @param {string} [id] of a prompt; without one the turn takes what is queued */
  startTurn(id) {
    if (id) this.#insert('next-turn', prompt(id))
    this.agent.status = 'running'
    this.log('turn/start')
    this.#splice('next-turn', 0, Math.min(1, this.agent.inbox.nextTurn.length), [])
    this.step()
  }

  step() {
    this.#splice('next-step', 0, this.agent.inbox.nextStep.length, [])
    this.log('step/start')
  }

  answer(outputTokens = 0) {
    this.log('assistant/message', { usage: { outputTokens } })
  }

  endTurn(kind = 'completed') {
    this.log('turn/end', { reason: { kind } })
    this.agent.status = 'idle'
  }

  /**
   * @param {string} name
   * @param {string} text
   */
  call(name, text) {
    this.log('tool/call', { callId: 'call', name })
    this.log('tool/result', { message: { source: { callId: 'call' }, content: [{ type: 'text', text }] } })
  }

  /** @param {string} id */
  startSubagent(id) {
    const header = { origin: 'subagent', parentSession: this.agent.id }
    this.children.push({ id, status: 'running', session: { header }, inbox: { nextTurn: [], nextStep: [] } })
    this.call('subagent', `started subagent ${id}`)
  }

  /** @param {string} id */
  settleSubagent(id) {
    this.children = this.children.filter((child) => child.id !== id)
    const message = { id: `from-${id}`, content: [], source: { kind: 'subagent-settled', senderSessionId: id } }
    if (this.agent.status === 'idle') this.agent.followup(message)
    else this.agent.steer(message)
  }

  /** @param {string} id */
  startJob(id) {
    this.jobs.add(id)
    this.call('bash', `started background job ${id}`)
  }

  /** @param {string} id */
  setReminder(id) {
    this.reminders.add(id)
    this.call('schedule_create', JSON.stringify({ id, kind: 'after' }))
  }

  createGoal() {
    Object.assign(this.goal, { phase: 'active', activation: 'armed' })
    this.log('goal/change', { operation: 'create' })
  }

  /** @type {(target: string, start: number, removedCount: number, inserted: any[], outcome?: string) => void} */
  #splice(target, start, removedCount, inserted, outcome) {
    this.log('agent/inbox/spliced', { target, start, removedCount, inserted, outcome })
    this.agent.inbox[QUEUES[target] ?? ''].splice(start, removedCount, ...inserted)
  }

  /** @type {(target: string, message: any) => void} */
  #insert(target, message) {
    this.#splice(target, this.agent.inbox[QUEUES[target] ?? ''].length, 0, [message])
  }

  /** @returns {any} */
  #makeAgent() {
    const remove = (/** @type {string} */ id) => {
      for (const [target, queue] of Object.entries(QUEUES)) {
        const at = this.agent.inbox[queue].findIndex((/** @type {any} */ message) => message.id === id)
        if (at >= 0) this.#splice(target, at, 1, [], 'canceled')
      }
    }
    const wake = (/** @type {string} */ target) => (/** @type {any} */ message) => {
      this.acts.push(`wake ${message.id}`)
      this.#insert(target, message)
    }
    return {
      id: 'session',
      status: 'idle',
      session: { header: { version: 4 } },
      inbox: { nextTurn: [], nextStep: [], remove },
      followup: wake('next-turn'),
      steer: wake('next-step'),
      inject: (/** @type {any} */ message) => this.#insert('next-step', message),
      cancel: (/** @type {any} */ cause) => {
        if (this.agent.status !== 'running') return
        this.acts.push(`cancel ${cause.reason ?? cause.kind}`)
        queueMicrotask(() => this.endTurn('aborted'))
      },
    }
  }

  #services() {
    return {
      agents: { list: () => this.children },
      subagents: {
        drainChildren: async (/** @type {unknown} */ _parent, /** @type {string[]} */ ids) => {
          for (const id of ids) {
            this.acts.push(`drain ${id}`)
            this.settleSubagent(id)
          }
        },
      },
      jobs: {
        list: () => [...this.jobs].map((id) => ({ id, status: 'running' })),
        wait: async () => {},
        kill: (/** @type {string} */ id) => this.acts.push(`kill ${id}`) && this.jobs.delete(id),
      },
      goals: {
        get: () => this.goal,
        disarm: () => Object.assign(this.goal, { activation: 'disarmed' }),
        pause: () => Object.assign(this.goal, { phase: 'paused' }),
      },
      schedule: {
        list: async () => [...this.reminders].map((id) => ({ id })),
        delete: async (/** @type {{id: string}} */ { id }) => this.reminders.delete(id),
      },
    }
  }
}
