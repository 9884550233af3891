// DSH's file tools run outside the sandbox, where a folder that is given as an overlay is empty.
// This lets them read what the shell sees there, and keeps them from writing to the user's copy.
/** @import { Worktree } from './types.js' */
import { lstatSync, realpathSync, statSync } from 'node:fs'
import { join, relative } from 'node:path'
import { contains } from './grants.mjs'
import { wrapMethod } from './patching.mjs'
import { moved } from './sandbox-variables.mjs'
import { privateDirOf, worktreeAround } from './worktrees.mjs'

/**
 * @param {object} fs DSH's service
 * @returns {() => void} undoes it
 */
export function seeThroughLayers(fs) {
  const reading = wrapMethod(fs, 'resolve', (resolve) => async function (...args) {
    const target = await resolve.apply(this, args)
    const worktree = worktreeAround(target.targetKey)
    const file = worktree && fileBehind(worktree, target.targetKey)
    return file ? { ...target, targetKey: file, isLayered: true } : target
  })
  const writing = ['writeText', 'editText'].map((name) => wrapMethod(fs, name, (write) => function (target, ...rest) {
    const layer = layerAround(worktreeAround(target.targetKey), target.targetKey)
    if (!layer && !target.isLayered) return write.call(this, target, ...rest)
    return Promise.reject(new Error(`${target.displayPath} is in a dependency folder, which only the shell can change`))
  }))
  return () => [reading, ...writing].forEach((undo) => undo?.())
}

/**
 * @param {Worktree | undefined} worktree
 * @param {string} path
 */
function layerAround(worktree, path) {
  return worktree?.Layers?.find(({ At }) => contains(At, path))
}

/**
 * @param {Worktree} worktree
 * @param {string} path
 * @returns {string | undefined} the real path of the file that the overlay shows there
 */
export function fileBehind(worktree, path) {
  const layer = layerAround(worktree, path)
  if (!layer) return undefined
  const route = relative(layer.At, path)
  const upper = join(privateDirOf(worktree), layer.Upper, route)
  try {
    const real = realpathSync(lstatSync(upper, { throwIfNoEntry: false }) ? upper : join(layer.Lower, route))
    // A workspace's link leads to the checkout's package, where the shell finds the worktree's.
    const isGiven = worktree.Layers?.some(({ Lower }) => contains(Lower, real))
    const file = isGiven ? real : moved(real, worktree.Moves ?? [])
    return statSync(file).isFile() ? file : undefined
  } catch {
    return undefined
  }
}
