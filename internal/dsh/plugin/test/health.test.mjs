import assert from 'node:assert/strict'
import { readdirSync } from 'node:fs'
import { homedir, tmpdir } from 'node:os'
import { dirname } from 'node:path'
import { mock, test } from 'node:test'
import { healthMethods } from '../src/health.mjs'

test("the sandbox is tried in an empty folder, and not in DSH's own", async () => {
  const run = mock.fn(async (/** @type {any} */ { workdir, sandboxPolicy }) => {
    assert.deepEqual(sandboxPolicy, { mode: 'workspace-write', workspaceRoot: workdir })
    assert.equal(dirname(workdir), tmpdir())
    assert.deepEqual(readdirSync(workdir), [])
    return { exitCode: 0 }
  })
  /** @type {Record<string, object>} */
  const services = {
    sandboxPolicy: { resolve: () => ({ mode: 'workspace-write', workspaceRoot: homedir() }) },
    shell: { resolve: (/** @type {object} */ spec) => spec, run },
  }
  const ctx = /** @type {any} */ ({ get: (/** @type {string} */ name) => services[name] })
  const { sandbox } = await /** @type {any} */ (healthMethods(ctx)).health()
  assert.deepEqual(sandbox, { mode: 'workspace-write' })
})
