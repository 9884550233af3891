// The variables of a command that runs for a task. They are set inside the sandbox: given to the sandbox's own
// program, a PATH or an LD_PRELOAD would run a task's file outside it.
/** @import { Move, Use, Variables } from './types.js' */
import { delimiter, join } from 'node:path'

/** DSH withholds these from every command, so no `$NAME` may bring them back. */
const WITHHELD = /KEY|PASSWORD|SECRET|TOKEN|^DSH_/i

/** @returns {Variables} what a command inherits from DSH */
export function inherited() {
  const entries = Object.entries(process.env).filter(([name]) => !WITHHELD.test(name))
  // Windows spells it Path.
  return /** @type {Variables} */ ({ ...Object.fromEntries(entries), PATH: process.env.PATH ?? '' })
}

/**
 * @param {Use} use
 * @param {Variables} [base]
 * @returns {Variables} those that differ from what the command inherits
 */
export function variablesFor({ root, worktree, setting }, base = inherited()) {
  const toolchain = worktree?.Toolchain ?? setting?.toolchain ?? {}
  const moves = worktree?.Moves ?? []
  /** @type {Variables} */
  let all = { ...base, ...toolchain, PATH: joinPaths(toolchain.PATH, base.PATH) }
  all = { ...all, ...expanded({ ...setting?.env, ...setting?.secrets }, { ...all, PWD: root }) }
  for (const name of Object.keys(all)) all[name] = moved(all[name], moves)
  if (worktree?.ImportRoots) all.PYTHONPATH = [...worktree.ImportRoots, all.PYTHONPATH].filter(Boolean).join(delimiter)
  // A client that is no terminal activates nothing. Last on PATH, an environment takes no other program's place.
  const environment = worktree?.Given?.find(({ Name }) => /(^|\/)\.?venv$/.test(Name ?? ''))
  if (environment) all.PATH += delimiter + join(environment.At, process.platform === 'win32' ? 'Scripts' : 'bin')
  return Object.fromEntries(Object.entries(all).filter(([name, value]) => value !== base[name] && name !== 'PWD'))
}

/**
 * What the submitter's shell has added comes first. The order of the rest is DSH's, since a client that was
 * started from a desktop has only the system's folders.
 * @param {string | undefined} submitters
 * @param {string} own
 */
function joinPaths(submitters = '', own = '') {
  const known = own.split(delimiter)
  const added = submitters.split(delimiter).filter((folder) => folder && !known.includes(folder))
  return [...new Set(added), own].join(delimiter)
}

/**
 * Replaces each `$NAME` and `${NAME}` that is set. A variable that names itself gets its earlier value.
 * @param {Variables} given
 * @param {Variables} base
 */
export function expanded(given, base) {
  /** @type {Variables} */
  const done = {}
  const begun = new Set()
  /** @type {(name: string) => string | undefined} */
  const valueOf = (name) => {
    if (Object.hasOwn(done, name)) return done[name]
    if (begun.has(name) || !Object.hasOwn(given, name)) return Object.hasOwn(base, name) ? base[name] : undefined
    begun.add(name)
    let room = MAX_EXPANSION
    return (done[name] = given[name].replace(/\$(?:(\w+)|\{(\w+)\})/g, (written, bare, braced) => {
      const value = valueOf(bare ?? braced) ?? written
      room -= value.length
      return room < 0 ? written : value
    }))
  }
  Object.keys(given).forEach(valueOf)
  return done
}

/** Variables that each name the last one twice would otherwise fill DSH's memory. */
const MAX_EXPANSION = 64 * 1024

/**
 * Leaves alone a longer name that merely holds a moved path.
 * @param {string} text
 * @param {Move[]} moves
 */
export function moved(text, moves) {
  for (const { From, To } of moves) {
    const literal = From.replace(/[^\w]/g, (character) => `\\${character}`)
    text = text.replace(new RegExp(`(?<![\\w.-])${literal}(?![\\w.-])`, 'g'), () => To)
  }
  return text
}

/** @param {object} shell DSH's, which is PowerShell on Windows unless the user has chosen otherwise */
export function isPowerShell(shell) {
  return 'pwshPath' in shell
}

/**
 * Has a command set variables itself. Their values travel under other names, and never on a command line,
 * which every user of the machine can read.
 * @template {{command: string, env?: Variables}} Request
 * @param {object} shell
 * @param {Request} request
 * @param {Variables} variables
 * @returns {Request}
 */
export function settingVariables(shell, request, variables) {
  const env = { ...request.env }
  let prelude = ''
  for (const [name, value] of Object.entries(variables)) {
    if (!/^\w+$/.test(name)) continue
    const carrier = `DSHMCP_VALUE_${Object.keys(env).length}`
    env[carrier] = value
    prelude += isPowerShell(shell)
      ? `$env:${name} = "$env:${carrier}".Replace('%TEMP%', "$env:TEMP"); $env:${carrier} = $null; `
      : `export ${name}="$${carrier}"; unset ${carrier}; `
  }
  return { ...request, command: prelude + request.command, env }
}
