// What DSH must know of dshmcp's worktrees: which folders are one, and when one is gone.
/** @import { Context, Methods, Worktree } from './types.js' */
import { existsSync, realpathSync } from 'node:fs'
import { basename, dirname, join } from 'node:path'
import { guarded } from './refusal.mjs'
import { readJson, stateDir } from './state.mjs'

const WORKTREE_NAME = /^([a-z0-9-]+-)?[a-z2-7]{6}$/
/** A path in a worktree that may have been forgotten, or be of a DSH home that has been moved. */
const IN_A_WORKTREE = /([\\/]dshmcp[\\/]worktrees|\.dshmcp)[\\/]([a-z0-9-]+-)?[a-z2-7]{6}([\\/]|$)/

/**
 * Forgets the workspaces of worktrees whose folders are gone. Their sessions stay.
 * @param {Context} ctx
 */
async function tidyWorkspaces(ctx) {
  const registry = ctx.get('workspaceRegistry')
  for (const { id, path } of registry?.list() ?? []) {
    const isOurs = IN_A_WORKTREE.test(path) || worktreeAround(path) !== undefined
    if (isOurs && !existsSync(path)) await registry.delete(id)
  }
  return {}
}

/**
 * @param {unknown} path a real path
 * @returns {Worktree | undefined} dshmcp's record of the worktree that holds it, which no agent can write
 */
export function worktreeAround(path) {
  for (let folder = path; typeof folder === 'string' && folder !== dirname(folder); folder = dirname(folder)) {
    const name = basename(folder)
    const record = WORKTREE_NAME.test(name) && readJson(join(stateDir, 'checkouts', 'made', name))
    if (record && record.Worktree?.path === folder) return record
  }
  return undefined
}

/** @param {Worktree} worktree */
export function privateDirOf(worktree) {
  return join(realpathSync(stateDir), 'private', basename(worktree.Worktree.path))
}

/** @param {Context} ctx */
export function serveWorktrees(ctx) {
  // Worktrees may have been removed while DSH was not running.
  ctx.inject(['workspaceRegistry'], (/** @type {Context} */ scope) => {
    setImmediate(guarded(scope, () => tidyWorkspaces(scope)))
  })
}

/**
 * @param {Context} ctx
 * @returns {Methods}
 */
export function worktreeMethods(ctx) {
  return { tidyWorkspaces: () => tidyWorkspaces(ctx) }
}
