// Runs a plan's checks and set-up commands. They are code that an agent wrote, so they run only in DSH's sandbox.
/** @import { Context, Methods } from './types.js' */
import { rm } from 'node:fs'
import { Refusal, guarded, messageOf, service } from './refusal.mjs'

/** DSH keeps only the end of the output, but has to read all of it, on the thread that serves its user. */
export const MAX_OUTPUT_BYTES = 256 * 1024 * 1024
const FLOOD_WATCH_MS = 250

/**
 * @typedef {object} Check
 * @property {string} command
 * @property {string} dir where it runs, and the only place where it may write
 * @property {Record<string, string>} [env]
 * @property {number} timeoutMs
 */

/** @typedef {{exitCode: number | null, signal: string | null, stopped?: 'timeout' | 'flood', output: string}} Ending */

/**
 * @param {Context} ctx
 * @returns {Methods}
 */
export function checkMethods(ctx) {
  return { runCheck: (check, signal) => runCheck(ctx, check, signal) }
}

/**
 * A failure of the sandbox is a Refusal, and never an ending.
 * @param {Context} ctx
 * @param {Check} check
 * @param {AbortSignal} callerLeft
 * @returns {Promise<Ending>}
 */
export async function runCheck(ctx, check, callerLeft) {
  callerLeft.throwIfAborted()
  const running = await start(ctx, check)
  /** @type {Ending['stopped']} */
  let stopped
  const stop = guarded(ctx, (/** @type {Ending['stopped']} */ why) => {
    stopped ??= why
    running.kill()
  })
  const written = { stdout: 0, stderr: 0 }
  const floodWatch = setInterval(guarded(ctx, () => {
    written.stdout = running.observed?.stdout.readFrom(written.stdout).nextOffset ?? 0
    written.stderr = running.observed?.stderr.readFrom(written.stderr).nextOffset ?? 0
    if (written.stdout + written.stderr > MAX_OUTPUT_BYTES) stop('flood')
  }), FLOOD_WATCH_MS)
  const timeout = setTimeout(() => stop('timeout'), check.timeoutMs)
  callerLeft.addEventListener('abort', () => stop(undefined))
  if (callerLeft.aborted) stop(undefined)
  try {
    await running.done
  } finally {
    clearTimeout(timeout)
    clearInterval(floodWatch)
  }

  const { delta, stdoutSpillPath, stderrSpillPath } = running.readOutput()
  // Windows may refuse while a process that the command left has the file open, and that must not void the check.
  for (const path of [stdoutSpillPath, stderrSpillPath]) if (path) rm(path, () => {})
  if (running.sandbox?.runnerFailed) throw noSandbox(delta)
  // A command that DSH could not start, or ended as it shut down, has neither passed nor failed.
  if (!stopped && running.status === 'killed' && isHostsDoing(running)) {
    throw new Error(`DSH did not run the command to its end: ${delta}`)
  }
  // PowerShell's tests, such as Test-Path, print their verdict and exit with 0 either way.
  const saidNo = isPowerShell(service(ctx, 'shell')) && running.exitCode === 0 && delta.trim() === 'False'
  return { exitCode: saidNo ? 1 : running.exitCode, signal: running.signal, stopped, output: delta }
}

/** @param {object} shell DSH's, which is PowerShell on Windows unless the user has chosen otherwise */
function isPowerShell(shell) {
  return 'pwshPath' in shell
}

/**
 * One stream keeps the order of the lines, and keeps DSH from taking any of them for the sandbox's own.
 * @param {string} command
 */
function forBash(command) {
  return `exec 2>&1; ${command}`
}

/** @param {string} command */
function forPowerShell(command) {
  return [
    // PowerShell would take this for a variable of its own, and find it empty.
    '$DSHMCP_ITEM = $env:DSHMCP_ITEM',
    // Only inside the sandbox is it known which temp folder may be written.
    "foreach ($variable in Get-ChildItem env: | Where-Object Value -like '%TEMP%*') {",
    "  Set-Item -LiteralPath ('env:' + $variable.Name) -Value $variable.Value.Replace('%TEMP%', $env:TEMP)",
    '}',
    command,
    // PowerShell would exit with 1 whatever a program's code.
    'if ($?) { exit 0 } elseif ($LASTEXITCODE) { exit $LASTEXITCODE } else { exit 1 }',
  ].join('\n')
}

/** @param {{signal: string | null}} running */
function isHostsDoing({ signal }) {
  return signal === null || signal === 'SIGTERM'
}

/**
 * @param {Context} ctx
 * @param {Check} check
 * @returns {Promise<any>} DSH's handle, with no time limit of DSH's: it would cut any to ten minutes
 */
async function start(ctx, { command, dir, env }) {
  const shell = service(ctx, 'shell')
  if (!shell.sandboxMode) throw noSandbox('its shell is not a sandboxed one')
  const spec = shell.resolve({
    command: isPowerShell(shell) ? forPowerShell(command) : forBash(command),
    workdir: dir,
    env,
    onExpiry: 'none',
    sandboxPolicy: { mode: 'workspace-write', workspaceRoot: dir },
  })
  try {
    return shell.start ? shell.start(spec) : await shell.execute(spec)
  } catch (error) {
    throw /** @type {Error} */ (error).name === 'SandboxUnavailableError' ? noSandbox(messageOf(error)) : error
  }
}

/** @param {string} detail */
function noSandbox(detail) {
  return new Refusal('no-sandbox', `DSH has no working sandbox to run checks in (${detail.trim()}); run dshmcp doctor`)
}
