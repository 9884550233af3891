// What DSH must know of dshmcp's worktrees: where their caches are, and when one is gone.
/** @import { Context, Methods } from './types.js' */
import { existsSync, realpathSync } from 'node:fs'
import { isAbsolute, join, relative, sep } from 'node:path'
import { guarded } from './refusal.mjs'
import { readJson, stateDir } from './state.mjs'

/** A path in a worktree of any DSH home, since this one may have been moved. */
const IN_A_WORKTREE = /[\\/]dshmcp[\\/]worktrees[\\/]([a-z0-9-]+-)?[a-z2-7]{6}([\\/]|$)/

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
 * @param {string} path a real path
 * @returns {string | undefined} the name of this home's worktree that holds it
 */
function worktreeAround(path) {
  const route = relative(join(realpathSync(stateDir), 'worktrees'), path)
  const [name] = route.split(sep)
  return name && name !== '..' && !isAbsolute(route) ? name : undefined
}

/**
 * The variables come from dshmcp's record of the worktree, which no agent can write.
 * @param {unknown} directory
 * @returns {Record<string, string> | undefined}
 */
function cacheVariables(directory) {
  const name = typeof directory === 'string' ? worktreeAround(directory) : undefined
  return name ? readJson(join(stateDir, 'checkouts', 'made', name))?.Env : undefined
}

/**
 * The sandbox makes the home read-only, so tools that cache there fail. This points them at the worktree's own
 * cache. DSH has no hook for a command's variables, so it wraps the shell; other folders' commands pass as they are.
 * @param {Context} ctx
 * @returns {() => void} undoes it
 */
function pointAtCaches(ctx) {
  const shell = Object.getPrototypeOf(ctx.get('shell'))
  const { resolve } = shell
  if (typeof resolve !== 'function') return () => {}
  let wanted = true
  /** @type {(this: unknown, request: any) => unknown} */
  const withCaches = function (request) {
    const directory = request?.sandboxPolicy?.workspaceRoot ?? request?.workdir
    const caches = wanted && existsSync(stateDir) ? cacheVariables(directory) : undefined
    return resolve.call(this, caches ? { ...request, env: { ...caches, ...request.env } } : request)
  }
  shell.resolve = withCaches
  return () => {
    wanted = false
    // Another plugin may have wrapped ours since, and must keep its own.
    if (shell.resolve === withCaches) shell.resolve = resolve
  }
}

/** @param {Context} ctx */
export function serveWorktrees(ctx) {
  ctx.inject(['shell'], guarded(ctx, (/** @type {Context} */ scope) => {
    scope.effect(() => guarded(scope, pointAtCaches(scope)))
  }))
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
