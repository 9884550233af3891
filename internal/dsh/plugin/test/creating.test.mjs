import assert from 'node:assert/strict'
import { rmSync } from 'node:fs'
import { test } from 'node:test'
import { setImmediate } from 'node:timers/promises'
import { context, load } from './support.mjs'

const { MAX_UNPROMPTED, PROMPT_PATIENCE_MS, SessionMaker } = await load('creating.mjs')
const { sessionFile, writeJson } = await load('state.mjs')

function scene() {
  /** @type {Map<string, {session: {seq: number}}>} */
  const agents = new Map()
  const registry = { archivedSessionIds: [''], create: (/** @type {string} */ path) => ({ id: path }) }
  const presets = { defaultId: 'standard', list: () => [{ id: 'standard' }, { id: 'minimal' }] }
  let whileCreating = () => {}
  const adapter = {
    create() {
      const sessionId = `s${agents.size + 1}`
      agents.set(sessionId, { session: { seq: 2 } })
      whileCreating()
      return { sessionId }
    },
  }
  const maker = new SessionMaker(context({ agents, workspaceRegistry: registry, agentPresets: presets }), adapter)
  /** @type {(requestId: string, more?: object, signal?: AbortSignal) => Promise<string>} */
  const create = async (requestId, more = {}, signal = new AbortController().signal) =>
    (await maker.create({ requestId, workspace: '/a', ...more }, signal)).sessionId
  /** Makes a session whose sender leaves while DSH is at it. */
  const abandon = (/** @type {string} */ requestId) => {
    const sender = new AbortController()
    whileCreating = () => sender.abort()
    return create(requestId, {}, sender.signal)
  }
  return { agents, registry, presets, maker, create, abandon }
}

test('a request has one session until it is prompted, and a new one afterwards', async () => {
  const { maker, create } = scene()
  assert.deepEqual(await Promise.all([create('r'), create('r'), create('other')]), ['s1', 's1', 's2'])
  maker.forget('s1')
  assert.equal(await create('r'), 's3')
})

test('a late repeat of the very same request gets its session, until that is pruned', async () => {
  const { maker, create } = scene()
  maker.forget(await create('r', { fingerprint: 'same' }))
  writeJson(sessionFile('tasks', 's1'), {})
  assert.equal(await create('r', { fingerprint: 'same' }), 's1')
  assert.equal(await create('r', { fingerprint: 'other' }), 's2')
  rmSync(sessionFile('tasks', 's1'))
  assert.notEqual(await create('r', { fingerprint: 'same' }), 's1')
})

test('no session is made for a sender that has left', async () => {
  const { agents, create } = scene()
  await assert.rejects(create('r', {}, AbortSignal.abort()), { code: 'abandoned' })
  assert.equal(agents.size, 0)
})

test('a session that nobody heard of goes to one later request', async () => {
  const { create, abandon } = scene()
  await abandon('gone')
  assert.deepEqual(await Promise.all([create('a'), create('b')]), ['s1', 's2'])
  assert.equal(await create('gone'), 's3')
})

test('a sender that comes back first keeps its session', async () => {
  const { create, abandon } = scene()
  await abandon('r')
  assert.equal(await create('r'), 's1')
  assert.equal(await create('other'), 's2')
})

test('a spare session is not given away when it could differ from a new one', async () => {
  /** @type {Record<string, (world: ReturnType<typeof scene>) => object | void>} */
  const differences = {
    folder: () => ({ workspace: '/b' }),
    preset: () => ({ agentPreset: 'MINIMAL' }),
    'default preset': ({ presets }) => void (presets.defaultId = 'minimal'),
    'used by a person': ({ agents }) => void agents.set('s1', { session: { seq: 3 } }),
    archived: ({ registry }) => void registry.archivedSessionIds.push('s1'),
  }
  for (const [name, differ] of Object.entries(differences)) {
    const world = scene()
    await world.abandon('gone')
    assert.equal(await world.create('r', differ(world) ?? {}), 's2', name)
  }
})

test('the memory of sessions that were never prompted has a bound', async () => {
  const { maker, create } = scene()
  for (let i = 0; i <= MAX_UNPROMPTED; i++) await create(`r${i}`)
  assert.deepEqual([maker.isNew('s1'), maker.isNew('s2')], [false, true])
})

test('a failure to make a session is a refusal', async () => {
  const { registry, create } = scene()
  await assert.rejects(create('r', { agentPreset: 'absent' }), { code: 'unknown-preset', message: /standard, minimal/ })
  registry.create = () => assert.fail('no such folder')
  await assert.rejects(create('r'), { code: 'not-created', message: 'no such folder' })
})

test('a session that gets no prompt is archived, unless a person has used it', async (t) => {
  t.mock.timers.enable({ apis: ['setTimeout'] })
  const { agents, registry, maker, create, abandon } = scene()
  /** @type {string[]} */
  const archived = []
  Object.assign(registry, { archiveSession: (/** @type {string} */ id) => archived.push(id), unarchiveSession() {} })
  const neverPrompted = await create('never prompted')
  maker.forget(await create('prompted'))
  agents.set(await create('used'), { session: { seq: 3 } })
  const abandoned = await abandon('abandoned')
  t.mock.timers.tick(PROMPT_PATIENCE_MS - 1)
  await setImmediate()
  assert.deepEqual(archived, [])
  t.mock.timers.tick(1)
  await setImmediate()
  assert.deepEqual(archived, [neverPrompted, abandoned])
})
