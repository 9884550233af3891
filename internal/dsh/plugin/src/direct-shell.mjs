/** @import { Context, Methods } from './types.js' */
import { randomUUID } from 'node:crypto'
import { setTimeout as delay } from 'node:timers/promises'
import { policyAt } from './direct-workspaces.mjs'
import { Refusal, guarded, service } from './refusal.mjs'
import { serialized } from './serial.mjs'

const MAX_JOBS = 16
const MAX_UNREAD_BYTES = 128 * 1024
/** How many of a job's latest takes can be given back. */
const MAX_TAKES = 8

/** @typedef {{command: string, cwd?: string, timeoutMs?: number}} Command */

/**
 * @param {Context} ctx
 * @param {Command} command
 * @param {object} extra
 */
function specOf(ctx, { command, cwd }, extra) {
  const request = { command, workdir: cwd || undefined, sandboxPolicy: policyAt(ctx, cwd), ...extra }
  return service(ctx, 'shell').resolve(request)
}

/**
 * @param {Buffer} bytes
 * @param {number} index
 * @returns {number} the first index from there on at which a UTF-8 character starts
 */
function nextCharacter(bytes, index) {
  while ((bytes[index] & 0xc0) === 0x80) index++
  return index
}

/** A background command and the output that no caller has had yet. */
export class Job {
  id = `shell-${randomUUID().slice(0, 8)}`
  startedAt = Date.now()
  /** @type {number | undefined} */
  finishedAt
  #unread = Buffer.alloc(0)
  #losses = { truncated: false, lossy: false }
  /**
   * The bytes of each take, by its id and oldest first. Null once it is given back.
   * @type {Map<string, Buffer | null>}
   */
  #takes = new Map()

  /**
   * @param {Context} ctx
   * @param {Command} command
   * @param {any} process DSH's handle
   */
  constructor(ctx, command, process) {
    this.command = command
    this.process = process
    const kill = guarded(ctx, () => process.kill())
    const watchdog = command.timeoutMs ? setTimeout(kill, command.timeoutMs).unref() : undefined
    const finish = () => {
      clearTimeout(watchdog)
      this.finishedAt = Date.now()
    }
    /** @type {Promise<void>} */
    this.finished = process.done.then(finish, finish)
  }

  /** DSH calls a process killed before it has exited, and so before its last output. */
  get status() {
    return this.finishedAt ? this.process.status : 'running'
  }

  summary() {
    this.#collect()
    const { id: jobId, status, startedAt, finishedAt } = this
    const { command, cwd } = this.command
    const { exitCode, signal } = this.process
    return { jobId, command, cwd, status, startedAt, finishedAt, exitCode, signal, pendingBytes: this.#unread.length }
  }

  /**
   * @param {number} maxBytes passed by up to three, to end on a whole character
   * @param {string} [takeId] with which the bytes can be given back
   */
  take(maxBytes, takeId) {
    if (takeId && this.#takes.has(takeId)) throw new Refusal('withdrawn', 'that call for output was withdrawn')
    const summary = this.summary()
    const taken = this.#unread.subarray(0, nextCharacter(this.#unread, maxBytes))
    this.#unread = this.#unread.subarray(taken.length)
    if (takeId) this.#noteTake(takeId, Buffer.from(taken))
    const done = summary.status !== 'running'
    return { ...summary, ...this.#losses, done, output: taken.toString(), pendingBytes: this.#unread.length }
  }

  /**
   * Puts back output that never reached its caller. A take that has yet to arrive will be refused.
   * @param {string} takeId
   */
  giveBack(takeId) {
    const taken = this.#takes.get(takeId)
    if (taken) this.#unread = Buffer.concat([taken, this.#unread])
    this.#noteTake(takeId, null)
  }

  /**
   * @param {string} takeId
   * @param {Buffer | null} bytes
   */
  #noteTake(takeId, bytes) {
    this.#takes.set(takeId, bytes)
    const [oldest = ''] = this.#takes.keys()
    if (this.#takes.size > MAX_TAKES) this.#takes.delete(oldest)
  }

  #collect() {
    const { delta, lossy, ...spillPaths } = this.process.readOutput()
    const all = Buffer.concat([this.#unread, Buffer.from(delta)])
    this.#unread = all.subarray(nextCharacter(all, Math.max(0, all.length - MAX_UNREAD_BYTES)))
    Object.assign(this.#losses, spillPaths)
    this.#losses.lossy ||= lossy
    this.#losses.truncated ||= lossy || this.#unread.length < all.length
  }
}

/** The background commands of this DSH. They outlive the dshmcp that started them, but not the plugin. */
export class Jobs {
  /** Oldest first. @type {Job[]} */
  all = []

  /** @param {Context} ctx */
  constructor(ctx) {
    this.ctx = ctx
  }

  /** @param {Command} command */
  start(command) {
    return serialized('start a job', async () => {
      const full = this.all.length >= MAX_JOBS
      const evicted = full ? this.all.find((job) => job.finishedAt) : undefined
      if (full && !evicted) {
        const problem = `${MAX_JOBS} jobs are running, which is the limit`
        throw new Refusal('too-many-jobs', `${problem}; wait for one, or stop one with shell_kill`)
      }
      const shell = service(this.ctx, 'shell')
      const spec = specOf(this.ctx, command, { onExpiry: 'none' })
      const job = new Job(this.ctx, command, shell.start ? shell.start(spec) : await shell.execute(spec))
      this.all = [...this.all.filter((kept) => kept !== evicted), job]
      return job
    })
  }

  /** @param {string} jobId */
  get(jobId) {
    const job = this.all.find(({ id }) => id === jobId)
    if (job) return job
    const problem = `there is no job ${JSON.stringify(jobId)}`
    throw new Refusal('job-not-found', `${problem}; shell_list shows those that this DSH still has`)
  }

  killAll() {
    for (const job of this.all) guarded(this.ctx, () => job.process.kill())()
  }
}

/**
 * @param {Context} ctx
 * @param {Jobs} jobs
 * @returns {Methods}
 */
export function shellMethods(ctx, jobs) {
  return {
    async shellRun(/** @type {Command} */ command, signal) {
      const shell = service(ctx, 'shell')
      const spec = specOf(ctx, command, { timeoutMs: command.timeoutMs, signal })
      const { stdout, stderr, ...ending } = await (shell.run ? shell.run(spec) : (await shell.execute(spec)).result())
      return {
        ...ending,
        stdout: stdout.text,
        stderr: stderr.text,
        stdoutTruncated: stdout.truncated,
        stderrTruncated: stderr.truncated,
        sandboxDenied: ending.sandbox?.denied,
      }
    },
    shellStart: async (/** @type {Command} */ command) => (await jobs.start(command)).summary(),
    shellOutput: (/** @type {{jobId: string, maxBytes: number, takeId?: string}} */ { jobId, maxBytes, takeId }) =>
      jobs.get(jobId).take(maxBytes, takeId),
    shellGiveBack: (/** @type {{jobId: string, takeId: string}} */ { jobId, takeId }) =>
      jobs.get(jobId).giveBack(takeId),
    shellList: () => ({ jobs: jobs.all.map((job) => job.summary()).reverse() }),
    async shellKill(/** @type {{jobId: string, waitMs: number}} */ { jobId, waitMs }) {
      const job = jobs.get(jobId)
      const killed = job.process.kill()
      await Promise.race([job.finished, delay(waitMs, undefined, { ref: false })])
      return { jobId, killed, status: job.status }
    },
  }
}
