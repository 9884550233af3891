// From 0.2.2 an option of DSH lets an agent in a linked worktree write the repository's Git directory.
// In a worktree of ours that would let it move a plan's head, or plant a hook that runs outside the sandbox.
import { dirname } from 'node:path'
import { contains } from './grants.mjs'
import { wrapMethod } from './patching.mjs'
import { worktreeAround } from './worktrees.mjs'

/**
 * @param {object} sandboxPolicy DSH's service
 * @returns {() => void} undoes it
 */
export function keepGitReadOnly(sandboxPolicy) {
  const undo = wrapMethod(sandboxPolicy, 'resolve', (resolve) => function (...args) {
    const policy = resolve.apply(this, args)
    /** @type {string[] | undefined} */
    const roots = policy?.additionalWritableRoots
    const worktree = roots && worktreeAround(policy.workspaceRoot)
    if (!worktree) return policy
    const sharedGitDir = dirname(dirname(worktree.Worktree.gitDir))
    return { ...policy, additionalWritableRoots: roots.filter((root) => !contains(sharedGitDir, root)) }
  })
  return () => undo?.()
}
