/** @import { Context, Methods } from './types.js' */
import { randomUUID } from 'node:crypto'
import { setTimeout as delay } from 'node:timers/promises'
import { policyAt } from './direct-workspaces.mjs'
import { Refusal, guarded, service } from './refusal.mjs'
import { serialized } from './serial.mjs'

const MAX_JOBS = 16
const MAX_UNREAD_BYTES = 128 * 1024

/** @typedef {{command: string, cwd?: string, timeoutMs?: number}} Command */

/**
 * @param {Context} ctx
 * @param {Command} command
 * @param {object} extra
 */
function specOf(ctx, { command, cwd }, extra) {
  return service(ctx, 'shell').resolve({ command, workdir: cwd || undefined, sandboxPolicy: policyAt(ctx, cwd), ...extra })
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
class Job {
  id = `shell-${randomUUID().slice(0, 8)}`
  startedAt = Date.now()
  /** @type {number | undefined} */
  finishedAt
  #unread = Buffer.alloc(0)
  #losses = { truncated: false, lossy: false }

  /**
   * @param {Context} ctx
   * @param {Command} command
   * @param {any} process DSH's handle
   */
  constructor(ctx, command, process) {
    this.command = command
    this.process = process
    const watchdog = command.timeoutMs ? setTimeout(guarded(ctx, () => process.kill()), command.timeoutMs).unref() : undefined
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
    const { id: jobId, command: { command, cwd }, status, startedAt, finishedAt, process: { exitCode, signal } } = this
    return { jobId, command, cwd, status, startedAt, finishedAt, exitCode, signal, pendingBytes: this.#unread.length }
  }

  /** @param {number} maxBytes passed by up to three, to end on a whole character */
  take(maxBytes) {
    const summary = this.summary()
    const end = nextCharacter(this.#unread, maxBytes)
    const output = this.#unread.toString('utf8', 0, end)
    this.#unread = this.#unread.subarray(end)
    return { ...summary, ...this.#losses, done: summary.status !== 'running', output, pendingBytes: this.#unread.length }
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
      if (full && !evicted) throw new Refusal('too-many-jobs', `${MAX_JOBS} jobs are running, which is the limit; wait for one, or stop one with shell_kill`)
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
    if (!job) throw new Refusal('job-not-found', `there is no job ${JSON.stringify(jobId)}; shell_list shows those that this DSH still has`)
    return job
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
        ...ending, stdout: stdout.text, stderr: stderr.text, stdoutTruncated: stdout.truncated, stderrTruncated: stderr.truncated,
        sandboxDenied: ending.sandbox?.denied,
      }
    },
    shellStart: async (/** @type {Command} */ command) => (await jobs.start(command)).summary(),
    shellOutput: (/** @type {{jobId: string, maxBytes: number}} */ { jobId, maxBytes }) => jobs.get(jobId).take(maxBytes),
    shellList: () => ({ jobs: jobs.all.map((job) => job.summary()).reverse() }),
    async shellKill(/** @type {{jobId: string, waitMs: number}} */ { jobId, waitMs }) {
      const job = jobs.get(jobId)
      const killed = job.process.kill()
      await Promise.race([job.finished, delay(waitMs, undefined, { ref: false })])
      return { jobId, killed, status: job.status }
    },
  }
}
