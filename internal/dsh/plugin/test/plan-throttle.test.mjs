import assert from 'node:assert/strict'
import { test } from 'node:test'
import { setImmediate as settled } from 'node:timers/promises'
import { CALM_MS, PATIENCE_MS, Throttle, isPassing, rideOutFaults } from '../src/plan-throttle.mjs'

const RATE_LIMIT = { code: 'RATE_LIMIT', status: 429 }

test('the limit falls to what the provider took, and rises again in calm', async (t) => {
  t.mock.timers.enable({ apis: ['Date', 'setTimeout'], now: 1_000_000 })
  const throttle = new Throttle()
  await Promise.all(Array.from({ length: 16 }, () => throttle.enter()))
  for (let refused = 0; refused < 12; refused++) throttle.leave(RATE_LIMIT)
  for (let retried = 0; retried < 12; retried++) void throttle.enter()
  assert.deepEqual([throttle.limit, throttle.inFlight], [4, 4])
  throttle.leave()
  assert.deepEqual([throttle.limit, throttle.inFlight], [4, 4])
  t.mock.timers.tick(CALM_MS)
  throttle.leave()
  assert.deepEqual([throttle.limit, throttle.inFlight], [5, 5])
})

test('Retry-After holds every request but one that is aborted', async (t) => {
  t.mock.timers.enable({ apis: ['Date', 'setTimeout'], now: 1_000_000 })
  const throttle = new Throttle()
  await throttle.enter()
  throttle.leave({ ...RATE_LIMIT, providerRetryAfterMs: 30_000 })
  const turn = new AbortController()
  const aborted = throttle.enter(turn.signal)
  void throttle.enter()
  turn.abort()
  await aborted
  throttle.leave({})
  t.mock.timers.tick(29_999)
  assert.equal(throttle.inFlight, 0)
  t.mock.timers.tick(1)
  assert.equal(throttle.inFlight, 1)
})

/**
 * @returns {(id: string, failure: object, signal?: AbortSignal) => Promise<unknown>}
 *   fails a model call after DSH's own retries
 */
function failingCalls() {
  /** @type {Record<string, Function>} */
  const listeners = {}
  /** @type {Record<string, {id: string}>} */
  const agents = {}
  const on = (/** @type {string} */ event, /** @type {Function} */ listener) => (listeners[event] = listener)
  rideOutFaults(/** @type {any} */ ({ on }), (id) => id === 'ours')
  return (id, failure, signal = new AbortController().signal) => {
    const failed = { agent: (agents[id] ??= { id }), turn: 1, step: 1, failure, signal }
    return listeners['agent/request-error']?.(failed, async () => undefined)
  }
}

test("only passing faults of a plan's tasks are tried again", async () => {
  const fail = failingCalls()
  assert.equal(await fail('theirs', RATE_LIMIT), undefined)
  const lasting = [{ code: 'QUOTA', status: 429 }, { code: 'AUTH', status: 401 }, { code: 'SERVER', status: 500 }]
  for (const failure of lasting) {
    assert.equal(await fail('ours', failure), undefined)
  }
  assert.deepEqual(await fail('ours', { code: 'SERVER', status: 503, providerRetryAfterMs: 1 }), { kind: 'retry' })
  assert.equal(await fail('ours', RATE_LIMIT, AbortSignal.abort()), undefined)
})

test('a call is given up when patience runs out', async (t) => {
  t.mock.timers.enable({ apis: ['Date', 'setTimeout'] })
  const fail = failingCalls()
  const failure = { ...RATE_LIMIT, providerRetryAfterMs: PATIENCE_MS * 0.6 }
  const first = fail('ours', failure)
  await settled()
  t.mock.timers.tick(failure.providerRetryAfterMs)
  assert.deepEqual(await first, { kind: 'retry' })
  assert.equal(await fail('ours', failure), undefined)
})

test('a closed stream and an error inside one pass like a 503', () => {
  const passing = [{ code: 'STREAM_CLOSED' }, { code: 'SERVER' }, { code: 'SERVER', status: 503 }]
  const lasting = [{ code: 'SERVER', status: 500 }, { code: 'MALFORMED_RESPONSE' }, { code: 'QUOTA' }, {}]
  assert.deepEqual([...passing, ...lasting].filter(isPassing), passing)
})
