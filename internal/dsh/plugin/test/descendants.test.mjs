import assert from 'node:assert/strict'
import { test } from 'node:test'
import { setImmediate } from 'node:timers/promises'
import { context, load } from './support.mjs'

const { Descendants } = await load('descendants.mjs')
const { Works } = await load('works.mjs')

/** A task with a subagent and a subagent of that, beside a person's session with one of its own. */
function family(flush) {
  const agent = (id, parentSession) => {
    const header = parentSession ? { origin: 'subagent', parentSession } : {}
    return [id, { id, status: 'running', session: { id, header } }]
  }
  const agents = new Map([
    agent('task'), agent('child', 'task'), agent('grandchild', 'child'), agent('person'), agent('theirs', 'person'),
  ])
  const sessions = { get: (id) => agents.get(id)?.session, flush }
  const task = { agent: agents.get('task'), record: {}, ledger: { works: new Works() }, countSubagent() {} }
  const descendants = new Descendants(context({ agents, sessions }), new Map([['task', task]]))
  for (const loaded of agents.values()) descendants.add(loaded)
  return (id) => descendants.flushParents(agents.get(id))
}

test("a step waits for the logs that name a task's subagent, and for no others", async () => {
  const expected = { child: ['task'], grandchild: ['child', 'task'], task: [], person: [], theirs: [] }
  for (const [id, parents] of Object.entries(expected)) {
    const flushed = []
    const step = family(async (session) => {
      await setImmediate()
      flushed.push(session.id)
    })
    await step(id)
    assert.deepEqual(flushed, parents, id)
  }
})

test("a parent's log that cannot be written does not fail the subagent", async () => {
  const step = family(() => {
    throw new Error('the disk is full')
  })
  await assert.doesNotReject(step('grandchild'))
})

test("a subagent that is loaded after its parent has gone is still its task's", () => {
  const task = { record: {}, ledger: { works: new Works() }, countSubagent() {} }
  task.ledger.works.discover('child')
  const descendants = new Descendants(context({ agents: new Map() }), new Map([['task', task]]))
  for (const [id, parentSession] of [['orphan', 'child'], ['theirs', 'unknown']]) {
    descendants.add({ id, session: { header: { origin: 'subagent', parentSession } } })
  }
  assert.equal(descendants.taskOf('orphan'), task)
  assert.equal(descendants.taskOf('theirs'), undefined)
})
