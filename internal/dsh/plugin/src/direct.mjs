// The methods behind the optional toolsets, plans' checks and a person's consent.
/** @import { Methods } from './types.js' */
/** @import { Jobs } from './direct-shell.mjs' */
/** @import { Tasks } from './tasks.mjs' */
import { consentMethods } from './consent.mjs'
import { fileMethods } from './direct-files.mjs'
import { sessionMethods } from './direct-sessions.mjs'
import { shellMethods } from './direct-shell.mjs'
import { toolMethods } from './direct-tools.mjs'
import { workspaceMethods } from './direct-workspaces.mjs'
import { checkMethods } from './plan-checks.mjs'
import { Refusal, messageOf, serviceWith } from './refusal.mjs'

const SERVICES = [
  'workspaceRegistry', 'sessionQuery', 'agents', 'fs', 'shell', 'webServer', 'tools', 'llm',
  'agentPresets', 'permissionPresets', 'sandboxPolicy', 'approval', 'worktrees', 'costMeter',
]

/**
 * @param {Tasks} tasks
 * @param {Jobs} jobs
 * @returns {Methods}
 */
export function directMethods(tasks, jobs) {
  const { ctx } = tasks
  const methods = {
    ...hostMethods(tasks),
    ...workspaceMethods(ctx),
    ...sessionMethods(tasks),
    ...fileMethods(ctx),
    ...shellMethods(ctx, jobs),
    ...toolMethods(tasks),
    ...checkMethods(ctx),
    ...consentMethods(tasks),
  }
  return Object.fromEntries(Object.entries(methods).map(([name, method]) => [`direct.${name}`, withRefusals(method)]))
}

/**
 * @param {Methods[string]} method
 * @returns {Methods[string]}
 */
function withRefusals(method) {
  return async (params, signal) => {
    try {
      return (await method(params, signal)) ?? {}
    } catch (error) {
      // DSH's services give a code to each failure that they expect.
      const { code } = /** @type {{code?: unknown}} */ (error ?? {})
      throw typeof code === 'string' && !(error instanceof Refusal) ? new Refusal(code, messageOf(error)) : error
    }
  }
}

/**
 * @param {Tasks} tasks
 * @returns {Methods}
 */
function hostMethods(tasks) {
  const { ctx } = tasks
  return {
    async describe() {
      const registry = ctx.get('workspaceRegistry')
      const presets = ctx.get('agentPresets')
      const { rss, heapUsed } = process.memoryUsage()
      return {
        services: {
          ...Object.fromEntries(SERVICES.map((name) => [name, Boolean(ctx.get(name))])),
          sessionArchive: Boolean(registry?.archiveSession),
          sessionUnarchive: Boolean(registry?.unarchiveSession),
          sessionPin: Boolean(registry?.pinSession),
        },
        health: {
          node: process.version,
          platform: process.platform,
          rssMb: Math.round(rss / 2 ** 20),
          heapUsedMb: Math.round(heapUsed / 2 ** 20),
        },
        agentPresets: await presets?.list(),
        defaultAgentPreset: presets?.defaultId,
        sandboxMode: ctx.get('sandboxPolicy')?.resolve().mode,
        permissionPresets: ctx.get('permissionPresets')?.names,
      }
    },

    cost: (/** @type {{sessionId: string}} */ { sessionId }) =>
      serviceWith(ctx, 'costMeter', 'getSessionCost').getSessionCost(sessionId),
  }
}
