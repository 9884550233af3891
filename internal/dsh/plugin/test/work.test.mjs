import assert from 'node:assert/strict'
import { test } from 'node:test'
import { setImmediate } from 'node:timers/promises'
import { load, prompt } from './support.mjs'
import { Scene } from './working-agent.mjs'

const { Meter } = await load('spending.mjs')

/** Lets a stop that began by itself run to its end. */
async function stopsEnd() {
  for (let round = 0; round < 5; round++) await setImmediate()
}

/** A request whose first turn has ended, and whose subagent is at work. */
function preamble(terms = {}, others = {}) {
  const scene = new Scene({ a: { holdMs: 1, ...terms }, ...others })
  scene.startTurn('a')
  scene.startSubagent('child')
  scene.answer(10)
  scene.endTurn()
  return scene
}

test('a cancel of a plain turn writes no note', async () => {
  const scene = new Scene({ a: {} })
  scene.startTurn('a')
  await scene.task.cancel()
  assert.deepEqual([scene.acts, scene.notes], [['cancel user'], []])
})

test('a cancel ends all that the request started, and wakes only the queue', async () => {
  const scene = new Scene({ a: {}, b: {} })
  scene.startTurn('a')
  scene.startSubagent('child')
  scene.startJob('bash-1')
  scene.setReminder('schedule-1')
  scene.createGoal()
  scene.agent.followup(prompt('b'))
  const { followup } = scene.agent
  scene.acts.length = 0
  await scene.task.cancel()

  assert.deepEqual(scene.acts, ['cancel user', 'kill bash-1', 'drain child', 'wake message-b'])
  assert.deepEqual([scene.reminders.size, scene.goal.phase], [0, 'paused'])
  assert.deepEqual(scene.notes, [
    { kind: 'stopping', prompts: ['a'] },
    { kind: 'stopped', prompts: ['a'], ids: ['child', 'bash-1', 'schedule-1', 'goal'] },
  ])
  assert.equal(scene.agent.followup, followup)
  assert.deepEqual(scene.task.ledger.works.alive, [])
})

test('a subagent that starts as the turn is cancelled is stopped too', async () => {
  const scene = new Scene({ a: {} })
  scene.startTurn('a')
  const cancelled = scene.task.cancel()
  scene.startSubagent('child')
  await cancelled
  assert.deepEqual(scene.acts, ['cancel user', 'drain child'])
})

test("a stop leaves another request's turn, and a person's job, alone", async () => {
  const scene = preamble({}, { b: {} })
  scene.startTurn('person')
  scene.startJob('bash-theirs')
  scene.endTurn()
  scene.startTurn('b')
  await scene.task.cancel('a')
  assert.deepEqual(scene.acts, ['drain child'])
  assert.deepEqual(scene.agent.inbox.nextStep, [])

  await scene.task.cancel()
  await scene.task.cancel()
  assert.deepEqual([...scene.jobs], ['bash-theirs'])
})

test("a turn that a subagent wakes has its request's terms, whoever typed in between", () => {
  const scene = preamble()
  scene.startTurn('person')
  assert.equal(scene.task.turnTerms, undefined)
  scene.endTurn()
  scene.task.expect('b', { holdMs: 2 }, false)
  scene.settleSubagent('child')
  scene.startTurn()
  assert.deepEqual(scene.task.turnTerms, { holdMs: 1 })
})

test("a result that lands after another's answer takes the turn over", () => {
  const scene = preamble({}, { b: { holdMs: 2 } })
  scene.startTurn('b')
  scene.settleSubagent('child')
  scene.answer()
  scene.step()
  assert.deepEqual(scene.task.turnTerms, { holdMs: 1 })
})

test("a subagent's tokens count, and stop the work only before a model call", async () => {
  const scene = preamble({ maxTokens: 30 })
  const [work] = scene.task.ledger.works.open
  scene.task.budgets.chargeSubagent(work, 19)
  scene.task.budgets.beforeModelCall([work])
  scene.task.budgets.chargeSubagent(work, 1)
  await stopsEnd()
  assert.deepEqual(scene.acts, [])

  scene.task.budgets.beforeModelCall([work])
  await stopsEnd()
  assert.deepEqual(scene.acts, ['drain child'])
  assert.equal(scene.notes[0].reason, 'maxTokens')
})

test('a deadline ends the job and the reminder of a request that has ended', async (t) => {
  t.mock.timers.enable({ apis: ['setTimeout', 'Date'] })
  const scene = new Scene({ a: { deadlineAt: 1000 } })
  scene.startTurn('a')
  scene.startJob('bash-1')
  scene.setReminder('schedule-1')
  scene.endTurn()
  await stopsEnd()
  t.mock.timers.tick(999)
  assert.deepEqual(scene.acts, [])
  t.mock.timers.tick(1)
  await stopsEnd()
  assert.deepEqual([scene.acts, scene.reminders.size], [['kill bash-1'], 0])
})

test('the log is told when a subagent is parked, and not while it works', (t) => {
  t.mock.timers.enable({ apis: ['setInterval'] })
  const scene = preamble()
  t.mock.timers.tick(600_000)
  assert.deepEqual(scene.notes, [])
  Object.assign(scene.children[0], { status: 'idle', inbox: { nextTurn: [{}], nextStep: [] } })
  t.mock.timers.tick(600_000)
  assert.deepEqual(scene.notes, [{ kind: 'idle' }])
})

test('a subagent that is handing over its result is waited for', (t) => {
  t.mock.timers.enable({ apis: ['setInterval'] })
  const scene = preamble()
  scene.children = []
  t.mock.timers.tick(20_000)
  assert.deepEqual(scene.notes, [])
})

test('the log is told of a reminder that a person has deleted', async () => {
  const scene = new Scene({ a: {} })
  scene.startTurn('a')
  scene.setReminder('schedule-1')
  scene.setReminder('schedule-2')
  scene.reminders.delete('schedule-1')
  await scene.task.lookout.checkReminders()
  assert.deepEqual(scene.notes, [{ kind: 'stopped', ids: ['schedule-1'] }])
})

test('a later count of a model call corrects the earlier, unless it was retried', () => {
  const meter = new Meter()
  const chunk = (/** @type {number} */ inputTokens) => ({ chunk: { usage: { inputTokens } } })
  const events = [
    ['step/start', {}],
    ['assistant/attempt', { stream: [chunk(1), chunk(5)] }],
    ['llm/retry-started', {}],
    ['assistant/chunk', chunk(10)],
    ['assistant/message', { usage: { inputTokens: 10, outputTokens: 20 } }],
    ['compaction/summary', { usage: { inputTokens: 100 } }],
  ]
  assert.equal(events.reduce((sum, [type, data]) => sum + meter.spend({ type, data }), 0), 135)
})

test('a subagent that results call by a name is stopped by its id', async () => {
  const scene = new Scene({ a: {} })
  scene.startTurn('a')
  scene.log('subagent/catalog', { childId: 'child', name: 'reviewer' })
  scene.call('subagent', 'started subagent reviewer')
  scene.endTurn()
  await scene.task.cancel()
  assert.deepEqual(scene.acts, ['drain child'])
})

test("with no way to drain it, another program's subagent is interrupted and waited for", async () => {
  const scene = new Scene({ a: {} })
  const subagents = scene.ctx.get('subagents')
  subagents.drainChildren = undefined
  subagents.interrupt = async (/** @type {string} */ id) => {
    await setImmediate()
    scene.settleSubagent(id)
    scene.ctx.emit('subagent/end', { id })
  }
  scene.startTurn('a')
  scene.log('subagent/catalog', { childId: 'outside', mode: 'external' })
  scene.call('subagent', 'started subagent outside')
  scene.endTurn()
  await scene.task.cancel()
  assert.deepEqual(scene.notes.at(-1), { kind: 'stopped', prompts: ['a'], ids: ['outside'] })
  assert.deepEqual(scene.acts, [])
})

test('what DSH fails to stop is noted and counted, and the next cancel tries again', async () => {
  const scene = new Scene({ a: {} })
  scene.startTurn('a')
  scene.startSubagent('child')
  scene.setReminder('schedule-1')
  scene.endTurn()
  const [subagents, schedule] = [scene.ctx.get('subagents'), scene.ctx.get('schedule')]
  const sound = { drainChildren: subagents.drainChildren, delete: schedule.delete }
  subagents.drainChildren = schedule.delete = () => assert.fail('broken')
  await scene.task.cancel()
  assert.deepEqual(scene.notes.at(-1).ids, [])
  assert.deepEqual(scene.notes.at(-1).unstopped, ['child', 'schedule-1'])
  assert.equal(scene.task.leftovers.reminders, 1)

  Object.assign(subagents, sound)
  Object.assign(schedule, sound)
  await scene.task.cancel()
  assert.deepEqual([scene.children, scene.reminders.size, scene.task.leftovers.reminders], [[], 0, 0])
})

test('a reminder that has run out keeps its owner until a turn has taken its message', async () => {
  const scene = new Scene({ a: {} })
  scene.startTurn('a')
  scene.setReminder('schedule-1')
  scene.endTurn()
  await stopsEnd()
  const text = '[SCHEDULE REMINDER BATCH]\n[{"schedule_id":"schedule-1"}]'
  scene.agent.followup({ id: 'due', content: [{ type: 'text', text }], source: { kind: 'schedule' } })
  scene.reminders.clear()
  await scene.task.lookout.checkReminders()
  assert.deepEqual(scene.notes, [])
  scene.startTurn()
  scene.endTurn()
  await stopsEnd()
  assert.deepEqual(scene.notes, [{ kind: 'stopped', ids: ['schedule-1'] }])
})
