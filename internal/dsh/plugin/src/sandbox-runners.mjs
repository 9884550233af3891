// Tells each of DSH's sandboxes what a command may have beyond DSH's own policy, as far as that sandbox can do it.
/** @import { Abilities, Grant } from './types.js' */
import { spawnSync } from 'node:child_process'
import { mkdirSync, mkdtempSync, rmSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { basename, join } from 'node:path'
import { stateDir } from './state.mjs'

/**
 * @typedef {object} Runner
 * @property {Abilities} abilities
 * @property {(options: string[], grants: Grant[], privateDir: string) => string[]} grant takes and returns
 *   the words before `--`
 */

/** @type {Abilities} */
export const NO_ABILITIES = { writes: false, mounts: false, hides: false, canLayer: () => false, temp: tmpdir() }

/** @type {Runner} */
export const BUBBLEWRAP = {
  abilities: { ...NO_ABILITIES, writes: true, mounts: true, hides: true, canLayer },
  grant: (options, grants, privateDir) => [
    ...options,
    ...grants.flatMap((grant) => mountFor(grant, privateDir)),
    // Last, since the mounts in a hidden folder need their mount points made.
    ...grants.filter(({ kind }) => kind === 'hide').flatMap(({ at }) => ['--remount-ro', at]),
  ],
}

/** @type {Runner} */
const LANDLOCK = {
  abilities: { ...NO_ABILITIES, writes: true },
  grant: (options, grants) => [...options, ...grants.flatMap(({ kind, at }) => (kind === 'write' ? ['--rw', at] : []))],
}

/** @type {Record<string, string>} */
const SEATBELT_RULES = { hide: 'deny file-read-data', read: 'allow file-read-data', write: 'allow file-read-data file-write*' }

/** @type {Runner} */
const SEATBELT = {
  abilities: { ...NO_ABILITIES, writes: true, hides: true },
  grant(options, grants) {
    // In a profile, the later rule wins.
    const rules = grants.map(({ kind, at }) => ` (${SEATBELT_RULES[kind]} (subpath "${at.replace(/["\\]/g, '\\$&')}"))`)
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
