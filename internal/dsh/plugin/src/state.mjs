// The plugin's files under $DSH_HOME/dshmcp.
import { createHash, randomUUID } from 'node:crypto'
import { mkdirSync, readFileSync, readdirSync, renameSync, rmSync, writeFileSync } from 'node:fs'
import { basename, dirname, join } from 'node:path'
import { fileURLToPath } from 'node:url'

const here = dirname(fileURLToPath(import.meta.url))

/** The plugin is installed in <state>/plugin/<hash>. */
export const stateDir = dirname(dirname(here))
export const pluginHash = basename(here)

/**
 * A session's file is named by a hash, so that an id never becomes a path.
 * @param {string} folder
 * @param {string} sessionId
 * @param {string} [extension]
 */
export function sessionFile(folder, sessionId, extension = '.json') {
  return join(stateDir, folder, createHash('sha256').update(sessionId).digest('hex') + extension)
}

/** What Windows says of a file that another process, such as a virus scanner, has open. */
const IN_USE = ['EPERM', 'EACCES', 'EBUSY']
/** The pauses hold up DSH's only thread, so together they stay short. */
const PAUSES_MS = [1, 2, 5, 10, 20, 50, 100, 200]

/**
 * Repeats an action for a moment while it fails because a file is in use.
 * @param {() => void} action
 * @param {string} [platform]
 */
export function retryWhileInUse(action, platform = process.platform) {
  for (const pause of platform === 'win32' ? PAUSES_MS : []) {
    try {
      return action()
    } catch (error) {
      if (!IN_USE.includes(/** @type {NodeJS.ErrnoException} */ (error).code ?? '')) throw error
    }
    Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, pause)
  }
  action()
}

/** @param {string} path of a file that may be missing */
export function removeFile(path) {
  retryWhileInUse(() => rmSync(path, { force: true }))
}

/**
 * @param {string} path
 * @param {unknown} value
 */
export function writeJson(path, value) {
  mkdirSync(dirname(path), { recursive: true, mode: 0o700 })
  const draft = `${path}.${randomUUID()}.tmp`
  try {
    writeFileSync(draft, JSON.stringify(value), { mode: 0o600 })
    retryWhileInUse(() => renameSync(draft, path))
  } catch (error) {
    removeFile(draft)
    throw error
  }
}

/**
 * @param {string} path
 * @returns {any} undefined when the file is missing or damaged
 */
export function readJson(path) {
  try {
    return JSON.parse(readFileSync(path, 'utf8'))
  } catch {
    return undefined
  }
}

/**
 * @param {string} folder
 * @returns {{path: string, value: any}[]}
 */
export function readFolder(folder) {
  const dir = join(stateDir, folder)
  mkdirSync(dir, { recursive: true, mode: 0o700 })
  return readdirSync(dir)
    .filter((name) => name.endsWith('.json'))
    .map((name) => ({ path: join(dir, name), value: readJson(join(dir, name)) }))
    .filter((entry) => entry.value)
}
