import assert from 'node:assert/strict'
import { test } from 'node:test'
import { Submissions, VERDICT_PATIENCE_MS, parametersFor } from '../src/plan-results.mjs'

test("a result gets the supervisor's verdict, and a late verdict reaches no later result", async () => {
  const submissions = new Submissions()
  const supervisor = new AbortController()
  const asked = submissions.next({ sessionId: 's' }, supervisor.signal)
  const first = submissions.judged('s', 1)
  const { id = '', value } = await asked
  assert.equal(value, 1)

  const verdict = { id, fault: 'too small' }
  const askedAgain = submissions.next({ sessionId: 's', verdict }, supervisor.signal)
  assert.equal(await first, 'too small')
  const second = submissions.judged('s', 2)
  assert.equal((await askedAgain).value, 2)

  const repeated = await submissions.next({ sessionId: 's', verdict }, supervisor.signal)
  const last = submissions.next({ sessionId: 's', verdict: { id: repeated.id ?? '', fault: '' } }, supervisor.signal)
  assert.equal(await second, '')
  supervisor.abort()
  assert.equal((await last).id, undefined)
})

test('with no supervisor the agent is not held for ever', async (t) => {
  t.mock.timers.enable({ apis: ['setTimeout'] })
  const fault = new Submissions().judged('s', 1)
  t.mock.timers.tick(VERDICT_PATIENCE_MS)
  assert.equal(await fault, '')
})

test('a shape that is no plain object is wrapped, and keeps its definitions at the root', () => {
  const $defs = { n: { type: 'number' } }
  const result = { type: 'array', items: { $ref: '#/$defs/n' } }
  assert.deepEqual(parametersFor({ ...result, $defs }), {
    wrapped: true,
    parameters: { $defs, type: 'object', required: ['result'], properties: { result } },
  })
  assert.deepEqual(parametersFor({ type: 'object' }), {
    wrapped: false,
    parameters: { type: 'object', properties: {} },
  })
})
