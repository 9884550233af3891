import assert from 'node:assert/strict'
import { test } from 'node:test'
import { setImmediate as settled } from 'node:timers/promises'
import { MAX_OUTPUT_BYTES, checkMethods, runCheck } from '../src/plan-checks.mjs'

const CHECK = { command: 'make test', dir: '/project', setting: { planId: 'plan-1' }, timeoutMs: 20 * 60_000 }

/**
 * A shell whose one command runs until it is ended.
 * @param {object} [overrides]
 */
function fakeShell(overrides) {
  /** @type {PromiseWithResolvers<void>} */
  const { promise: done, resolve } = Promise.withResolvers()
  const running = {
    done,
    written: { stdout: 0, stderr: 0 },
    spec: /** @type {any} */ (undefined),
    observed: {
      stdout: { readFrom: () => ({ nextOffset: running.written.stdout }) },
      stderr: { readFrom: () => ({ nextOffset: running.written.stderr }) },
    },
    readOutput: () => ({ delta: 'the end' }),
    end: (/** @type {object} */ how) => resolve(void Object.assign(running, how)),
    kill: () => running.end({ status: 'killed', exitCode: null, signal: 'SIGTERM' }),
  }
  const shell = {
    sandboxMode: 'danger-full-access',
    resolve: (/** @type {object} */ spec) => (running.spec = spec),
    execute: async () => running,
    ...overrides,
  }
  return { running, ctx: /** @type {any} */ ({ get: () => shell }) }
}

test("a check is confined whatever DSH's default, and only its own timeout cuts it", async (t) => {
  t.mock.timers.enable({ apis: ['setTimeout', 'setInterval'] })
  const { ctx, running } = fakeShell()
  const ending = runCheck(ctx, CHECK, new AbortController().signal)
  await settled()
  assert.partialDeepStrictEqual(running.spec.sandboxPolicy, { mode: 'workspace-write', workspaceRoot: '/project' })
  assert.equal(running.spec.onExpiry, 'none')
  t.mock.timers.tick(CHECK.timeoutMs - 1)
  assert.equal('status' in running, false)
  t.mock.timers.tick(1)
  assert.equal((await ending).stopped, 'timeout')
})

test('the checks of a folder are ended and waited for, even one that is still starting', async () => {
  const started = Promise.withResolvers()
  const { ctx, running } = fakeShell({ execute: () => started.promise })
  const methods = checkMethods(ctx)
  const refused = assert.rejects(methods.runCheck(CHECK, new AbortController().signal), /did not run the command/)
  await methods.endChecks({ dir: '/pro' })
  let isOver = false
  const ending = methods.endChecks({ dir: CHECK.dir }).then(() => (isOver = true))
  await settled()
  assert.equal(isOver, false)
  started.resolve(running)
  await Promise.all([ending, refused])
  assert.equal(running.status, 'killed')
})

test('a flood is stopped', async (t) => {
  t.mock.timers.enable({ apis: ['setTimeout', 'setInterval'] })
  const { ctx, running } = fakeShell()
  const ending = runCheck(ctx, CHECK, new AbortController().signal)
  await settled()
  running.written = { stdout: MAX_OUTPUT_BYTES, stderr: 1 }
  t.mock.timers.tick(1000)
  assert.equal((await ending).stopped, 'flood')
})

test('a fault of the host is never a failed check', async () => {
  const { signal } = new AbortController()
  await assert.rejects(runCheck(fakeShell({ sandboxMode: undefined }).ctx, CHECK, signal), { code: 'no-sandbox' })

  const broken = fakeShell()
  broken.running.end({ status: 'completed', exitCode: 1, sandbox: { runnerFailed: true } })
  await assert.rejects(runCheck(broken.ctx, CHECK, signal), { code: 'no-sandbox' })

  const shutDown = fakeShell()
  shutDown.running.kill()
  await assert.rejects(runCheck(shutDown.ctx, CHECK, signal), /did not run the command to its end/)
})
