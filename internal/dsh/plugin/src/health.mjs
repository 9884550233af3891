// What `dshmcp doctor` can learn only from inside DSH. It calls no model, and reads no key.
/** @import { Context, Methods } from './types.js' */
import { mkdtempSync, rm } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { messageOf } from './refusal.mjs'
import { lacks } from './reliance.mjs'

const PROBE_TIMEOUT_MS = 10_000

/**
 * @param {Context} ctx
 * @returns {Methods}
 */
export function healthMethods(ctx) {
  return {
    health: async () => ({
      sandbox: await trySandbox(ctx),
      missingKey: await missingDeepSeekKey(ctx),
      lacks: lacks(ctx),
    }),
  }
}

/**
 * Runs a command that does nothing, confined as a new task's commands would be.
 * It gets an empty folder, since DSH's own is often the user's home. The sandbox for Windows refuses a folder
 * that holds the temp folder, and changes the access list of any other for good.
 * @param {Context} ctx
 * @returns {Promise<{mode?: string, failure?: string}>}
 */
async function trySandbox(ctx) {
  const policy = ctx.get('sandboxPolicy')?.resolve()
  const mode = policy?.mode
  const shell = ctx.get('shell')
  if (!shell) return {}
  let workdir
  try {
    workdir = mkdtempSync(join(tmpdir(), 'dshmcp-trial-'))
    const sandboxPolicy = policy && { ...policy, workspaceRoot: workdir }
    const spec = shell.resolve({ command: 'exit 0', workdir, timeoutMs: PROBE_TIMEOUT_MS, sandboxPolicy })
    const { exitCode, stderr } = await (shell.run ? shell.run(spec) : (await shell.execute(spec)).result())
    if (exitCode === 0) return { mode }
    return { mode, failure: `a command that does nothing ended with code ${exitCode}: ${stderr.text.trim()}` }
  } catch (error) {
    return { mode, failure: messageOf(error) }
  } finally {
    if (workdir) rm(workdir, { recursive: true }, () => {})
  }
}

/**
 * DSH 0.1 lists DeepSeek's models with or without a key. 0.2 leaves them out, and its settings have no `get`.
 * @param {Context} ctx
 * @returns {Promise<string | undefined>} the name of the key, if it is known to be missing
 */
async function missingDeepSeekKey(ctx) {
  const keyName = ctx.get('settings')?.get?.('llm-deepseek')?.apiKeyEnv
  const key = keyName && (await ctx.get('credentials')?.describe(keyName))
  return key && !key.configured ? keyName : undefined
}
