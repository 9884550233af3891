// Runs a session's own tools from outside a turn, and never starts one.
/** @import { Agent, Context, Methods, Session, SessionEvent } from './types.js' */
/** @import { Tasks } from './tasks.mjs' */
import { randomUUID } from 'node:crypto'
import { jobOwner } from './background.mjs'
import { Refusal, guarded, service } from './refusal.mjs'

/** As long as a timer can run. */
const FOR_EVER_MS = 2 ** 31 - 1
const KILL_WAIT_MS = 5000

/** DSH's tools that make a model run, at once or later. */
const STARTS_A_MODEL = /^(subagent.*|workflow|ralph|send_message|spawn_teammate|create_goal|schedule_(create|update|edit))$/
/** DSH's tools that fail unless the session's model has called them. */
const NEEDS_A_TURN = /^(get_goal|update_goal|present|exit_plan_mode)$/

/**
 * @param {string} name
 * @returns {string | undefined} why the tool cannot be called from outside
 */
function objectionTo(name) {
  if (STARTS_A_MODEL.test(name)) return `${name} starts a model turn, which a tool call never does; send a prompt`
  if (NEEDS_A_TURN.test(name)) return `${name} works only inside a model's turn`
  return undefined
}

/** @param {{name: string, description: string, parameters: object}} definition of a tool, which also has its code */
function schemaOf({ name, description, parameters }) {
  return { name, description, parameters }
}

/**
 * @param {Tasks} tasks
 * @returns {Methods}
 */
export function toolMethods(tasks) {
  const { ctx } = tasks
  return {
    async toolList(/** @type {{sessionId: string}} */ { sessionId }) {
      const tools = service(ctx, 'tools')
      const agent = await tasks.agent(sessionId)
      /** @type {{name: string}[]} */
      const schemas = tools.schemas ? tools.schemas(agent) : tools.getAll(agent).map(schemaOf)
      // Under the preset ptc, DSH describes every tool and runs only run_code.
      const isCallable = (/** @type {string} */ name) => !tools.collapses?.(name, agent, false)
      const callable = schemas.filter(({ name }) => isCallable(name))
      return {
        tools: callable.filter(({ name }) => !objectionTo(name)),
        onlyRunCode: callable.length === 1 && callable[0]?.name === 'run_code',
      }
    },

    async toolCall(/** @type {{sessionId: string, name: string, args: object}} */ { sessionId, name, args }, signal) {
      const objection = objectionTo(name)
      if (objection) throw new Refusal('not-callable', objection)
      const agent = await tasks.agent(sessionId)
      return new OutsideCall(ctx, agent).run(name, args, signal)
    },
  }
}

class OutsideCall {
  #id = `dshmcp-${randomUUID()}`
  #ctx
  #agent
  #jobOwner

  /**
   * @param {Context} ctx
   * @param {Agent} agent
   */
  constructor(ctx, agent) {
    this.#ctx = ctx
    this.#agent = agent
    this.#jobOwner = jobOwner(ctx, agent)
  }

  /**
   * @param {string} name
   * @param {object} args
   * @param {AbortSignal} signal
   */
  async run(name, args, signal) {
    const tools = service(this.#ctx, 'tools')
    // A program of run_code can call further tools.
    const unguard = tools.guard?.((/** @type {{rootCallId?: string, name: string}} */ nested) => {
      return nested.rootCallId === this.#id ? objectionTo(nested.name) : undefined
    })
    const observe = guarded(this.#ctx, (/** @type {Session} */ _, /** @type {SessionEvent} */ { type, data }) => {
      if (type === 'job/registered' && data.toolCall?.rootCallId === this.#id) this.#silence(data.jobId)
    })
    const unobserve = this.#ctx.on('session/event', observe)
    try {
      const result = await this.#execute(tools, name, args, signal)
      if (result.value?.kind === 'promoted') return await this.#stopOverdue(result.value)
      // An older DSH does not log the start of a job.
      if (result.value?.kind === 'background') this.#silence(result.value.jobId)
      return result
    } finally {
      unobserve()
      unguard?.()
    }
  }

  /**
   * @param {any} tools
   * @param {string} name
   * @param {object} args
   * @param {AbortSignal} signal
   */
  async #execute(tools, name, args, signal) {
    const agent = this.#agent
    // After 0.2.1 DSH takes calls in batches. Each such version has one of these members.
    if (!tools.setExecutor && !tools.resolve && !tools.setRoot) {
      return tools.execute({ callId: this.#id, name, arguments: args, agent, signal })
    }
    const calls = [{ type: 'tool-call', id: this.#id, name, arguments: JSON.stringify(args) }]
    const { results } = await tools.execute({ calls, agent, signal })
    return results[0].result
  }

  /**
   * DSH wakes the agent when a job ends, unless someone is waiting for that job.
   * @param {string} jobId
   */
  #silence(jobId) {
    guarded(this.#ctx, () => service(this.#ctx, 'jobs').wait(jobId, FOR_EVER_MS, this.#jobOwner))()
  }

  /**
   * DSH 0.2 lets a command run on as a job when its time is up, and calls that a success.
   * @param {{jobId: string, timeoutMs: number, output: string}} overdue
   */
  async #stopOverdue({ jobId, timeoutMs, output }) {
    const jobs = service(this.#ctx, 'jobs')
    const ended = jobs.wait(jobId, KILL_WAIT_MS, this.#jobOwner)
    jobs.kill(jobId, this.#jobOwner, 'timed out')
    await ended
    const message = `the command was stopped after ${timeoutMs} ms; raise args.timeoutMs, or use run_in_background`
    return { isError: true, error: { message }, content: [{ type: 'text', text: output }] }
  }
}
