// All that the plugin relies on in DSH. Go through it for each new DSH; a test holds it to the code.
/** @import { Context } from './types.js' */
import { tmpdir } from 'node:os'
import { Refusal } from './refusal.mjs'

/**
 * @typedef {object} Reliance
 * @property {string} service
 * @property {string} methods each is needed. Where versions differ, `a|b` means that either will do
 * @property {string} without what the user loses
 * @property {string} [onlyWith] a DSH without this service has no use for it
 * @property {'tasks' | 'plans'} [neededBy] these are refused without it
 */

/** @typedef {{part: string, without: string, neededBy?: 'tasks' | 'plans'}} Lack */

const NO_TASKS = /** @type {const} */ ({ without: 'no task can start', neededBy: 'tasks' })
const NO_PLANS = /** @type {const} */ ({ without: "no plan's task can start", neededBy: 'plans' })

/** @type {(what: string, service: string, methods: string) => Reliance} */
const forStopping = (what, service, methods) =>
  ({ service, methods, without: `a cancel cannot stop ${what}, and its request is unknown`, onlyWith: service })

/** @type {Reliance[]} */
export const SERVICES = [
  {
    service: 'sessionController',
    methods: 'create prompt resolveAgent rename',
    ...NO_TASKS,
    onlyWith: 'sessionController',
  },
  { service: 'agents', methods: 'get list', ...NO_TASKS },
  { service: 'sessions', methods: 'get flush', ...NO_TASKS },
  { service: 'tools', methods: 'restrict', ...NO_PLANS },
  { service: 'tools', methods: 'register', without: 'agents can send no reports and no structured results' },
  { service: 'workspaceRegistry', methods: 'create list delete', without: "only plans' tasks can start" },

  forStopping('every subagent', 'subagents', 'drainChildren|drainContinuableChildren|interrupt'),
  forStopping('a job or a workflow', 'jobs', 'list wait kill'),
  forStopping('a goal', 'goals', 'get disarm pause'),
  forStopping('a reminder', 'schedule', 'list delete|edit delete|catalog'),

  { service: 'shell', methods: 'resolve start|execute run|execute', without: 'checks are refused' },
  { service: 'sandbox', methods: 'confine', without: "commands in a worktree lack the checkout's dependencies" },
  { service: 'sandboxPolicy', methods: 'resolve', without: 'no task can be confined' },
  { service: 'subprocess', methods: 'spawn', without: "commands that bypass the shell get none of dshmcp's sandbox" },
  { service: 'permissionPresets', methods: 'resolve set', without: 'a request with permissions is refused' },
  { service: 'approval', methods: 'setPolicy', without: 'a read-only request is refused' },
  {
    service: 'fs',
    methods: 'resolve readText streamText readBytes listDir writeText editText',
    without: "DSH's file tools do not see what a task's shell sees",
  },

  { service: 'sessionPersistence', methods: 'locate', without: 'logs are found only in their default folder' },
  { service: 'agents', methods: 'create resume', without: "a plan's finished tasks stay in DSH's memory" },
  { service: 'agentPresets', methods: 'list', without: 'a request with agentPreset is refused' },
  {
    service: 'sessionController',
    methods: 'modelCatalog selectModel',
    without: 'no model can be listed or chosen',
    onlyWith: 'sessionController',
  },
  { service: 'agentDefaultModel', methods: 'saveSelection', without: "choosing a task's model may change DSH's default" },
  {
    service: 'sessionProjections',
    methods: 'stateOf',
    without: 'a timed question that has run out is shown only in DSH',
    onlyWith: 'sessionController',
  },
  { service: 'tools', methods: 'execute schemas|getAll', without: "the toolset for a session's own tools fails" },
]

/** Services that many a sound DSH lacks. The code that uses one does without it, or refuses by its name. */
export const EXTRAS = [
  'apiProxy', 'appReady', 'costMeter', 'credentials', 'loader', 'settings', 'typertGateway', 'userQuestions',
  'webServer', 'workingDirectory', 'worktrees',
]

/** The events that the plugin listens to. DSH cannot be asked whether it still sends one. */
export const EVENTS = [
  'agent/created', 'agent/disposed', 'agent/pre-step', 'agent/request-error', 'agent/status', 'approval/request',
  'llm/stream', 'schedule/changed', 'session/event', 'subagent/end', 'tools/execute', 'user-questions/request',
]

/**
 * @param {Context} ctx
 * @returns {Lack[]}
 */
export function lacks(ctx) {
  return [...SERVICES.flatMap((reliance) => lackOf(ctx, reliance)), ...lackOfLogFiles(ctx)]
}

/**
 * @param {Context} ctx
 * @param {{isInPlan: boolean}} task one that is about to be made
 */
export function refuseIfLacking(ctx, { isInPlan }) {
  const lack = lacks(ctx).find(({ neededBy }) => neededBy === 'tasks' || (isInPlan && neededBy === 'plans'))
  if (lack) throw new Refusal('unsupported', `this DSH lacks ${lack.part}, so ${lack.without}; run dshmcp doctor`)
}

/**
 * @param {Context} ctx
 * @param {Reliance} reliance
 * @returns {Lack[]}
 */
function lackOf(ctx, { service, methods, without, onlyWith, neededBy }) {
  if (onlyWith && !ctx.get(onlyWith)) return []
  const found = ctx.get(service)
  if (!found) return [{ part: `the ${service} service`, without, neededBy }]
  const has = (/** @type {string} */ method) => typeof found[method] === 'function'
  const missing = methods.split(' ').map((choice) => choice.split('|')).filter((choice) => !choice.some(has))
  if (missing.length === 0) return []
  const part = missing.map((choice) => `${service}.${choice.join(' or ')}`).join(', ')
  return [{ part, without, neededBy }]
}

/**
 * Outcomes are read from the logs, so DSH must keep them as files.
 * @param {Context} ctx
 * @returns {Lack[]}
 */
function lackOfLogFiles(ctx) {
  const store = ctx.get('sessionPersistence')
  if (!store?.locate || store.locate({ id: 'session-trial', cwd: tmpdir() })?.kind === 'jsonl') return []
  const without = "each task's status is unknown, and no plan's task can start"
  return [{ part: 'session logs in JSONL files', without, neededBy: 'plans' }]
}
