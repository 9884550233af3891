// What a delegated agent, its subagents and a plan's checks may not read, and what they may not write even in their
// own workspace. The sandbox and the file tools are both held to this one list.
/** @import { Grant } from './types.js' */
import { existsSync, readlinkSync, realpathSync, statSync } from 'node:fs'
import { homedir } from 'node:os'
import { basename, dirname, join } from 'node:path'
import { entriesOf, textOf } from './fence-files.mjs'
import { gitsOwnFiles } from './fence-git.mjs'
import { contains } from './grants.mjs'
import { stateDir } from './state.mjs'

/** The entries of the DSH home that hold credentials, settings with keys in them, or other conversations. */
const SECRET_IN_HOME = /^(\..*|.*\.(ya?ml|json|env|log)(\..*)?|dshmcp|sessions|storages|logs?|llm-.*)$/

/** A browser writes down the board's address, and the cookie of DSH's own GUI. */
const BROWSER_PROFILES = [
  '.mozilla', '.config/mozilla', '.config/google-chrome', '.config/chromium', '.config/microsoft-edge',
  '.config/BraveSoftware', '.config/vivaldi', '.config/opera', 'snap/firefox', 'snap/chromium',
  '.var/app/org.mozilla.firefox', '.var/app/org.chromium.Chromium', '.var/app/com.google.Chrome',
  'Library/Safari', 'Library/Application Support/Google/Chrome', 'Library/Application Support/Firefox',
  'Library/Application Support/Microsoft Edge', 'AppData/Local/Google/Chrome', 'AppData/Local/Microsoft/Edge',
  'AppData/Roaming/Mozilla',
]

/**
 * @typedef {object} Fence
 * @property {string[]} hidden real paths that cannot be read
 * @property {string[]} frozen real paths that cannot be written
 * @property {string[]} covered folders that are shown entry by entry. A mount on one file would go as soon as its
 *   owner renamed a new version over it.
 */

/**
 * @param {string} root the real path of the task's folder
 * @param {{protectedFiles?: string[]}} [writing] absent if nothing is to be written. The files are those of a plan,
 *   for a task that works straight in the checkout
 * @returns {Fence}
 */
export function fenceAround(root, writing) {
  const homes = realPaths([dirname(stateDir), process.env.DSH_HOME ?? join(homedir(), '.dsh')])
  const secrets = homes.flatMap((home) => entriesOf(home).filter((entry) => SECRET_IN_HOME.test(basename(entry))))
  const clientFiles = realPaths(clientSettings(root))
  const withTokens = clientFiles.filter(holdsToken)
  const profiles = BROWSER_PROFILES.map((route) => join(homedir(), route))
  const inRoot = writing ? [...gitsOwnFiles(root), ...(writing.protectedFiles ?? [])] : []
  return {
    hidden: realPaths([stateDir, ...secrets, ...withTokens, ...profiles]),
    frozen: [...homes, ...realPaths([...inRoot, ...clientFiles])],
    covered: [...homes, ...withTokens.map((file) => dirname(file)).filter((folder) => !contains(root, folder))],
  }
}

/** @param {string[]} paths */
function realPaths(paths) {
  return [...new Set(paths.filter((path) => existsSync(path)).map((path) => realpathSync(path)))]
}

/**
 * These name the programs that clients start, and may hold the HTTP token.
 * @param {string} root
 */
function clientSettings(root) {
  const home = homedir()
  return [
    join(process.env.CODEX_HOME ?? join(home, '.codex'), 'config.toml'),
    join(process.env.CLAUDE_CONFIG_DIR ?? home, '.claude.json'),
    join(home, '.cursor', 'mcp.json'),
    join(home, '.config', 'Claude', 'claude_desktop_config.json'),
    join(home, 'Library', 'Application Support', 'Claude', 'claude_desktop_config.json'),
    // A project's own are its code, and may be edited, unless they hold a token.
    ...['.mcp.json', '.codex/config.toml', '.cursor/mcp.json'].map((route) => join(root, route)).filter(holdsToken),
  ]
}

/** By file, with its time. Claude Code's can be megabytes. @type {Map<string, [number, boolean]>} */
const tokenFinds = new Map()

/** @param {string} file */
function holdsToken(file) {
  const modified = existsSync(file) && statSync(file).mtimeMs
  if (modified === false) return false
  if (tokenFinds.get(file)?.[0] !== modified) {
    const hasToken = /Bearer +[^\s$]|bearer_token *=|(DSHMCP_AUTH|DSH_AS_MCP)_TOKEN"? *[=:]|\/mcp\?token=/i.test(textOf(file))
    tokenFinds.set(file, [modified, hasToken])
  }
  return Boolean(tokenFinds.get(file)?.[1])
}

/**
 * @param {Fence} fence
 * @param {string} root
 * @returns {Grant[]} in an order in which, for one path, the later wins
 */
export function fenceGrants({ hidden, frozen, covered }, root) {
  const isCovered = (/** @type {string} */ path) => covered.includes(dirname(path))
  /** @type {Grant[]} */
  const grants = []
  // A folder that is a mount point cannot be renamed, to have another put in its place.
  const kept = [...frozen, ...hidden]
  const folders = new Set()
  for (const path of kept) {
    for (let above = dirname(path); above !== root && contains(root, above); above = dirname(above)) folders.add(above)
  }
  for (const at of folders) if (!kept.some((path) => contains(path, at))) grants.push({ kind: 'pin', at })
  for (const at of frozen) if (contains(root, at) || contains('/tmp', at)) grants.push({ kind: 'read', at })
  for (const folder of covered) {
    grants.push({ kind: 'hide', at: folder })
    const shown = entriesOf(folder).filter((entry) => !hidden.includes(entry))
    grants.push(...shown.map(showing))
  }
  for (const at of hidden) {
    if (!isCovered(at)) grants.push({ kind: statSync(at).isDirectory() ? 'hide' : 'mask', at })
  }
  return grants.filter(({ kind, at }) => kind !== 'read' || !hidden.includes(at))
}

/**
 * A link stays a link. Mounted, it would show whatever it leads to.
 * @param {string} at
 * @returns {Grant}
 */
function showing(at) {
  try {
    return { kind: 'link', at, target: readlinkSync(at) }
  } catch {
    return { kind: 'read', at }
  }
}
