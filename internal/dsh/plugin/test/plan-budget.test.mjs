import assert from 'node:assert/strict'
import { test } from 'node:test'
import { PlanBudgets, dollars, priceOf } from '../src/plan-budget.mjs'

const prices = { cheap: { hit: 1, miss: 10, output: 100, peakHours: [3] }, dear: { hit: 0, miss: 0, output: 1e6 } }

test('a price is doubled in its peak hours, and a model with none counts as the dearest', () => {
  const usage = { inputTokens: 5e5, cacheWriteTokens: 5e5, cacheReadTokens: 1e6, outputTokens: 1e6 }
  assert.equal(dollars(usage, priceOf(prices, { model: 'Cheap' }), new Date('2026-12-31T02:59Z')), 111)
  assert.equal(dollars(usage, prices.cheap, new Date('2026-12-31T03:00Z')), 222)
  assert.equal(priceOf(prices, { model: 'unknown' }), prices.dear)
})

test("a plan's sessions draw on one count, under the newest bound", async () => {
  const stopped = []
  const taskWith = (name, planId, planBudget) => ({
    record: { planTask: { setting: { planId } }, requests: { r: { planBudget: { prices, tokens: 0, cost: 0, ...planBudget } } } },
    ledger: { works: { alive: [{}], payers: [] } },
    isRequest: () => true,
    stopper: { stop: () => stopped.push(name) },
  })
  const loaded = new Map([
    ['a', taskWith('a', 'p', { version: 1, maxCost: 2 })],
    ['b', taskWith('b', 'p', { version: 2, maxCost: 4, cost: 1 })],
    ['other', taskWith('other', 'q', { version: 1, maxCost: 2 })],
  ])
  const budgets = new PlanBudgets({ ctx: {}, loaded, taskOf: (id) => loaded.get(id.split('/')[0]) })
  const call = async (id) => {
    const session = { id }
    budgets.observe(session, { type: 'step/start', data: {} })
    budgets.observe(session, { type: 'request/header', data: { header: { config: { model: 'dear' } } } })
    budgets.observe(session, { type: 'assistant/message', data: { usage: { outputTokens: 1 } } })
    await Promise.resolve()
  }
  for (const id of ['b', 'a', 'a/subagent', 'other']) await call(id)
  assert.deepEqual(stopped, [])
  await call('a')
  assert.deepEqual(stopped, ['a'])
})
