// Reads files and folders that an agent may have removed or replaced.
import { readFileSync, readdirSync, statSync } from 'node:fs'
import { join } from 'node:path'

/** @param {string} folder */
export function entriesOf(folder) {
  try {
    return readdirSync(folder).map((name) => join(folder, name))
  } catch {
    return []
  }
}

/**
 * Reads no pipe, on which DSH would hang.
 * @param {string} file
 */
export function textOf(file) {
  try {
    return statSync(file).isFile() ? readFileSync(file, 'utf8') : ''
  } catch {
    return ''
  }
}
