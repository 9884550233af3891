import assert from 'node:assert/strict'
import { execFileSync } from 'node:child_process'
import { mkdirSync, mkdtempSync, realpathSync, writeFileSync } from 'node:fs'
import { join, relative } from 'node:path'
import { test } from 'node:test'
import { load, workspace } from './support.mjs'

const { gitsOwnFiles } = await load('fence-git.mjs')
const { runnerOf } = await load('sandbox-runners.mjs')

const newFolder = () => realpathSync(mkdtempSync(join(workspace, 'fence-')))

/** Runs a script in a new folder, and lists what is guarded in a workspace below it. */
function guardedIn(route, script) {
  const folder = newFolder()
  const env = { ...process.env, GIT_AUTHOR_NAME: 'T', GIT_COMMITTER_NAME: 'T', EMAIL: 't@example.invalid' }
  execFileSync('sh', ['-ec', script], { cwd: folder, env })
  const root = join(folder, route)
  return gitsOwnFiles(root).map((path) => relative(root, path))
}

test('hooks are guarded wherever the settings that name them lie', () => {
  const included = `git init -q; git config include.path ../shared.config; git config -f shared.config core.hooksPath hooks`
  for (const route of ['.git', 'shared.config', 'hooks']) assert.ok(guardedIn('.', included).includes(route), route)

  const linked = `git init -q main; cd main; git commit -qm a --allow-empty; git config core.hooksPath .hooks
    git worktree add -q ../linked`
  for (const route of ['.git', '.hooks']) assert.ok(guardedIn('linked', linked).includes(route), route)

  const neighbours = 'git init -q shop; git -C shop config core.hooksPath .hooks'
  for (const route of ['shop/.git', 'shop/.hooks']) assert.ok(guardedIn('.', neighbours).includes(route), route)
})

test('the Git directory of a submodule is guarded at any depth', () => {
  const nested = `git init -q; git init -q a; git init -q a/b
    git config -f .gitmodules submodule.a.path a; git config -f a/.gitmodules submodule.b.path b`
  for (const route of ['a/.git', 'a/b/.git']) assert.ok(guardedIn('.', nested).includes(route), route)
})

test('Landlock is allowed all that lies beside the way to a hidden path', () => {
  const home = newFolder()
  for (const name of ['secret', 'skills']) mkdirSync(join(home, name))
  writeFileSync(join(home, 'token'), '')
  const grants = [{ kind: 'hide', at: join(home, 'secret') }, { kind: 'mask', at: join(home, 'token') }]
  const words = runnerOf(['landlock-run']).grant(['landlock-run', '--ro', '/'], grants, '')
  assert.deepEqual(words.filter((word) => word.startsWith(home) || `${home}/`.startsWith(word)), [join(home, 'skills')])
})
