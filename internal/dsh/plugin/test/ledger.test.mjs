import assert from 'node:assert/strict'
import { test } from 'node:test'
import { fakeTask, load, prompt } from './support.mjs'

const { dropInheritedPrompts } = await load('forks.mjs')

/** @type {(task: any, splice: object) => void} */
const splice = (task, change) =>
  task.log('agent/inbox/spliced', { target: 'next-turn', start: 0, inserted: [], ...change })

/** @type {(task: any) => string[]} */
const claimed = (task) => task.ledger.works.inTurn.flatMap((/** @type {any} */ work) => work.prompts)

test('a withdrawn prompt stays seen, and no turn claims it', () => {
  const task = fakeTask()
  splice(task, { inserted: [prompt('a')] })
  task.log('turn/start')
  splice(task, { removedCount: 1, outcome: 'canceled' })
  assert.ok(task.ledger.seen.has('a'))
  assert.deepEqual(claimed(task), [])
})

test('a prompt that is steered in joins the turn, and did not start it', () => {
  const task = fakeTask()
  splice(task, { inserted: [prompt('a')] })
  task.log('turn/start')
  splice(task, { removedCount: 1 })
  task.log('step/start', { turn: 1, step: 1 })
  splice(task, { target: 'next-step', inserted: [prompt('b')] })
  splice(task, { target: 'next-step', removedCount: 1 })
  assert.deepEqual(claimed(task), ['a', 'b'])
  assert.deepEqual(task.ledger.works.inTurn[0].starters, ['a'])

  task.log('turn/end', { reason: { kind: 'error' } })
  assert.deepEqual([claimed(task), task.ledger.turnOpen, task.ledger.lastEnding], [[], false, 'error'])
})

test("a fork's own prompt is not claimed in place of an inherited one", () => {
  const task = fakeTask()
  splice(task, { start: 1, inserted: [prompt('own')] })
  task.log('turn/start')
  splice(task, { removedCount: 1 })
  assert.ok(!claimed(task).includes('own'))
})

test('a call that a program makes is open until its own result', () => {
  const task = fakeTask()
  task.log('tool/call', { callId: 'outer', name: 'run_code' })
  task.log('tool/ptc-dispatch-start', { subCallId: 'inner', name: 'ask_user_question' })
  assert.deepEqual([...task.ledger.openCalls.keys()], ['outer', 'inner'])
  task.log('tool/ptc-dispatch', { subCallId: 'inner' })
  assert.deepEqual([...task.ledger.openCalls.keys()], ['outer'])
})

test('a fork drops the prompts that it inherited, and keeps its own', () => {
  const task = fakeTask()
  splice(task, { start: 1, inserted: [prompt('own')] })
  /** @type {string[]} */
  const removed = []
  task.agent.inbox.nextTurn = [prompt('inherited'), prompt('own')]
  task.agent.inbox.remove = removed.push.bind(removed)
  dropInheritedPrompts({ events: (/** @type {any} */ session) => session.ownEvents() }, task.agent)
  assert.deepEqual(removed, ['message-inherited'])
})
