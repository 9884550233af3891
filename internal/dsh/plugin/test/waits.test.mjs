import assert from 'node:assert/strict'
import { test } from 'node:test'
import { configure, fakeTask, load } from './support.mjs'

const { answer, decide } = await load('answers.mjs')
const { describeWait, holdApproval, holdQuestion, inheritedWaits, openWaits } = await load('waits.mjs')

const questions = [{ id: 'q', question: 'Go on?', options: [{ label: 'Yes' }, { label: 'No' }] }]
const yes = [{ id: 'q', selected: ['Yes'] }]

/**
 * Plays an agent that asks, and a GUI in which nobody answers.
 * @param {any} task
 * @param {object} [more] further fields of DSH's request
 */
function ask(task, more = {}) {
  task.log('tool/call', { callId: 'call', name: 'ask_user_question', arguments: JSON.stringify({ questions }) })
  /** @type {any} */
  const request = { questions, ...more }
  const shown = Promise.withResolvers()
  const result = holdQuestion(task, request, () => {
    shown.resolve(undefined)
    return new Promise(() => {})
  })
  return { request, result, shown: shown.promise, id: openWaits(task).at(-1).id }
}

test('an answer for one asking never reaches the next, though every id is used again', async () => {
  const task = fakeTask()
  const first = ask(task)
  answer(task, { waitId: first.id, answers: yes })
  assert.deepEqual(await first.result, { answers: yes })

  const second = ask(task)
  assert.throws(() => answer(task, { waitId: first.id, answers: yes }), { code: 'not-waiting', message: /settled/ })
  answer(task, { waitId: second.id, answers: [{ id: 'q', selected: [' no '] }] })
  assert.deepEqual(await second.result, { answers: [{ id: 'q', selected: ['No'] }] })
})

test('an asking has the same id for the plugin that is loaded next', () => {
  const task = fakeTask()
  const { id } = ask(task)
  assert.deepEqual(inheritedWaits(task).map((/** @type {any} */ wait) => wait.id), [id])
  answer(task, { answers: yes })
})

test("after the hold the caller still answers, which withdraws the GUI's card", async () => {
  const task = Object.assign(fakeTask(), { turnTerms: { holdMs: 1 } })
  const { request, result, shown, id } = ask(task)
  await shown
  assert.partialDeepStrictEqual(describeWait(openWaits(task)[0]), { intercepted: false, answerable: true })
  answer(task, { waitId: id, answers: yes })
  assert.deepEqual(await result, { answers: yes })
  assert.ok(request.signal.aborted)
})

test("without takeover only a person answers, and in a person's turn only the GUI", () => {
  const task = Object.assign(fakeTask(), { turnTerms: { holdMs: 0 } })
  ask(task)
  assert.throws(() => answer(task, { answers: yes }), { code: 'not-intercepted' })
  assert.equal(answer(task, { answers: yes, byPerson: true }).delivered, 1)

  task.turnTerms = undefined
  ask(task)
  assert.throws(() => answer(task, { answers: yes, byPerson: true }), { code: 'not-intercepted' })
})

test('a bad answer leaves the question open', () => {
  const task = fakeTask()
  ask(task)
  const bad = [[], [{ id: 'other', custom: 'x' }], [{ id: 'q' }], [{ id: 'q', selected: ['Maybe'] }], [...yes, ...yes]]
  for (const answers of [...bad, [{ id: 'q', selected: ['Yes', 'No'] }]]) {
    assert.throws(() => answer(task, { answers }), { code: 'bad-answer' }, JSON.stringify(answers))
  }
  assert.equal(answer(task, { answers: yes }).delivered, 1)
})

test('a timed question keeps its id when it is late, and is hidden while its reply is queued', async () => {
  /** @type {object[]} */
  const active = []
  /** @type {any} */
  const task = fakeTask({
    sessionProjections: { stateOf: () => ({ questions: { active } }) },
    userQuestions: {
      answer: (/** @type {any} */ agent, /** @type {string} */ callId) =>
        agent.inbox.nextStep.push({ source: { kind: 'user-question-reply', callId } }),
    },
  })
  const timeUp = new AbortController()
  const { id, result } = ask(task, { signal: timeUp.signal, wait: { callId: 'call', timed: true } })
  timeUp.abort()
  await assert.rejects(result)
  active.push({ callId: 'call', questions, state: 'continued' })
  task.turnTerms = undefined // a person has started a turn since

  assert.partialDeepStrictEqual(openWaits(task).map(describeWait), [{ id, late: true, answerable: true }])
  assert.deepEqual(answer(task, { waitId: id, answers: yes }), { delivered: 1, late: true })
  assert.deepEqual(openWaits(task), [])
  assert.throws(() => answer(task, { waitId: id, answers: yes }), { code: 'not-waiting' })
})

test('allowing needs the grant, and rejecting does not', async () => {
  const task = fakeTask()
  const request = (/** @type {string} */ id) => {
    task.log('approval/asked', { id, toolName: 'bash', callId: id })
    return holdApproval(task, { toolName: 'bash', callId: id }, () => new Promise(() => {}))
  }
  configure('')
  const first = request('first')
  assert.throws(() => decide(task, 'first', true), { code: 'grant-forbidden' })
  decide(task, 'first', false)
  assert.equal(await first, 'rejected')
  assert.throws(() => decide(task, 'first', false), { code: 'not-waiting' })

  configure('approvals.allow_client = true')
  const second = request('second')
  decide(task, 'second', true)
  assert.equal(await second, 'allowed-once')
})
