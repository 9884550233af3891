// Whether a client may widen what an agent does. A client's model writes the call,
// so the answer comes from config.toml alone.
import { readFileSync, realpathSync } from 'node:fs'
import { isAbsolute, join, relative, sep } from 'node:path'
import { Refusal } from './refusal.mjs'
import { stateDir } from './state.mjs'
import { readToml } from './toml.mjs'

const configFile = join(stateDir, 'config.toml')

// These two follow dshmcp's own reader of settings. A test gives both the same files.
const GRANT_KEY = /^approvals\.allow_client$/iu
const TRUE = /^\p{White_Space}*(true|t|1)\p{White_Space}*$/iu

/**
 * @param {string} folder
 * @param {string} path
 */
export function contains(folder, path) {
  const route = relative(folder, path)
  return route.split(sep)[0] !== '..' && !isAbsolute(route)
}

/**
 * Whether a settings file turns approvals.allow_client on. Set twice, in different letter case, it must be on in both.
 * @param {string} path
 */
export function allowsClient(path) {
  try {
    const entries = readToml(readText(path)).filter(({ key }) => GRANT_KEY.test(key))
    return entries.length > 0 && entries.every(({ value }) => TRUE.test(String(value)))
  } catch {
    // A file that cannot be read grants nothing.
    return false
  }
}

/**
 * Reads a file as an editor may have saved it, with a byte order mark.
 * @param {string} path
 */
function readText(path) {
  const bytes = readFileSync(path)
  if (bytes[0] === 0xfe && bytes[1] === 0xff) bytes.swap16()
  const isUtf16 = bytes[0] === 0xff && bytes[1] === 0xfe
  return bytes.toString(isUtf16 ? 'utf16le' : 'utf8').replace(/^\ufeff/, '')
}

/**
 * @param {import('./types.js').Agent} agent
 * @returns {Refusal | undefined} why a grant to this agent is not allowed
 */
export function grantRefusal(agent) {
  if (!allowsClient(configFile)) {
    const need = `granting needs approvals.allow_client = true in ${configFile}, which only the user may set`
    return new Refusal('grant-forbidden', `${need}; reject, or let a person decide in DSH or in dshmcp ui`)
  }
  if (mayHoldSettings(agent.session.header.cwd ?? stateDir)) {
    const risk = `this task's workspace contains ${configFile}, so its agent could grant to itself`
    return new Refusal('grant-forbidden', `${risk}; decide in DSH instead`)
  }
  return undefined
}

/** @param {string} workspace */
function mayHoldSettings(workspace) {
  try {
    return contains(realpathSync(workspace), realpathSync(configFile))
  } catch {
    return true
  }
}
