import assert from 'node:assert/strict'
import { join } from 'node:path'
import { test } from 'node:test'
import { load, stateDir, workspace } from './support.mjs'

const { keepGitReadOnly } = await load('git-access.mjs')
const { writeJson } = await load('state.mjs')

test('DSH grants the Git directory in a worktree of its own, and not in one of ours', () => {
  const [gitDir, cache] = [join(workspace, '.git'), join(workspace, 'cache')]
  const path = join(stateDir, 'worktrees', 'abcdef')
  const record = { Worktree: { path, gitDir: join(gitDir, 'worktrees', 'abcdef') } }
  writeJson(join(stateDir, 'checkouts', 'made', 'abcdef'), record)
  const sandboxPolicy = new class {
    /** @param {string} workspaceRoot */
    resolve(workspaceRoot) {
      return { workspaceRoot, additionalWritableRoots: [gitDir, cache] }
    }
  }()
  keepGitReadOnly(sandboxPolicy)
  assert.deepEqual(sandboxPolicy.resolve(path).additionalWritableRoots, [cache])
  assert.deepEqual(sandboxPolicy.resolve(join(workspace, 'theirs')).additionalWritableRoots, [gitDir, cache])
})
