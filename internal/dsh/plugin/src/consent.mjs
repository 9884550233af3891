// A person's consent to one approval, which stands in for approvals.allow_client. Only a dshmcp that holds a
// registered key can bring it, and registering one takes the right to write in the state folder.
/** @import { Agent, Methods } from './types.js' */
/** @import { Tasks } from './tasks.mjs' */
import { realpathSync } from 'node:fs'
import { join } from 'node:path'
import { contains } from './grants.mjs'
import { Refusal } from './refusal.mjs'
import { stateDir } from './state.mjs'

/** The workspace of a task whose agent could have registered a key. @type {string | undefined} */
let exposingWorkspace

/**
 * Called for each prompt. Not every sandbox can keep an agent from a state folder in its own workspace.
 * @param {Agent} agent
 */
export function noteReach(agent) {
  const workspace = agent.session.header.cwd
  try {
    if (workspace && contains(realpathSync(workspace), join(realpathSync(stateDir), 'keys'))) {
      exposingWorkspace ??= workspace
    }
  } catch {
    // A workspace that is gone holds nothing.
  }
}

/**
 * @param {Tasks} tasks
 * @returns {Methods}
 */
export function consentMethods(tasks) {
  return {
    // Without a waitId it only says whether a consent would be taken.
    consent: (/** @type {{sessionId: string, waitId?: string}} */ { sessionId, waitId }) =>
      tasks.withTask(sessionId, (task) => {
        noteReach(task.agent)
        if (exposingWorkspace) {
          const risk = `a task has worked in ${exposingWorkspace}, where an agent could fake a person's consent`
          throw new Refusal('consent-unsafe', `${risk}; decide in DSH instead, until DSH is restarted`)
        }
        const wait = task.waits.get(waitId ?? '')
        if (wait) wait.consented = true
      }),
  }
}
