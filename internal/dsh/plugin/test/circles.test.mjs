import assert from 'node:assert/strict'
import { existsSync, readFileSync } from 'node:fs'
import { test } from 'node:test'
import { setTimeout as pause } from 'node:timers/promises'
import { context, load } from './support.mjs'

const { NOTICE_STEPS, watchForCircles } = await load('circles.mjs')
const { sessionFile } = await load('state.mjs')

test('only a request with no budget is brought to notice', async () => {
  const mailboxOf = (id) => sessionFile('reports', id, '.jsonl')
  for (const [id, request] of Object.entries({ budgeted: { maxTokens: 1e9 }, boundless: {} })) {
    const ctx = context()
    const agent = { id }
    const working = { task: { agent, record: { requests: { r: request } } }, work: { prompts: ['r'] } }
    watchForCircles(ctx, () => working)
    for (let step = 0; step < NOTICE_STEPS; step++) await ctx.emit('agent/pre-step', { agent }, () => {})
  }
  const told = () => (existsSync(mailboxOf('boundless')) ? readFileSync(mailboxOf('boundless'), 'utf8') : '')
  for (const giveUpAt = Date.now() + 30_000; !told() && Date.now() < giveUpAt; ) await pause(10)
  assert.match(told(), /made 300 model calls/)
  assert.equal(existsSync(mailboxOf('budgeted')), false)
})
