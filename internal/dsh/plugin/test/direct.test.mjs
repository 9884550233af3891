// The contracts of DSH 0.2.2 here were read from its source. No build of it can be run yet.
import assert from 'node:assert/strict'
import { test } from 'node:test'
import { context, load } from './support.mjs'

const { sessionMethods } = await load('direct-sessions.mjs')
const { Job } = await load('direct-shell.mjs')
const { toolMethods } = await load('direct-tools.mjs')

const agent = { id: 's', status: 'idle' }

/** @param {Record<string, object>} services */
function tasksWith(services) {
  return { ctx: context(services), adapter: { name: 'sessionController' }, agent: () => agent, flush() {} }
}

test('on 0.2.2 a tool call is a batch of one, with its arguments as text', async () => {
  const execute = (/** @type {any} */ { calls: [call], agent: caller }) => {
    assert.deepEqual([call.type, call.name, caller], ['tool-call', 'read', agent])
    return { results: [{ callId: call.id, result: { isError: false, value: JSON.parse(call.arguments) } }] }
  }
  const { toolCall } = toolMethods(tasksWith({ tools: { setExecutor() {}, execute } }))
  const result = await toolCall({ sessionId: 's', name: 'read', args: { path: 'a' } })
  assert.deepEqual(result, { isError: false, value: { path: 'a' } })
})

test('a worktree is restored by 0.2.2, and refused by name on 0.2.1', async () => {
  const request = { sessionId: 's', record: { path: '/tree' } }
  const restore = (/** @type {unknown} */ _, /** @type {object} */ record) => ({ ...record, branchRecreated: true })
  const restored = await sessionMethods(tasksWith({ worktrees: { restore } })).worktreeRestore(request)
  assert.deepEqual(restored, { path: '/tree', branchRecreated: true })

  const older = sessionMethods(tasksWith({ worktrees: { create() {} } }))
  await assert.rejects(older.worktreeRestore(request), { code: 'unsupported', message: /worktrees\.restore/ })
})

test("a program's own calls cannot start a model either, and the agent's calls still can", async () => {
  /** @type {Set<(call: object) => string | undefined>} */
  const guards = new Set()
  const objections = (/** @type {object} */ call) => [...guards].flatMap((guard) => guard(call) ?? [])
  const tools = {
    guard(/** @type {() => undefined} */ guard) {
      guards.add(guard)
      return () => guards.delete(guard)
    },
    execute(/** @type {{callId: string}} */ { callId }) {
      assert.match(objections({ rootCallId: callId, name: 'subagent' }).join(), /starts a model turn/)
      assert.deepEqual(objections({ rootCallId: callId, name: 'bash' }), [])
      assert.deepEqual(objections({ rootCallId: 'the agent', name: 'subagent' }), [])
      return { isError: false }
    },
  }
  await toolMethods(tasksWith({ tools })).toolCall({ sessionId: 's', name: 'run_code', args: {} })
  assert.equal(guards.size, 0)
})

/** @param {string[]} chunks */
function jobThatWrites(...chunks) {
  const readOutput = () => ({ delta: chunks.shift() ?? '', lossy: false })
  return new Job(context(), { command: 'x' }, { done: new Promise(() => {}), readOutput })
}

test('output that is given back comes again, once and before newer output', () => {
  const job = jobThatWrites('one two ', 'three')
  assert.equal(job.take(4, 'lost').output, 'one ')
  job.giveBack('lost')
  job.giveBack('lost')
  assert.equal(job.take(100, 'next').output, 'one two three')
})

test('a take that arrives after it was given back takes nothing', () => {
  const job = jobThatWrites('text')
  job.giveBack('overtaken')
  assert.throws(() => job.take(100, 'overtaken'), { code: 'withdrawn' })
  assert.equal(job.take(100).output, 'text')
})
