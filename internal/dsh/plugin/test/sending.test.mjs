import assert from 'node:assert/strict'
import { join } from 'node:path'
import { test } from 'node:test'
import { context, fakeTask, load, prompt, workspace } from './support.mjs'

const { Refusal } = await load('refusal.mjs')
const { MAX_FENCES, Sender, usableZone } = await load('sending.mjs')

/** A task, and a DSH whose steps a test may replace. */
function scene(services = {}) {
  const task = fakeTask()
  /** @type {any[]} */
  const prompts = []
  const queue = (/** @type {any} */ request) => {
    prompts.push(request)
    task.log('agent/inbox/spliced', { target: 'next-turn', start: 0, inserted: [prompt(request.requestId)] })
  }
  /** @type {any} */
  const tasks = {
    ctx: context(services),
    adapter: { prompt: queue },
    loaded: new Map(),
    flush() {},
    logOf() {},
    restorePick() {},
  }
  const newSender = () => new Sender(tasks, { isNew: () => false, forget() {} })
  const send = (attempt = 1, more = {}) =>
    newSender().send(task, { sessionId: 'session', requestId: 'r', attempt, terms: {}, ...more })
  const fence = (attempt = 1, requestId = 'r') => newSender().fence(task, { requestId, attempt })
  return { task, tasks, prompts, queue, send, fence }
}

const fail = () => Promise.reject(new Error('broken'))
const isInDoubt = (/** @type {unknown} */ error) => !(error instanceof Refusal)

test('a repeat sends nothing, and a fence finds it received', async () => {
  const { prompts, send, fence } = scene()
  await send()
  await send(2)
  assert.equal(prompts.length, 1)
  assert.deepEqual(await fence(), { received: true })
})

test('a fence stops its own attempt and earlier ones, and no later one', async () => {
  const { prompts, send, fence } = scene()
  assert.deepEqual(await fence(2), { received: false })
  await fence(1)
  await assert.rejects(send(1), { code: 'fenced' })
  await assert.rejects(send(2), { code: 'fenced' })
  await send(3)
  assert.equal(prompts.length, 1)
})

test('only the newest fences are kept', async () => {
  const { task, send, fence } = scene()
  for (let i = 0; i < MAX_FENCES; i++) await fence(1, `old-${i}`)
  await fence()
  assert.equal(task.record.fences.length, MAX_FENCES)
  await assert.rejects(send(), { code: 'fenced' })
})

test('any failure before the prompt is queued is a refusal', async () => {
  for (const step of ['flush', 'restorePick', 'rename', 'prompt']) {
    const { tasks, prompts, send } = scene()
    tasks.adapter.rename = () => {}
    Object.assign(step in tasks ? tasks : tasks.adapter, { [step]: fail })
    await assert.rejects(send(1, { title: 'title' }), { code: 'not-sent', message: 'broken' }, step)
    assert.deepEqual(prompts, [])
  }
})

test('a prompt that DSH queued counts as sent, even if DSH then fails', async () => {
  const { tasks, prompts, queue, send } = scene()
  tasks.adapter.prompt = (/** @type {object} */ request) => {
    queue(request)
    throw new Refusal('bad-request', 'too late to say so')
  }
  await send()
  assert.equal(prompts.length, 1)
})

test('a flush that fails after the prompt is queued is never a refusal, also on a repeat', async () => {
  const { tasks, prompts, send } = scene()
  tasks.flush = () => prompts.length > 0 && Promise.reject(new Refusal('unsupported', 'the service has left'))
  await assert.rejects(send(), isInDoubt)
  await assert.rejects(send(), isInDoubt)
  assert.equal(prompts.length, 1)
})

test('a session whose log is gone is refused, unless DSH keeps it in another store', async () => {
  const { task, tasks, send } = scene()
  task.log('session/title')
  tasks.logOf = () => ({ kind: 'jsonl', path: join(workspace, 'gone') })
  await assert.rejects(send(), { code: 'session-not-found' })
  tasks.logOf = () => ({ kind: 'sqlite', path: join(workspace, 'gone') })
  await send()
})

test('a prompt whose log was deleted afterwards is still known to have been received', async () => {
  const { tasks, send, fence } = scene()
  await send()
  tasks.logOf = () => ({ kind: 'jsonl', path: join(workspace, 'gone') })
  tasks.flush = () => Promise.reject(Object.assign(new Error('no such file'), { code: 'ENOENT' }))
  assert.deepEqual(await fence(), { received: true })
})

test('a DSH that cannot unarchive says so', async () => {
  const { send } = scene({ workspaceRegistry: { archivedSessionIds: ['session'] } })
  assert.match((await send()).notes[0], /cannot unarchive/)
})

test("a zone that DSH would refuse gives way to the system's", () => {
  process.env.TZ = 'Asia/Tokyo'
  assert.equal(usableZone('europe/paris'), 'Europe/Paris')
  for (const zone of [undefined, '', 'Nowhere/Land', 'CET-1CEST', '+02:00']) {
    assert.equal(usableZone(zone), 'Asia/Tokyo')
  }
})
