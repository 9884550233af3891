// Gives build tools and package managers a place to write, since the sandbox makes the home read-only.
//
// With overlays, a command sees the user's own caches where they are, so nothing is fetched or built twice, and what
// it adds goes to an upper layer. Without, it gets a folder that others share. Either way the head's check writes
// to a place that no agent can.
/** @import { Abilities, Grant, Use, Variables } from './types.js' */
import { createHash } from 'node:crypto'
import { existsSync, lstatSync, mkdirSync, readdirSync, realpathSync, symlinkSync } from 'node:fs'
import { utimesSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { contains } from './grants.mjs'
import { cacheHome, settingsOfGo, tools } from './sandbox-tools.mjs'
import { stateDir } from './state.mjs'

/**
 * @param {Use} use
 * @param {Variables} commandEnv all the variables that the command would have
 * @param {Abilities} sandbox
 * @returns {{grants: Grant[], variables: Variables}}
 */
export function cachesFor(use, commandEnv, sandbox) {
  const env = { ...settingsOfGo(use.root), ...commandEnv }
  const shelves = shelvesFor(use, sandbox)
  const grants = [...shelves.grants]
  /** @type {Variables} */
  const variables = {}
  const layer = (/** @type {string} */ name, /** @type {string | undefined} */ users, /** @type {string} */ at) => {
    const ofHead = join(shelves.head, name)
    const lowers = [users, !use.isHead && hasEntries(ofHead) && ofHead].filter((lower) => typeof lower === 'string')
    const upper = use.isHead ? ofHead : join(use.privateDir, 'caches', name)
    if (lowers.length > 0) grants.push({ kind: 'layer', lowers, upper, at })
  }
  // For the tools that are not listed.
  const general = layerable(use, sandbox, cacheHome(env))
  if (general) layer('general', general, general)

  for (const tool of tools(env)) {
    const usual = env[tool.variable] ?? tool.usual ?? ''
    const isDisturbed = tool.unless && existsSync(join(use.worktree?.Worktree.path ?? use.root, tool.unless))
    if (isDisturbed || contains(use.root, usual)) continue
    const users = layerable(use, sandbox, usual)
    const isChosen = Object.hasOwn(use.setting?.env ?? {}, tool.variable)
    if (isChosen && !users) continue
    const at = users ?? join(shelves.at, tool.name)
    const standsIn = !users && existsSync(usual)
    if (standsIn && sandbox.writes) linkSettings(usual, join(shelves.written, tool.name), tool.settings)
    if (sandbox.canLayer() && !standsIn) layer(tool.name, users, at)
    Object.assign(variables, { [tool.variable]: users ? usual : at }, tool.more?.(at, standsIn ? usual : undefined))
  }
  return { grants, variables }
}

/**
 * Finds the folders for tools whose own folder gets no overlay: `written` on the disk, and `at` as commands see it.
 * @param {Use} use
 * @param {Abilities} sandbox
 * @returns {{at: string, written: string, head: string, grants: Grant[]}}
 */
function shelvesFor(use, sandbox) {
  const caches = join(realpathSync(stateDir), 'caches')
  const head = join(caches, use.planId ?? 'no-plan', 'head')
  if (!sandbox.writes) {
    const at = use.worktree ? cacheInWorktree(use.root) : join(sandbox.temp, 'dshmcp-cache')
    return { at, written: at, head, grants: [] }
  }
  const project = createHash('sha256').update(use.worktree?.Worktree.repositoryRoot ?? use.root).digest('hex').slice(0, 16)
  const ofTasks = inUse(join(caches, `${project}-tasks`))
  if (!use.isHead) return { at: ofTasks, written: ofTasks, head, grants: [{ kind: 'write', from: ofTasks, at: ofTasks }] }
  // Go's cache holds paths, so what the head has built serves its tasks only if they see it in the same place.
  const written = inUse(sandbox.canLayer() ? head : join(caches, `${project}-head`))
  const at = sandbox.canLayer() ? ofTasks : written
  return { at, written, head, grants: [{ kind: 'write', from: written, at }] }
}

/**
 * Its time tells upkeep that it is wanted.
 * @param {string} folder
 */
function inUse(folder) {
  mkdirSync(folder, { recursive: true, mode: 0o700 })
  utimesSync(folder, new Date(), new Date())
  return folder
}

/**
 * This is the last resort, since a linter that walks the project finds what is cached there.
 * @param {string} root
 */
function cacheInWorktree(root) {
  const folder = join(root, '.dshmcp-cache')
  if (!lstatSync(folder, { throwIfNoEntry: false })) {
    mkdirSync(folder)
    writeFileSync(join(folder, '.gitignore'), '*\n')
  }
  return folder
}

/**
 * @param {Use} use
 * @param {Abilities} sandbox
 * @param {string} folder
 * @returns {string | undefined} its real path, if an overlay can be put on it
 */
function layerable(use, sandbox, folder) {
  if (!existsSync(folder)) return undefined
  const real = realpathSync(folder)
  const ours = [use.root, use.privateDir, use.worktree?.Worktree.repositoryRoot ?? use.root]
  return !ours.some((path) => contains(real, path)) && sandbox.canLayer(real) ? real : undefined
}

/** @param {string} folder */
function hasEntries(folder) {
  return existsSync(folder) && readdirSync(folder).length > 0
}

/**
 * @param {string} users
 * @param {string} ours which a command may have replaced with a link
 * @param {string[]} [names]
 */
function linkSettings(users, ours, names = []) {
  for (const name of names.filter((name) => existsSync(join(users, name)))) {
    if (!lstatSync(ours, { throwIfNoEntry: false })) mkdirSync(ours)
    const link = join(ours, name)
    if (lstatSync(ours).isDirectory() && !lstatSync(link, { throwIfNoEntry: false })) symlinkSync(join(users, name), link)
  }
}
