// Whether a client may widen what an agent does. An agent's shell can read the
// bridge token, so the answer comes from config.toml and never from the call.
import { readFileSync, realpathSync } from 'node:fs'
import { isAbsolute, join, relative, sep } from 'node:path'
import { Refusal } from './refusal.mjs'
import { stateDir } from './state.mjs'

const configFile = join(stateDir, 'config.toml')

/**
 * @param {string} folder
 * @param {string} path
 */
export function contains(folder, path) {
  const route = relative(folder, path)
  return route.split(sep)[0] !== '..' && !isAbsolute(route)
}

/**
 * Finds approvals.allow_client = true as a table key, a dotted key or in an inline table.
 * @param {string} toml
 */
function allowsClient(toml) {
  let table = ''
  for (const raw of toml.split('\n')) {
    // Only printable ASCII bears on this key; the rest is spacing, quoting or encoding.
    const line = raw.replace(/#.*/s, '').replace(/[^!-~]|["']/g, '').toLowerCase()
    if (line.startsWith('[')) table = `${line.slice(1, -1)}.`
    else if (/^approvals(\.|=\{(.*,)?)allow_client=true([,}]|$)/.test(table + line)) return true
  }
  return false
}

/**
 * @param {import('./types.js').Agent} agent
 * @returns {Refusal | undefined} why a grant to this agent is not allowed
 */
export function grantRefusal(agent) {
  try {
    if (allowsClient(readFileSync(configFile, 'latin1'))) {
      if (!contains(realpathSync(agent.session.header.cwd ?? stateDir), realpathSync(configFile))) return undefined
      return new Refusal('grant-forbidden', `this task's workspace contains ${configFile}, so its agent could grant to itself; decide in DSH instead`)
    }
  } catch {
    // No readable setting grants nothing.
  }
  return new Refusal('grant-forbidden', `granting needs approvals.allow_client = true in ${configFile}, which only the user may set; reject, or let a person decide in DSH`)
}
