import assert from 'node:assert/strict'
import { spawnSync } from 'node:child_process'
import { test } from 'node:test'
import { CIRCLE_CALLS, Trail } from '../src/circles.mjs'
import { forBash } from '../src/plan-checks.mjs'
import { runnerOf } from '../src/sandbox-runners.mjs'
import { expanded, variablesFor } from '../src/sandbox-variables.mjs'

test('a name is expanded only if it is set', () => {
  const given = { PATH: '$ENV/bin:${PATH}', ENV: '/opt/env', KEPT: 'a $b', A: '$B', B: '$A' }
  assert.deepEqual(expanded(given, { PATH: '/bin' }), { ...given, PATH: '/opt/env/bin:/bin', A: '$A', B: '$A' })
})

test("no variable leads to the checkout, and the submitter's additions to PATH come first", () => {
  const worktree = {
    Moves: [{ From: '/src/shop', To: '/tree' }],
    Toolchain: { PATH: '/src/shop/.venv/bin:/bin:/usr/bin' },
    ImportRoots: ['/tree/src'],
  }
  const base = { PATH: '/usr/bin:/bin', NODE_PATH: '/src/shop/lib:/src/shop-api', HOME: '/home/u' }
  assert.deepEqual(variablesFor({ root: '/tree', worktree }, base), {
    PATH: '/tree/.venv/bin:/usr/bin:/bin',
    NODE_PATH: '/tree/lib:/src/shop-api',
    PYTHONPATH: '/tree/src',
  })
})

test('a check that kills its own group has its own status', () => {
  const statusOf = (command) => spawnSync('bash', ['-c', forBash(`trap 'kill 0' EXIT; sleep 600 & ${command}`)]).status
  assert.deepEqual([statusOf('true'), statusOf('exit 3')], [0, 3])
})

test('Seatbelt is told in the order of the grants', () => {
  const grants = [{ kind: 'hide', at: '/a "b"' }, { kind: 'write', from: '/c', at: '/c' }]
  assert.deepEqual(runnerOf(['sandbox-exec']).grant(['sandbox-exec', '-p', '(allow default)'], grants, '').at(-1), [
    '(allow default)',
    '(deny file-read-data file-write* (subpath "/a \\"b\\""))',
    '(allow file-read-data file-write* (subpath "/c"))',
  ].join(' '))
})

test('only quick calls with the same results make a circle', () => {
  const circles = (call) => {
    const trail = new Trail()
    return Array.from({ length: 2 * CIRCLE_CALLS }, (_, n) => trail.add(...call(n))).includes(true)
  }
  const bash = (command, n) => ({ name: 'bash', arguments: { command, description: `try ${n}` } })
  assert.equal(circles((n) => [bash('make', n), 'failed', 100]), true)
  assert.equal(circles((n) => [bash(`step ${n % 3}`, n), 'same', 100]), true)
  assert.equal(circles((n) => [bash('make', n), `${n} errors`, 100]), false)
  assert.equal(circles((n) => [bash('gh run view', n), 'pending', 6000]), false)
  assert.equal(circles((n) => [bash('sleep 1; cat status', n), 'pending', 1010]), false)
})
