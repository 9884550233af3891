// The submit_result tool. The plugin has no validator: it shows each result to the supervisor, which has one.
/** @import { Task } from './task.mjs' */
import { randomUUID } from 'node:crypto'

/** Past this a result is taken unjudged. The supervisor judges it again when the task is quiet. */
export const VERDICT_PATIENCE_MS = 30_000
const MAX_RESULT_BYTES = 256 * 1024

/** @typedef {{id: string, value: unknown, settle: (fault: string) => void}} Submission */

/** The results that wait for a verdict, and the supervisor's calls that wait for a result. */
export class Submissions {
  /** By session id. @type {Map<string, Submission>} */
  #open = new Map()
  /** @type {Map<string, () => void>} */
  #wakers = new Map()

  /**
   * @param {string} sessionId
   * @param {unknown} value
   * @param {AbortSignal} [turnEnded]
   * @returns {Promise<string>} what is wrong with it; empty if nothing is known to be
   */
  judged(sessionId, value, turnEnded) {
    return new Promise((resolve) => {
      const submission = {
        id: randomUUID(),
        value,
        settle: (/** @type {string} */ fault) => {
          clearTimeout(timer)
          if (this.#open.get(sessionId) === submission) this.#open.delete(sessionId)
          resolve(fault)
        },
      }
      const timer = setTimeout(() => submission.settle(''), VERDICT_PATIENCE_MS)
      turnEnded?.addEventListener('abort', () => submission.settle('the turn was cancelled'), { once: true })
      this.#open.get(sessionId)?.settle('a later result has taken its place')
      this.#open.set(sessionId, submission)
      this.#wakers.get(sessionId)?.()
    })
  }

  /**
   * Takes the verdict on the last result, if there is one, and waits for the session's next.
   * @param {{sessionId: string, verdict?: {id: string, fault: string}}} params
   * @param {AbortSignal} callerLeft
   * @returns {Promise<{id?: string, value?: unknown}>} empty if another call has taken this one's place
   */
  async next({ sessionId, verdict }, callerLeft) {
    const judged = this.#open.get(sessionId)
    if (verdict && judged?.id === verdict.id) judged.settle(verdict.fault)
    if (!this.#open.has(sessionId) && !callerLeft.aborted) await this.#arrival(sessionId, callerLeft)
    const { id, value } = this.#open.get(sessionId) ?? {}
    return { id, value }
  }

  /**
   * @param {string} sessionId
   * @param {AbortSignal} callerLeft
   * @returns {Promise<void>}
   */
  #arrival(sessionId, callerLeft) {
    return new Promise((resolve) => {
      const wake = () => {
        if (this.#wakers.get(sessionId) === wake) this.#wakers.delete(sessionId)
        resolve()
      }
      this.#wakers.get(sessionId)?.()
      this.#wakers.set(sessionId, wake)
      callerLeft.addEventListener('abort', wake, { once: true })
    })
  }
}

/**
 * Model APIs take only a plain object as a tool's arguments, so any other shape goes in one named result.
 * @param {Record<string, any>} schema
 * @returns {{parameters: object, wrapped: boolean}}
 */
export function parametersFor(schema) {
  const isUnion = ['anyOf', 'oneOf', 'allOf', 'not', 'enum', '$ref'].some((keyword) => keyword in schema)
  if (schema.type === 'object' && !isUnion) return { parameters: { properties: {}, ...schema }, wrapped: false }
  // References start from the root, so what they name stays there.
  const { $schema, $defs, definitions, ...result } = schema
  const root = JSON.parse(JSON.stringify({ $schema, $defs, definitions }))
  return { parameters: { ...root, type: 'object', properties: { result }, required: ['result'] }, wrapped: true }
}

/**
 * @param {Task} task
 * @param {Record<string, any>} schema
 * @param {Submissions} submissions
 * @returns {() => void} removes the tool
 */
export function registerResultTool(task, schema, submissions) {
  const { agent } = task
  const { parameters, wrapped } = parametersFor(schema)
  /** @typedef {{agent?: {id: string}, signal?: AbortSignal, concludeTurn?: () => void}} Execution */
  return agent.ctx.get('tools').register({
    name: 'submit_result',
    description: "Hand in this task's result. Call it last: a result of the right shape ends your turn.",
    parameters,
    output: {
      schema: { type: 'object', properties: {}, additionalProperties: false },
      render: () => [{ type: 'text', text: 'The result was accepted.' }],
    },
    async execute(/** @type {any} */ args, /** @type {Execution} */ exec) {
      if (exec.agent?.id !== agent.id) throw new Error("only the task's own agent can submit its result")
      const value = wrapped ? args?.result : args
      if (value === undefined) throw new Error('result is missing')
      if (Buffer.byteLength(JSON.stringify(value)) > MAX_RESULT_BYTES) {
        throw new Error(`the result is over ${MAX_RESULT_BYTES} bytes`)
      }
      const fault = await submissions.judged(agent.id, value, exec.signal)
      if (fault) throw new Error(`the result does not fit its schema; mend it and submit again:\n${fault}`)
      task.update({ submitted: { at: Date.now(), value } })
      exec.concludeTurn?.()
      return {}
    },
  })
}
