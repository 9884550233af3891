// Which files turn the grant on is tested in Go, against dshmcp's own reader.
import assert from 'node:assert/strict'
import { dirname } from 'node:path'
import { test } from 'node:test'
import { configure, load, stateDir, workspace } from './support.mjs'

const { grantRefusal } = await load('grants.mjs')

const refusalIn = (/** @type {string} */ cwd) => grantRefusal({ session: { header: { cwd } } })

test('no file, and a file that is not TOML, grant nothing', () => {
  assert.equal(refusalIn(workspace).code, 'grant-forbidden')
  for (const tail of ['[unclosed', 'a = "unclosed', 'a = [1, 2', 'a = {b = 1', 'a = "\\q"', 'a = 1 b = 2']) {
    configure(`approvals.allow_client = true\n${tail}`)
    assert.equal(refusalIn(workspace)?.code, 'grant-forbidden', tail)
  }
})

test('an agent that could write the settings gets no grant', () => {
  configure('approvals.allow_client = true')
  assert.equal(refusalIn(workspace), undefined)
  assert.match(refusalIn(dirname(stateDir)).message, /could grant to itself/)
  assert.equal(refusalIn(`${workspace}-deleted`).code, 'grant-forbidden')
})
