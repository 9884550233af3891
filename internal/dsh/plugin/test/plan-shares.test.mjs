import assert from 'node:assert/strict'
import { test } from 'node:test'
import { setImmediate as turn } from 'node:timers/promises'
import { Shares } from '../src/plan-shares.mjs'

async function isHeld(shares, planId) {
  const turnEnded = new AbortController()
  const waiting = shares.awaitSome(planId, turnEnded.signal)
  const held = await Promise.race([waiting.then(() => false), turn(true)])
  turnEnded.abort()
  return held
}

test('only the plan whose share is spent is held, until it is given the next', async () => {
  const shares = new Shares()
  shares.replace({ tokens: { tokens: 100 }, cost: { cost: 0.5 } })
  for (const planId of ['tokens', 'cost', 'unbounded']) shares.spend(planId, { tokens: 100, cost: 0.4 })
  assert.deepEqual([await isHeld(shares, 'tokens'), await isHeld(shares, 'cost'), await isHeld(shares, 'unbounded')], [true, false, false])
  shares.spend('cost', { tokens: 0, cost: 0.1 })
  assert.equal(await isHeld(shares, 'cost'), true)
  shares.replace({ tokens: { tokens: 1 } })
  assert.deepEqual([await isHeld(shares, 'tokens'), await isHeld(shares, 'cost')], [false, false])
})
