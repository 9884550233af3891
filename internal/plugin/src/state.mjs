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

/**
 * @param {string} path
 * @param {unknown} value
 */
export function writeJson(path, value) {
  mkdirSync(dirname(path), { recursive: true, mode: 0o700 })
  const draft = `${path}.${randomUUID()}.tmp`
  try {
    writeFileSync(draft, JSON.stringify(value), { mode: 0o600 })
    renameSync(draft, path)
  } catch (error) {
    rmSync(draft, { force: true })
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
