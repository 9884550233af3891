// Where build tools and package managers keep what they fetch and build, and how each is told of another place.
/** @import { Variables } from './types.js' */
import { execFileSync } from 'node:child_process'
import { existsSync } from 'node:fs'
import { homedir, userInfo } from 'node:os'
import { join } from 'node:path'
import { pathToFileURL } from 'node:url'
import { stateDir } from './state.mjs'

/**
 * @typedef {object} Tool
 * @property {string} name of its folder among ours
 * @property {string} variable tells it where its folder is
 * @property {string | undefined} usual where that is otherwise
 * @property {string[]} [settings] what it also keeps there, and must still find
 * @property {(folder: string, users: string | undefined) => Variables} [more] what else it must be told.
 *   `users` is set if the folder stands in for the user's own.
 * @property {string} [unless] a file of projects that the variable would disturb
 */

/**
 * @param {Variables} env
 * @returns {Tool[]}
 */
export function tools(env) {
  const home = env.HOME ?? homedir()
  const cached = (/** @type {string} */ name) => join(cacheHome(env), name)
  const pnpmHome = process.platform === 'darwin' ? join(home, 'Library') : env.XDG_DATA_HOME ?? join(home, '.local/share')
  const withOption = (/** @type {string} */ name, /** @type {string} */ option) => `${env[name] ?? ''} ${option}`.trim()
  return [
    { name: 'go-build', variable: 'GOCACHE', usual: cached('go-build') },
    { name: 'go', variable: 'GOPATH', usual: join(home, 'go'), settings: ['bin'], more: (_at, users) => goModules(env, users) },
    { name: 'golangci-lint', variable: 'GOLANGCI_LINT_CACHE', usual: cached('golangci-lint') },
    { name: 'staticcheck', variable: 'STATICCHECK_CACHE', usual: cached('staticcheck') },
    { name: 'npm', variable: 'npm_config_cache', usual: join(home, '.npm') },
    {
      name: 'pnpm',
      variable: 'npm_config_store_dir',
      usual: join(env.PNPM_HOME ?? join(pnpmHome, 'pnpm'), 'store'),
      // A node_modules that came from another store has to be made again, and nobody is there to agree.
      more: (at) => ({ pnpm_config_store_dir: at, npm_config_confirm_modules_purge: 'false' }),
      unless: 'package-lock.json', // npm warns of each setting that it does not know
    },
    { name: 'yarn-berry', variable: 'YARN_GLOBAL_FOLDER', usual: join(home, '.yarn', 'berry') },
    { name: 'yarn', variable: 'YARN_CACHE_FOLDER', usual: cached('yarn'), unless: '.yarnrc.yml' },
    { name: 'corepack', variable: 'COREPACK_HOME', usual: cached('node/corepack') },
    { name: 'bun', variable: 'BUN_INSTALL_CACHE_DIR', usual: join(home, '.bun', 'install', 'cache') },
    { name: 'pip', variable: 'PIP_CACHE_DIR', usual: cached('pip') },
    { name: 'uv', variable: 'UV_CACHE_DIR', usual: cached('uv'), more: () => ({ UV_LINK_MODE: 'copy' }) },
    {
      name: 'poetry',
      variable: 'POETRY_CACHE_DIR',
      usual: cached('pypoetry'),
      // An environment in a cache would outlive the manifest that it was made for.
      more: () => ({ POETRY_VIRTUALENVS_IN_PROJECT: 'true', PIPENV_VENV_IN_PROJECT: '1' }),
    },
    {
      name: 'cargo',
      variable: 'CARGO_HOME',
      usual: join(home, '.cargo'),
      settings: ['bin', 'config', 'config.toml', 'credentials.toml'],
    },
    {
      name: 'maven',
      variable: 'MAVEN_USER_HOME',
      usual: join(javaHome(env, home), '.m2'),
      more: (at, users) => ({
        MAVEN_OPTS: env.MAVEN_OPTS?.includes('maven.repo.local=') && !users
          ? env.MAVEN_OPTS
          : withOption('MAVEN_OPTS', `-Dmaven.repo.local=${join(at, 'repository')}`) +
            (users ? ` -Dmaven.repo.local.tail=${join(users, 'repository')}` : ''),
      }),
    },
    {
      name: 'gradle',
      variable: 'GRADLE_USER_HOME',
      usual: join(javaHome(env, home), '.gradle'),
      settings: ['gradle.properties', 'init.d', 'init.gradle', 'init.gradle.kts'],
      more: (_at, users) => ({
        // A daemon of the user's would run the build outside the sandbox.
        GRADLE_OPTS: withOption('GRADLE_OPTS', '-Dorg.gradle.daemon=false'),
        ...(users && existsSync(join(users, 'caches', 'modules-2')) && { GRADLE_RO_DEP_CACHE: join(users, 'caches') }),
      }),
    },
    { name: 'composer', variable: 'COMPOSER_CACHE_DIR', usual: cached('composer') },
    { name: 'ccache', variable: 'CCACHE_DIR', usual: cached('ccache') },
    { name: 'zig', variable: 'ZIG_GLOBAL_CACHE_DIR', usual: cached('zig') },
    ...(env.GOMODCACHE ? [{ name: 'go-modules', variable: 'GOMODCACHE', usual: undefined }] : []),
  ]
}

/** @param {Variables} env */
export function cacheHome(env) {
  const home = env.HOME ?? homedir()
  return process.platform === 'darwin' ? join(home, 'Library', 'Caches') : env.XDG_CACHE_HOME ?? join(home, '.cache')
}

/**
 * Java takes the home from its own options or from the system's list of users, whatever HOME says.
 * @param {Variables} env
 * @param {string} home
 */
function javaHome(env, home) {
  const chosen = env.JAVA_TOOL_OPTIONS?.match(/-Duser\.home=(\S+)/)
  if (chosen) return chosen[1]
  try {
    return userInfo().homedir
  } catch {
    return home
  }
}

/**
 * Go can fetch from the user's downloads as from a proxy, and so needs no network for those.
 * @param {Variables} env
 * @param {string | undefined} users
 * @returns {Variables}
 */
function goModules(env, users) {
  const downloads = join(env.GOMODCACHE ?? join(users ?? '', 'pkg', 'mod'), 'cache', 'download')
  return users && env.GOPROXY && existsSync(downloads) ? { GOPROXY: `${pathToFileURL(downloads)},${env.GOPROXY}` } : {}
}

/** @type {Variables | undefined} */
let goSettings

/**
 * What `go env -w` has set is in no variable. This runs DSH's own Go, once, and never in a task's folder.
 * @param {string} root
 * @returns {Variables}
 */
export function settingsOfGo(root) {
  if (!existsSync(join(root, 'go.mod')) && !existsSync(join(root, 'go.work'))) return {}
  if (goSettings) return goSettings
  try {
    const options = { cwd: stateDir, timeout: 5000, env: { ...process.env, GOTOOLCHAIN: 'local' } }
    const answer = execFileSync('go', ['env', '-json', 'GOCACHE', 'GOPATH', 'GOMODCACHE', 'GOPROXY'], options)
    const { GOMODCACHE, ...others } = JSON.parse(answer.toString())
    goSettings = GOMODCACHE === join(others.GOPATH, 'pkg', 'mod') ? others : { GOMODCACHE, ...others }
  } catch {
    goSettings = {}
  }
  return goSettings ?? {}
}
