// Runs a plan's checks and set-up commands. They are code that an agent wrote, so they run only in DSH's sandbox.
/** @import { Context, Methods, Policy, Setting, Variables } from './types.js' */
import { rm } from 'node:fs'
import { sep } from 'node:path'
import { Refusal, guarded, messageOf, service } from './refusal.mjs'
import { findUse, quoted } from './sandbox.mjs'
import { isPowerShell, settingVariables, variablesFor } from './sandbox-variables.mjs'

/** DSH keeps only the end of the output, but has to read all of it, on the thread that serves its user. */
export const MAX_OUTPUT_BYTES = 256 * 1024 * 1024
const FLOOD_WATCH_MS = 250
const TAIL_LENGTH = 2000
/** A shorter value would be found all over any output. */
const MIN_MASKED_LENGTH = 4

/**
 * @typedef {object} Check
 * @property {string} command as its author wrote it
 * @property {string} [script] the same for bash, with each line held to its status
 * @property {string} dir where it runs
 * @property {Setting} setting
 * @property {boolean} [ofHead] it checks the plan's head, and so has caches that no agent can write
 * @property {boolean} [readOnly] it may not write in `dir`
 * @property {number} timeoutMs
 * @property {number} [maxListBytes] its standard output is wanted whole and apart, up to this size
 */

/**
 * @typedef {object} Ending
 * @property {number | null} exitCode
 * @property {string | null} signal
 * @property {'timeout' | 'flood'} [stopped]
 * @property {string} output
 * @property {string} [list] its standard output, if that was wanted; `output` then has the rest
 * @property {boolean} [hidCheckout]
 */

/** @type {Set<{check: Check, startedAt: number, tail(): string}>} */
const underWay = new Set()

/** @param {string} planId */
export function runningChecks(planId) {
  const own = [...underWay].filter(({ check }) => check.setting.planId === planId)
  return own.map(({ check, startedAt, tail }) => ({ command: check.command, ms: Date.now() - startedAt, tail: tail() }))
}

/**
 * @param {Context} ctx
 * @returns {Methods}
 */
export function checkMethods(ctx) {
  /** @type {Set<{dir: string, stopper: AbortController, ending: Promise<Ending>}>} */
  const begun = new Set()
  return {
    runCheck(check, callerLeft) {
      const stopper = new AbortController()
      const ending = runCheck(ctx, check, AbortSignal.any([callerLeft, stopper.signal]))
      const call = { dir: check.dir, stopper, ending }
      begun.add(call)
      return ending.finally(() => begun.delete(call))
    },
    // A command outlives its caller for a moment, and may still write. This returns once none is left in a folder.
    async endChecks({ dir }) {
      const inside = [...begun].filter((call) => (call.dir + sep).startsWith(dir + sep))
      for (const { stopper } of inside) stopper.abort()
      await Promise.allSettled(inside.map(({ ending }) => ending))
    },
  }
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
  const { dir: workspaceRoot, setting, ofHead, readOnly } = check
  /** @type {Policy} */
  const policy = { mode: readOnly ? 'read-only' : 'workspace-write', workspaceRoot, check: { setting, ofHead } }
  const secrets = secretsOf(policy)
  const running = await start(ctx, check, policy, secrets)
  const tail = () => masked(running.observed?.stdout.readFrom(0).text ?? '', secrets).slice(-TAIL_LENGTH)
  const listed = { check, startedAt: Date.now(), tail }
  underWay.add(listed)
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
    underWay.delete(listed)
    clearTimeout(timeout)
    clearInterval(floodWatch)
  }

  const { stdoutSpillPath, stderrSpillPath, ...read } = running.readOutput()
  const list = check.maxListBytes ? running.observed.stdout.readFrom(0) : undefined
  const output = masked(list ? running.observed.stderr.readFrom(0).text : read.delta, secrets)
  if (list?.lossy) stopped ??= 'flood'
  // Windows may refuse while a process that the command left has the file open, and that must not void the check.
  for (const path of [stdoutSpillPath, stderrSpillPath]) if (path) rm(path, () => {})
  if (running.sandbox?.runnerFailed) throw noSandbox(output)
  // A command that DSH could not start, or ended as it shut down, has neither passed nor failed.
  if (!stopped && running.status === 'killed' && isHostsDoing(running)) {
    throw new Error(`DSH did not run the command to its end: ${output}`)
  }
  // PowerShell's tests, such as Test-Path, print their verdict and exit with 0 either way.
  const saidNo = isPowerShell(service(ctx, 'shell')) && running.exitCode === 0 && output.trim() === 'False'
  const exitCode = saidNo ? 1 : running.exitCode
  const ending = { exitCode, signal: running.signal, stopped, output, hidCheckout: policy.check?.hidesCheckout }
  return list && !stopped ? { ...ending, list: masked(list.text, secrets) } : ending
}

/**
 * @param {Policy} policy
 * @returns {Variables} the plan's secret variables, expanded
 */
function secretsOf(policy) {
  const names = Object.keys(policy.check?.setting.secrets ?? {})
  const use = names.length > 0 && findUse(policy, () => undefined)
  const all = use ? variablesFor(use) : {}
  return Object.fromEntries(names.map((name) => [name, all[name] ?? process.env[name] ?? '']))
}

/**
 * @param {string} text
 * @param {Variables} secrets
 */
function masked(text, secrets) {
  const longestFirst = Object.entries(secrets).sort(([, a], [, b]) => b.length - a.length)
  for (const [name, value] of longestFirst) {
    if (value.length >= MIN_MASKED_LENGTH) text = text.replaceAll(value, () => `[${name}]`)
  }
  return text
}

/**
 * The script gets a process group of its own, so that a `kill 0` with which it stops its servers spares the sandbox.
 * Its own shell outlives that signal too, and so still gives its status.
 * @param {string} script
 * @param {boolean} [keepsStreamsApart]
 */
export function forBash(script, keepsStreamsApart) {
  return [
    // One stream keeps the order of the lines, and keeps DSH from taking any of them for the sandbox's own.
    ...(keepsStreamsApart ? [] : ['exec 2>&1']),
    'set -m',
    `"$BASH" -c ${quoted(`trap : TERM; ${script}`)} &`,
    'set +m',
    'group=$!',
    `trap 'kill -KILL -- -$group; trap - TERM; kill $$' TERM`,
    'wait $group 2>/dev/null',
    'status=$?',
    'kill -KILL -- -$group 2>/dev/null',
    'exit $status',
  ].join('\n')
}

/** @param {string} command */
export function forPowerShell(command) {
  // PowerShell would exit with 1 whatever a program's code.
  const guard = 'if (!$?) { if ($LASTEXITCODE) { exit $LASTEXITCODE } else { exit 1 } }'
  const source = Buffer.from(command).toString('base64')
  return [
    // PowerShell would take this for a variable of its own, and find it empty.
    '$DSHMCP_ITEM = $env:DSHMCP_ITEM',
    `$dshmcpText = [Text.Encoding]::UTF8.GetString([Convert]::FromBase64String('${source}'))`,
    '$dshmcpAll = @([ScriptBlock]::Create($dshmcpText).Ast.EndBlock.Statements)',
    // The guard follows the last statement of each line. Going backwards keeps the earlier offsets true.
    'for ($dshmcpAt = $dshmcpAll.Count - 1; $dshmcpAt -ge 0; $dshmcpAt--) {',
    '  $dshmcpEnd = $dshmcpAll[$dshmcpAt].Extent',
    '  if ($dshmcpEnd.EndLineNumber -ne $dshmcpAll[$dshmcpAt + 1].Extent.StartLineNumber) {',
    `    $dshmcpText = $dshmcpText.Insert($dshmcpEnd.EndOffset, '; ${guard}')`,
    '  }',
    '}',
    'if (!$dshmcpAll) { exit 1 }',
    'Invoke-Expression $dshmcpText',
    'exit 0',
  ].join('\n')
}

/** @param {{signal: string | null}} running */
function isHostsDoing({ signal }) {
  return signal === null || signal === 'SIGTERM'
}

/**
 * @param {Context} ctx
 * @param {Check} check
 * @param {Policy} sandboxPolicy
 * @param {Variables} secrets
 * @returns {Promise<any>} DSH's handle, with no time limit of DSH's: it would cut any to ten minutes
 */
async function start(ctx, { command, script, dir, maxListBytes }, sandboxPolicy, secrets) {
  const shell = service(ctx, 'shell')
  if (!shell.sandboxMode) throw noSandbox('its shell is not a sandboxed one')
  const text = isPowerShell(shell) ? forPowerShell(command) : forBash(script ?? command, Boolean(maxListBytes))
  const request = { command: text, workdir: dir, onExpiry: 'none', sandboxPolicy, stdoutMaxBytes: maxListBytes }
  const spec = shell.resolve(settingVariables(shell, request, secrets))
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
