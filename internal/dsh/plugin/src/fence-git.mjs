// Finds the files that Git runs or obeys, outside the sandbox, at the user's next command.
import { existsSync, mkdirSync } from 'node:fs'
import { homedir } from 'node:os'
import { dirname, join, resolve } from 'node:path'
import { entriesOf, textOf } from './fence-files.mjs'
import { contains } from './grants.mjs'
import { worktreeAround } from './worktrees.mjs'

/** A folder of projects has its repositories this near its top. */
const MAX_NEIGHBOURS = 200
/** Of submodules, and of settings that include others. */
const MAX_DEPTH = 10

/**
 * A whole Git directory is one of them, since a new file there (commondir, config.worktree) can name other settings.
 * @param {string} root the folder that may be written
 */
export function gitsOwnFiles(root) {
  const top = checkoutAround(root)
  const neighbours = existsSync(join(root, '.git')) ? [] : entriesOf(root).slice(0, MAX_NEIGHBOURS)
  const checkouts = [...(top ? [top] : []), ...neighbours].flatMap((folder) => withSubmodules(folder))
  const personal = personalSettings().flatMap((file) => withIncluded(file))
  const files = checkouts.flatMap((checkout) => filesOf(checkout, personal, root))
  return [...files, ...personal, dirname(personalSettings()[1])].filter((path) => !contains(path, root))
}

function personalSettings() {
  const { XDG_CONFIG_HOME, GIT_CONFIG_GLOBAL } = process.env
  const settingsHome = XDG_CONFIG_HOME || join(homedir(), '.config')
  return [GIT_CONFIG_GLOBAL || join(homedir(), '.gitconfig'), join(settingsHome, 'git', 'config')]
}

/**
 * @param {string} folder
 * @returns {string | undefined}
 */
function checkoutAround(folder) {
  if (existsSync(join(folder, '.git'))) return folder
  return folder === dirname(folder) ? undefined : checkoutAround(dirname(folder))
}

/**
 * @param {string} folder
 * @returns {string[]} none if it is no checkout
 */
function withSubmodules(folder, depth = 0) {
  if (depth > MAX_DEPTH || !existsSync(join(folder, '.git'))) return []
  const submodules = new Set(valuesOf(join(folder, '.gitmodules'), 'path').map((route) => resolve(folder, route)))
  const below = [...submodules].filter((submodule) => submodule !== folder && contains(folder, submodule))
  return [folder, ...below.flatMap((submodule) => withSubmodules(submodule, depth + 1))]
}

/**
 * @param {string} checkout
 * @param {string[]} personal the user's own files of settings
 * @param {string} root
 */
function filesOf(checkout, personal, root) {
  const entry = join(checkout, '.git')
  // The user runs no Git in a worktree of dshmcp's, and its hooks are code like any other.
  if (worktreeAround(checkout)) return [entry]
  const gitDir = resolve(checkout, /^gitdir: *(.*)/.exec(textOf(entry))?.[1] ?? entry)
  const commonDir = resolve(gitDir, textOf(join(gitDir, 'commondir')).trim())
  const settings = [join(commonDir, 'config'), join(gitDir, 'config.worktree')].flatMap((file) => withIncluded(file))
  const hooks = [...settings, ...personal].flatMap((file) => pathsIn(file, 'hooksPath', checkout))
  for (const folder of hooks) if (contains(root, folder)) makeGuardable(folder)
  return [entry, ...[gitDir, commonDir, ...settings, ...hooks].filter((path) => contains(root, path))]
}

/**
 * Only what exists can be mounted. Git takes no notice of an empty folder.
 * @param {string} folder
 */
function makeGuardable(folder) {
  try {
    mkdirSync(folder, { recursive: true })
  } catch {
    // Then no agent can make it either, or a file is in its place.
  }
}

/**
 * @param {string} file of Git's settings
 * @returns {string[]}
 */
function withIncluded(file, depth = 0) {
  const included = depth < MAX_DEPTH ? pathsIn(file, 'path', dirname(file)) : []
  return [file, ...included.flatMap((other) => withIncluded(other, depth + 1))]
}

/**
 * @param {string} file
 * @param {string} key
 * @param {string} base what a relative path starts from
 */
function pathsIn(file, key, base) {
  return valuesOf(file, key).map((route) => resolve(base, route.replace(/^~(?=\/)/, homedir())))
}

/**
 * @param {string} file in the format of Git's settings
 * @param {string} key
 */
function valuesOf(file, key) {
  return [...textOf(file).matchAll(new RegExp(`^\\s*${key}\\s*=\\s*"?(.*?)"?\\s*$`, 'gim'))].map((match) => match[1])
}
