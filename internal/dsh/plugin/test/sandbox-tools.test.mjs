import assert from 'node:assert/strict'
import { userInfo } from 'node:os'
import { join } from 'node:path'
import { test } from 'node:test'
import { tools } from '../src/sandbox-tools.mjs'

/** @param {Record<string, string>} env */
const mavenFolder = (env) => tools(env).find(({ name }) => name === 'maven')?.usual

test("Java's tools keep their caches in the home that Java uses", () => {
  assert.equal(mavenFolder({ HOME: '/elsewhere' }), join(userInfo().homedir, '.m2'))
  assert.equal(mavenFolder({ JAVA_TOOL_OPTIONS: '-Xmx1g -Duser.home=/chosen -ea' }), join('/chosen', '.m2'))
})
