// Confines a task to a sandbox mode. DSH logs the mode, so it outlasts a restart, and hands it to each new subagent.
/** @import { Agent, Context, Permissions } from './types.js' */
/** @import { Task } from './task.mjs' */
import { Refusal, service } from './refusal.mjs'

/** DSH's sandbox modes, the narrowest first. */
const MODES = ['read-only', 'workspace-write', 'danger-full-access']

/**
 * @param {string} mode
 * @param {string} limit
 */
function isWider(mode, limit) {
  return MODES.indexOf(mode) > MODES.indexOf(limit)
}

/**
 * @param {Context} ctx
 * @param {Agent} agent
 * @returns {string | undefined} undefined on a DSH that has no sandbox
 */
export function sandboxModeOf(ctx, agent) {
  return ctx.get('sandboxPolicy')?.resolve({ session: agent.session }).mode
}

/**
 * Refuses permissions that are wider than the user's default, or that this DSH cannot give.
 * @param {Context} ctx
 * @param {Permissions} permissions
 * @returns {string} the name of DSH's preset that gives them
 */
export function presetFor(ctx, permissions) {
  const presets = service(ctx, 'permissionPresets')
  const modeOf = (/** @type {string} */ name) => presets.resolve(name).sandbox
  const limit = modeOf(presets.defaultPreset)
  if (isWider(permissions, limit)) {
    const problem = `permissions ${permissions} is wider than the user's default in DSH, ${limit}`
    throw new Refusal('too-wide', `${problem}; omit it, or ask the user to change the default`)
  }
  const preset = [presets.defaultPreset, ...presets.names].find((name) => modeOf(name) === permissions)
  if (!preset) throw new Refusal('unsupported', `this DSH has no permission preset that is ${permissions}`)
  return preset
}

/**
 * @param {Context} ctx
 * @param {Task} task
 * @param {Permissions} permissions
 */
export function confine(ctx, task, permissions) {
  const { agent, ledger } = task
  const preset = presetFor(ctx, permissions)
  const current = sandboxModeOf(ctx, agent)
  const running = [...ledger.works.activities.values()].some(({ kind }) => kind !== 'reminder')
  if (current !== permissions && (ledger.turnOpen || running || task.queue.length > 0)) {
    const problem = `the task is ${current}, and its permissions cannot change while it has work or a job running`
    throw new Refusal('session-busy', `${problem}; wait for it, cancel it, or start a new task`)
  }
  if (current !== permissions) service(ctx, 'permissionPresets').set(agent.session, preset)
  // An approval would be a way out, and a task whose mode is auto-approve would grant it.
  if (permissions === 'read-only') service(ctx, 'approval').setPolicy(agent, 'never')
  if (!task.record.confined) task.update({ confined: true })
}

/**
 * A subagent that is sent more work has the mode that its parent had when it began, which may be wider.
 * @param {Context} ctx
 * @param {Task} task
 * @param {Agent} subagent
 */
export function confineSubagent(ctx, task, subagent) {
  const limit = task.record.confined && sandboxModeOf(ctx, task.agent)
  if (limit && isWider(sandboxModeOf(ctx, subagent) ?? limit, limit)) {
    subagent.session.append('sandbox/mode', { mode: limit })
  }
}
