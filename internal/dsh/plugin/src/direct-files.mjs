/** @import { Context, Methods } from './types.js' */
import { policyAt } from './direct-workspaces.mjs'
import { service } from './refusal.mjs'

/** A DSH with no ranged read loads the whole file for each page, so the file must be this small. */
const MAX_WHOLE_READ_BYTES = 64 * 2 ** 20

/** @typedef {{path: string, cwd?: string}} Place */

/**
 * @param {Context} ctx
 * @returns {Methods}
 */
export function fileMethods(ctx) {
  /** @param {Place} place */
  async function locate({ path, cwd }) {
    const fs = service(ctx, 'fs')
    const target = await fs.resolve(path, cwd ? { cwd } : {})
    return { fs, target, path: /** @type {string} */ (fs.processPath(target)) }
  }

  return {
    // The version is read first, so a write that is guarded by it fails if these bytes were stale.
    async fileRead(/** @type {Place & {offset: number, length: number}} */ { offset, length, ...place }, signal) {
      const { fs, target, path } = await locate(place)
      const info = await fs.stat(target, signal)
      if (info?.type !== 'file' || length === 0) return { ...info, path }
      const bytes = fs.readByteRange
        ? await fs.readByteRange(target, { offset, length }, signal)
        : (await fs.readBytes(target, signal, MAX_WHOLE_READ_BYTES)).subarray(offset, offset + length)
      return { ...info, path, data: Buffer.from(bytes).toString('base64') }
    },

    async fileWrite(/** @type {Place & {content: string, version?: string}} */ { content, version, ...place }, signal) {
      const { fs, target, path } = await locate(place)
      const condition = version ? { kind: 'replaceIfVersion', version } : undefined
      const { operation } = await fs.writeText(target, content, condition, signal, policyAt(ctx, path))
      return { path, operation }
    },

    async fileList(/** @type {Place} */ place, signal) {
      const { fs, target, path } = await locate(place)
      /** @type {{name: string, type: string, size?: number, target: unknown}[]} */
      const entries = await fs.listDir(target, signal)
      const listed = entries.map(({ name, type, size, target }) => ({ name, type, size, path: fs.processPath(target) }))
      return { path, entries: listed }
    },
  }
}
