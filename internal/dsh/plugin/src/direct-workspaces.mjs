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
      const workspace = known ?? (await registry().create(path, title || undefined))
      return { workspace: await describe(workspace), created: !known }
    },
    workspaceList: async () => ({ workspaces: await Promise.all(registry().list().map(describe)) }),
    workspaceDelete: async (/** @type {{workspaceId: string}} */ { workspaceId }) =>
      ({ workspaceId, deleted: await registry().delete(workspaceId) }),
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
  /** @type {{path: string}[]} */
  const workspaces = ctx.get('workspaceRegistry')?.list() ?? []
  const roots = workspaces.map((workspace) => workspace.path).filter((root) => !contains(root, stateDir))
  const [innermost] = roots.filter((root) => contains(root, path)).sort((a, b) => b.length - a.length)
  return innermost ? { ...policy, workspaceRoot: innermost } : policy
}
