import assert from 'node:assert/strict'
import { test } from 'node:test'
import { context, load } from './support.mjs'

const { controllerAdapter } = await load('adapter-controller.mjs')
const { proxyAdapter } = await load('adapter-proxy.mjs')
const { Refusal } = await load('refusal.mjs')

/** @type {(adapter: any) => Promise<string>} */
const outcome = (adapter) => adapter.fork({ sessionId: 's' }).catch((/** @type {any} */ error) => {
  assert.match(error.message, /the cause/)
  return error instanceof Refusal ? error.code : 'in doubt'
})

/** @param {string} [code] */
function failingController(code) {
  const fork = () => Promise.reject(Object.assign(new Error('the cause'), { code }))
  return controllerAdapter(context({ sessionController: { fork } }))
}

/** @param {string} code */
function failingProxy(code) {
  const fork = () => ({ result: { ok: false, error: { code, message: 'the cause' } } })
  return proxyAdapter(context({ apiProxy: { sessions: { fork } } }))
}

test('both versions of DSH give a failure one code', async () => {
  for (const [newer, older, expected] of /** @type {[string, string, string][]} */ ([
    ['session/not-found', 'session-not-found', 'session-not-found'],
    ['session/attachment-invalid', 'attachment-error', 'attachment-error'],
    ['session/model-unavailable', 'model-unavailable', 'model-unavailable'],
    ['session/invalid-time-zone', 'invalid-time-zone', 'invalid-time-zone'],
    ['agent-preset/not-found', 'agent-preset-not-found', 'agent-preset-not-found'],
    ['workspace/not-found', 'workspace-not-found', 'workspace-not-found'],
    ['gateway/bad-request', 'bad-request', 'bad-request'],
    ['session/agent-busy', 'agent-busy', 'in doubt'],
    ['gateway/internal', 'internal', 'in doubt'],
    ['session/new-in-a-later-version', 'unheard-of', 'in doubt'],
  ])) {
    assert.equal(await outcome(failingController(newer)), expected, newer)
    assert.equal(await outcome(failingProxy(older)), expected, older)
  }
  assert.equal(await outcome(failingController('session/writer-held')), 'held-elsewhere')
  assert.equal(await outcome(failingController()), 'in doubt')
})

test('a load that DSH answers with an error fails', async () => {
  const resolveAgent = () => ({ error: { code: 'session/not-found', message: 'no such session' } })
  const adapter = controllerAdapter(context({ sessionController: { resolveAgent } }))
  await assert.rejects(adapter.load('s'), { code: 'session-not-found' })
})

test('a service that has left is refused by name', async () => {
  await assert.rejects(controllerAdapter(context()).list(), { code: 'unsupported', message: /sessionController/ })
})
