/** @import { Context, Methods } from './types.js' */
import { contains } from './grants.mjs'
import { service } from './refusal.mjs'
import { stateDir } from './state.mjs'

/** @param {any} workspace */
async function describe(workspace) {
  const { id, path, title, createdAt, updatedAt, sessionIds } = workspace
  return { id, path, title, createdAt, updatedAt, sessionCount: sessionIds.length, status: await workspace.status() }
}

/**
 * @param {Context} ctx
 * @returns {Methods}
 */
export function workspaceMethods(ctx) {
  const registry = () => service(ctx, 'workspaceRegistry')
  return {
    async workspaceCreate(/** @type {{path: string, title?: string}} */ { path, title }) {
      const known = await registry().resolveByPath(path)
      return { workspace: await describe(known ?? (await registry().create(path, title || undefined))), created: !known }
    },
    workspaceList: async () => ({ workspaces: await Promise.all(registry().list().map(describe)) }),
    workspaceDelete: async (/** @type {{workspaceId: string}} */ { workspaceId }) => ({ workspaceId, deleted: await registry().delete(workspaceId) }),
  }
}

/**
 * The sandbox for work at a path: DSH's default mode, rooted as a new session in
 * that workspace would be. A workspace that holds dshmcp's settings is never a root.
 * @param {Context} ctx
 * @param {string} [path] a real path
 * @returns {object | undefined} undefined on a DSH that has no sandbox
 */
export function policyAt(ctx, path) {
  const policy = ctx.get('sandboxPolicy')?.resolve()
  if (!policy || !path) return policy
  /** @type {string[]} */
  const roots = ctx.get('workspaceRegistry')?.list().map((/** @type {{path: string}} */ workspace) => workspace.path) ?? []
  const [innermost] = roots.filter((root) => contains(root, path) && !contains(root, stateDir)).sort((a, b) => b.length - a.length)
  return innermost ? { ...policy, workspaceRoot: innermost } : policy
}
