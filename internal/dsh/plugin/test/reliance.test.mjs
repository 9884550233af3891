import assert from 'node:assert/strict'
import { readFileSync, readdirSync } from 'node:fs'
import { test } from 'node:test'
import { EVENTS, EXTRAS, SERVICES, lacks, refuseIfLacking } from '../src/reliance.mjs'
import { context } from './support.mjs'

/** @param {RegExp} use whose first group is a name */
function namesUsed(use) {
  const folder = new URL('../src/', import.meta.url)
  const sources = readdirSync(folder).map((file) => readFileSync(new URL(file, folder), 'utf8'))
  const names = new Set(sources.flatMap((source) => [...source.matchAll(use)].map((match) => match[1] ?? '')))
  assert.ok(names.size > 5, 'the pattern no longer finds the uses')
  return [...names]
}

/** A DSH that has the last of each choice of methods. */
function wholeDsh() {
  /** @type {Record<string, any>} */
  const services = {}
  for (const { service, methods } of SERVICES) {
    services[service] ??= {}
    for (const choice of methods.split(' ')) services[service][choice.split('|').at(-1) ?? ''] = () => {}
  }
  services.sessionPersistence.locate = () => ({ kind: 'jsonl' })
  return services
}

test('each service and event that the plugin uses is in reliance.mjs', () => {
  const listed = [...SERVICES.map(({ service }) => service), ...EXTRAS]
  const services = namesUsed(/(?:(?:ctx|scope)\.get\(|service(?:With)?\([\w.#]+, )'(\w+)'/g)
  assert.deepEqual(services.filter((name) => !listed.includes(name)), [])
  assert.deepEqual(namesUsed(/(?:ctx|scope)\.on\('([^']+)'/g).filter((name) => !EVENTS.includes(name)), [])
})

test('a missing method is named, and a feature that is absent as a whole is no lack', () => {
  const services = wholeDsh()
  delete services.goals
  delete services.schedule.edit
  delete services.approval
  assert.deepEqual(lacks(context(services)).map(({ part }) => part), ['schedule.delete or edit', 'the approval service'])
})

test("a DSH that keeps its logs in a database takes no plan's task", () => {
  const services = wholeDsh()
  services.sessionPersistence.locate = () => ({ kind: 'sqlite' })
  refuseIfLacking(context(services), { isInPlan: false })
  assert.throws(() => refuseIfLacking(context(services), { isInPlan: true }), { code: 'unsupported', message: /JSONL/ })
})
