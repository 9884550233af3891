// Makes the sandbox of a task's commands, and of a plan's checks, as good as the user's checkout: its dependencies,
// caches and variables. DSH has no hook for any of that, so this wraps its services. Other commands pass as they are.
/** @import { Abilities, Context, Grant, Methods, Policy, Setting, Use, Variables } from './types.js' */
import { existsSync, lstatSync, mkdirSync, realpathSync } from 'node:fs'
import { delimiter, dirname, isAbsolute, join } from 'node:path'
import { fenceAround, fenceGrants } from './fence.mjs'
import { fenceFiles, fenceSearches, watchToolCalls } from './fence-tools.mjs'
import { contains } from './grants.mjs'
import { wrapMethod } from './patching.mjs'
import { guarded } from './refusal.mjs'
import { cachesFor } from './sandbox-caches.mjs'
import { seeThroughLayers } from './sandbox-files.mjs'
import { BUBBLEWRAP, NO_ABILITIES, runnerOf } from './sandbox-runners.mjs'
import { inherited, isPowerShell, settingVariables, variablesFor } from './sandbox-variables.mjs'
import { stateDir } from './state.mjs'
import { privateDirOf, worktreeAround } from './worktrees.mjs'

const FULL_ACCESS = 'danger-full-access'

/** Whether DSH's sandbox passes through this module. A DSH that has changed its insides does without. */
let isShaping = false

/** @typedef {(sessionId: string) => {setting?: Setting} | undefined} DelegationOf */

/**
 * @param {Context} ctx
 * @param {DelegationOf} delegationOf
 */
export function shapeSandbox(ctx, delegationOf) {
  const useOf = (/** @type {Policy | undefined} */ policy) => policy && findUse(policy, delegationOf)
  /** @type {[string, (service: any) => (() => void) | undefined][]} */
  const wraps = [
    ['sandbox', (sandbox) => wrapConfine(sandbox, useOf)],
    ['shell', (shell) => wrapResolve(shell, useOf)],
    ['fs', seeThroughLayers],
    ['fs', fenceFiles],
    ['subprocess', fenceSearches],
  ]
  for (const [name, wrap] of wraps) {
    ctx.inject([name], guarded(ctx, (/** @type {Context} */ scope) => {
      scope.effect(() => guarded(scope, wrap(scope.get(name)) ?? (() => {})))
    }))
  }
  ctx.effect(() => guarded(ctx, watchToolCalls(ctx, useOf)))
}

/**
 * @param {Policy} policy
 * @param {DelegationOf} delegationOf
 * @returns {Use | undefined} undefined for a command that is none of ours
 */
export function findUse({ workspaceRoot, mode, sessionId, check, isSearch }, delegationOf) {
  const delegation = check ?? (sessionId ? delegationOf(sessionId) : undefined)
  const worktree = worktreeAround(workspaceRoot)
  if (!worktree && !delegation) return undefined
  const setting = delegation?.setting?.planId ? delegation.setting : undefined
  return {
    root: existsSync(workspaceRoot) ? realpathSync(workspaceRoot) : workspaceRoot,
    worktree,
    setting,
    planId: setting?.planId ?? worktree?.Owner,
    privateDir: worktree ? privateDirOf(worktree) : join(realpathSync(stateDir), 'caches', setting?.scratch ?? ''),
    isReadOnly: mode === 'read-only',
    isCheck: Boolean(check),
    isHead: Boolean(check?.ofHead),
    isSearch: Boolean(isSearch),
    isFenced: Boolean(delegation),
  }
}

/**
 * The shell, the persistent shell and `run_code` all come this way.
 * @param {object} sandbox
 * @param {(policy: Policy) => Use | undefined} useOf
 */
function wrapConfine(sandbox, useOf) {
  const undo = wrapMethod(sandbox, 'confine', (confine) => function (argv, policy, ...rest) {
    const confined = confine.call(this, argv, policy, ...rest)
    const use = process.platform === 'win32' ? undefined : useOf(policy)
    if (!use) return confined
    const shape = (/** @type {{argv: string[]}} */ plain) => ({ ...plain, argv: shaped(plain.argv, argv, use, policy) })
    return confined instanceof Promise ? confined.then(shape) : shape(confined)
  })
  isShaping = Boolean(undo)
  return undo
}

/**
 * @param {string[]} confined the sandbox's words, `--` and the command
 * @param {string[]} command
 * @param {Use} use
 * @param {Policy} policy
 */
export function shaped(confined, command, use, policy) {
  const { abilities, grant } = runnerOf(confined)
  const { grants, variables } = shapeOf(use, abilities)
  if (policy.check) policy.check.hidesCheckout = abilities.hides
  const options = grant(confined.slice(0, -command.length - 1), grants, use.privateDir)
  const assignments = Object.entries(variables).map(([name, value]) => `${name}=${value}`)
  return [...options, '--', '/usr/bin/env', ...assignments, onOwnPath(command[0]), ...command.slice(1)]
}

/**
 * A plan's PATH need not lead to the shell.
 * @param {string} program
 */
function onOwnPath(program) {
  const candidates = (process.env.PATH ?? '').split(delimiter).map((folder) => join(folder, program))
  return (!isAbsolute(program) && candidates.find((file) => isAbsolute(file) && existsSync(file))) || program
}

/**
 * @param {Use} use
 * @param {Abilities} abilities
 * @returns {{grants: Grant[], variables: Variables}} all its variables but the secret ones, which a check sets itself
 */
function shapeOf(use, abilities) {
  const base = inherited()
  const open = { ...use, setting: use.setting && { ...use.setting, secrets: undefined } }
  const variables = use.isSearch ? {} : variablesFor(open, base)
  // A plan's task has room to write even when it is read-only. Any other has caches only with a worktree.
  const hasRoom = !use.isSearch && Boolean(use.setting || (use.worktree && !use.isReadOnly))
  const temp = hasRoom && use.isReadOnly && abilities.writes ? privateTemp(use, abilities) : undefined
  const caches = hasRoom ? cachesFor(use, { ...base, ...variables }, abilities) : undefined
  const grants = [
    ...(temp?.grants ?? []),
    ...(caches?.grants ?? []),
    ...worktreeGrants(use, abilities, hasRoom),
    ...(use.isFenced ? fenceOf(use) : []),
  ]
  // A mount on a folder covers those that were made in it before.
  const outermostFirst = grants.filter(isSafe).sort((a, b) => a.at.length - b.at.length)
  return { grants: outermostFirst, variables: { ...variables, ...temp?.variables, ...caches?.variables } }
}

/**
 * @param {Use} use
 * @returns {Grant[]}
 */
function fenceOf({ root, worktree, isCheck, isReadOnly, setting }) {
  const writable = isCheck && worktree ? worktree.Worktree.path : root
  const fence = fenceAround(writable, isReadOnly ? undefined : { protectedFiles: setting?.frozen })
  const grants = fenceGrants(fence, writable).filter(({ kind }) => kind !== 'pin' || !isReadOnly)
  // A workspace in a covered folder must stay as DSH gave it, unless that folder is the DSH home.
  const isInHome = fence.frozen.some((frozen) => contains(frozen, root))
  if (worktree || isInHome || !fence.covered.some((folder) => contains(folder, root))) return grants
  return [...grants, isReadOnly ? { kind: 'read', at: root } : { kind: 'write', from: root, at: root }]
}

/**
 * A command may have put a link where a folder was, to have the next one mount something elsewhere.
 * @param {Grant} grant
 */
function isSafe({ kind, at }) {
  if (kind !== 'layer') return true
  if (!lstatSync(at, { throwIfNoEntry: false }) && isReal(dirname(at))) mkdirSync(at)
  return isReal(at)
}

/** @param {string} path */
function isReal(path) {
  return existsSync(path) && realpathSync(path) === path
}

/**
 * @param {Use} use
 * @param {Abilities} abilities
 * @returns {{grants: Grant[], variables: Variables}}
 */
function privateTemp({ privateDir, root }, { mounts }) {
  const from = join(privateDir, 'tmp')
  mkdirSync(from, { recursive: true, mode: 0o700 })
  const at = mounts ? '/tmp' : from
  return { grants: [{ kind: 'write', from, at }, { kind: 'read', at: root }], variables: { TMPDIR: at } }
}

/**
 * @param {Use} use
 * @param {Abilities} abilities
 * @param {boolean} hasRoom
 * @returns {Grant[]}
 */
function worktreeGrants(use, abilities, hasRoom) {
  const { worktree, root, isCheck, isReadOnly } = use
  if (!worktree) return []
  const { path, repositoryRoot, gitDir } = worktree.Worktree
  /** @type {(at: string) => Grant} */
  const readable = (at) => ({ kind: 'read', at })
  /** @type {(at: string) => Grant} */
  const writable = (at) => ({ kind: 'write', from: at, at })
  /** @type {Grant[]} */
  const grants = []
  // Whatever way back to the checkout nobody has foreseen makes the check red, and never green.
  if (isCheck && existsSync(repositoryRoot)) grants.push({ kind: 'hide', at: repositoryRoot })
  // Bubblewrap hides these too if they lie in /tmp.
  const links = (worktree.Links ?? []).map((name) => join(repositoryRoot, name))
  grants.push(...[dirname(dirname(gitDir)), ...links].map(readable))
  // In the checkout, a check that runs in a subfolder can write above it.
  if (isCheck && !isReadOnly) grants.push(writable(path))
  else grants.push(readable(path), isReadOnly ? readable(root) : writable(root))
  for (const { At } of worktree.Given ?? []) {
    if ((isReadOnly || !contains(root, At)) && isReal(At)) grants.push(hasRoom ? writable(At) : readable(At))
  }
  return [...grants, ...layerGrants(use, abilities)]
}

/**
 * @param {Use} use
 * @param {Abilities} abilities
 * @returns {Grant[]}
 */
function layerGrants({ worktree, privateDir }, abilities) {
  const layers = (worktree?.Layers ?? []).filter(({ Lower }) => existsSync(Lower) && abilities.canLayer(Lower))
  return layers.map(({ Lower, Upper, At }) => ({ kind: 'layer', lowers: [Lower], upper: join(privateDir, Upper), at: At }))
}

/**
 * Serves the commands that `confine` does not: those with full access, and PowerShell's.
 * @param {object} shell
 * @param {(policy: Policy | undefined) => Use | undefined} useOf
 */
function wrapResolve(shell, useOf) {
  return wrapMethod(shell, 'resolve', (resolve) => function (request) {
    const isFree = request?.sandboxPolicy?.mode === FULL_ACCESS
    const isServed = isShaping && !isFree && process.platform !== 'win32'
    const use = isServed ? undefined : useOf(request?.sandboxPolicy)
    if (!use) return resolve.call(this, request)
    // On Windows only the sandbox knows which temp folder may be written.
    const abilities = { ...NO_ABILITIES, ...(isPowerShell(shell) && { temp: '%TEMP%' }) }
    const variables = isFree ? variablesFor(use) : shapeOf(use, abilities).variables
    const command = isFree ? withLayers(request.command, use) : request.command
    return resolve.call(this, settingVariables(shell, { ...request, command }, variables))
  })
}

/**
 * A command that was allowed out of the sandbox still needs the worktree's dependencies.
 * @param {string} command
 * @param {Use} use
 */
function withLayers(command, use) {
  const layers = layerGrants(use, BUBBLEWRAP.abilities).filter(isSafe)
  if (layers.length === 0) return command
  const options = BUBBLEWRAP.grant([onOwnPath('bwrap'), '--dev-bind', '/', '/'], layers, use.privateDir)
  return `exec ${[...options, '--', onOwnPath('bash'), '-c', command].map(quoted).join(' ')}`
}

/** @param {string} word */
export function quoted(word) {
  return `'${word.replaceAll("'", `'\\''`)}'`
}

/**
 * @param {Context} ctx
 * @returns {Methods}
 */
export function sandboxMethods(ctx) {
  return {
    async confinement() {
      const confined = isShaping && (await ctx.get('sandbox').confine(['true'], { mode: 'read-only', workspaceRoot: stateDir }))
      const { name, abilities } = runnerOf(confined ? confined.argv : [])
      return { sandbox: name, layers: abilities.canLayer() }
    },

    async sandboxTraits(/** @type {{dir: string}} */ { dir }) {
      const { PATH, VIRTUAL_ENV, CONDA_PREFIX } = process.env
      const { canLayer, mounts } = await defaultAbilities(ctx)
      return { layers: Boolean(dir) && canLayer(dir), freezes: mounts, toolchain: { PATH, VIRTUAL_ENV, CONDA_PREFIX } }
    },
  }
}

/** @param {Context} ctx */
async function defaultAbilities(ctx) {
  // With full access, the persistent shell has no mounts at all.
  if (!isShaping || ctx.get('sandboxPolicy')?.resolve().mode === FULL_ACCESS) return NO_ABILITIES
  const { argv } = await ctx.get('sandbox').confine(['true'], { mode: 'read-only', workspaceRoot: stateDir })
  return runnerOf(argv).abilities
}
