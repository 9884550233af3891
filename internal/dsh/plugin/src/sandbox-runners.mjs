// Tells each of DSH's sandboxes what a command may have beyond DSH's own policy, as far as that sandbox can do it.
/** @import { Abilities, Grant } from './types.js' */
import { spawnSync } from 'node:child_process'
import { existsSync, lstatSync, mkdirSync, mkdtempSync, readdirSync, rmSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { basename, join } from 'node:path'
import { contains } from './grants.mjs'
import { stateDir } from './state.mjs'

/**
 * @typedef {object} Runner
 * @property {string} [name] absent for one that cannot be told anything
 * @property {Abilities} abilities
 * @property {(options: string[], grants: Grant[], privateDir: string) => string[]} grant takes and returns
 *   the words before `--`
 */

/** @type {Abilities} */
export const NO_ABILITIES = { writes: false, mounts: false, hides: false, canLayer: () => false, temp: tmpdir() }

/** @type {Runner} */
export const BUBBLEWRAP = {
  name: 'bubblewrap',
  abilities: { ...NO_ABILITIES, writes: true, mounts: true, hides: true, canLayer },
  grant: (options, grants, privateDir) => [
    ...options,
    // Under root, a command could otherwise undo the mounts.
    '--cap-drop', 'CAP_SYS_ADMIN',
    ...grants.flatMap((grant) => mountFor(grant, privateDir)),
    // Last, since the mounts in a hidden folder need their mount points made.
    ...grants.filter(({ kind }) => kind === 'hide').flatMap(({ at }) => ['--remount-ro', at]),
  ],
}

/** @type {Runner} */
const LANDLOCK = {
  name: 'Landlock',
  abilities: { ...NO_ABILITIES, writes: true, hides: true },
  grant(options, grants) {
    const paths = (/** @type {string[]} */ ...kinds) => grants.filter(({ kind }) => kinds.includes(kind)).map(({ at }) => at)
    const readable = [...allBut('/', paths('hide', 'mask')), ...paths('read').filter((path) => existsSync(path))]
    const everything = options.findIndex((word, index) => word === '--ro' && options[index + 1] === '/')
    return [
      ...options.toSpliced(everything, 2, ...readable.flatMap((path) => ['--ro', path])),
      ...paths('write').flatMap((path) => ['--rw', path]),
    ]
  },
}

/**
 * Landlock can only allow. So a path is hidden by allowing all that lies beside the way to it.
 * @param {string} path
 * @param {string[]} hidden
 * @returns {string[]}
 */
function allBut(path, hidden) {
  if (hidden.includes(path) || lstatSync(path, { throwIfNoEntry: false })?.isSymbolicLink() !== false) return []
  if (!hidden.some((below) => contains(path, below))) return [path]
  return readdirSync(path).flatMap((name) => allBut(join(path, name), hidden))
}

/** @type {Record<string, string[]>} */
const SEATBELT_RULES = {
  hide: ['deny file-read-data file-write*'],
  mask: ['deny file-read-data file-write*'],
  read: ['allow file-read-data', 'deny file-write*'],
  write: ['allow file-read-data file-write*'],
}

/** @type {Runner} */
const SEATBELT = {
  name: 'Seatbelt',
  abilities: { ...NO_ABILITIES, writes: true, hides: true },
  grant(options, grants) {
    // In a profile, the later rule wins.
    const rules = grants.flatMap(({ kind, at }) => {
      const path = `"${at.replace(/["\\]/g, '\\$&')}"`
      if (kind === 'pin') return [` (deny file-write-unlink (literal ${path}))`]
      return (SEATBELT_RULES[kind] ?? []).map((rule) => ` (${rule} (subpath ${path}))`)
    })
    const profile = options.indexOf('-p') + 1
    return options.with(profile, options[profile] + rules.join(''))
  },
}

/**
 * @param {string[]} argv as DSH has confined a command
 * @returns {Runner}
 */
export function runnerOf([program = '']) {
  const name = basename(program)
  if (name === 'bwrap') return BUBBLEWRAP
  if (name === 'sandbox-exec') return SEATBELT
  if (name.startsWith('landlock')) return LANDLOCK
  return { abilities: NO_ABILITIES, grant: (options) => options }
}

/**
 * @param {Grant} grant
 * @param {string} privateDir
 * @returns {string[]}
 */
function mountFor(grant, privateDir) {
  switch (grant.kind) {
    case 'hide':
      return ['--tmpfs', grant.at]
    case 'mask':
      return ['--ro-bind', '/dev/null', grant.at]
    case 'link':
      return ['--symlink', grant.target, grant.at]
    case 'pin':
      return ['--bind', grant.at, grant.at]
    case 'read':
      return ['--ro-bind-try', grant.at, grant.at]
    case 'write':
      return ['--bind', grant.from, grant.at]
    default:
      return overlay(grant.lowers, grant.upper, grant.at, privateDir)
  }
}

/**
 * @param {string[]} lowers the lowest first
 * @param {string} upper
 * @param {string} at
 * @param {string} privateDir
 */
function overlay(lowers, upper, at, privateDir) {
  for (const folder of [upper, join(privateDir, 'work')]) mkdirSync(folder, { recursive: true, mode: 0o700 })
  // Each mount empties its work folder, which would break a command that is still running.
  const work = mkdtempSync(join(privateDir, 'work', 'mount-'))
  return [...lowers.flatMap((lower) => ['--overlay-src', lower]), '--overlay', upper, work, at]
}

/** @type {Map<string, boolean>} */
const trials = new Map()
const TRIAL_TIMEOUT_MS = 5000

/**
 * Overlays need bubblewrap 0.11 and Linux 5.11, and refuse some file systems and folders that hold mounts.
 * The trial also uses an upper layer as a lower one, as the tasks' caches do with the head's.
 * @param {string} [lower] a folder to put one on
 */
function canLayer(lower = '') {
  if (lower && !canLayer()) return false
  let works = trials.get(lower)
  if (works !== undefined) return works
  const scratch = mkdtempSync(join(stateDir, 'trial-'))
  try {
    const [empty, first, second] = ['empty', 'first', 'second'].map((name) => join(scratch, name))
    mkdirSync(empty)
    const mounts = [...overlay([lower || empty], first, empty, scratch), ...overlay([first], second, empty, scratch)]
    const argv = ['--ro-bind', '/', '/', ...mounts, '--', 'mkdir', join(empty, 'dshmcp-trial')]
    const { status, error } = spawnSync('bwrap', argv, { timeout: TRIAL_TIMEOUT_MS, stdio: 'ignore' })
    works = status === 0
    if (!error) trials.set(lower, works)
    return works
  } finally {
    rmSync(scratch, { recursive: true, force: true })
  }
}
