// Makes the sessions of new tasks: one for each request, and none that nobody will prompt.
/** @import { Adapter, Context, PlanTask } from './types.js' */
import { existsSync } from 'node:fs'
import { Refusal, guarded, refusing, service } from './refusal.mjs'
import { serialized } from './serial.mjs'
import { sessionFile } from './state.mjs'

/** Far more than are ever between `create` and `prompt` at once. Past it, the oldest is forgotten. */
export const MAX_UNPROMPTED = 2048
/** How long after its prompt a session is still given to a repeat of its request. */
const REPEAT_WINDOW_MS = 60_000
/** How long a new session may go without its prompt before it is put away. */
export const PROMPT_PATIENCE_MS = 20_000

/**
 * @typedef {object} Creation
 * @property {string} requestId
 * @property {string} [fingerprint] tells a repeat from another request under the same key
 * @property {string} workspace
 * @property {string} [workspaceTitle]
 * @property {string} [agentPreset]
 * @property {PlanTask} [planTask] a plan's task gets no workspace in DSH: a plan would fill the sidebar with them
 */

/**
 * A session that has had no prompt yet.
 * @typedef {object} Blank
 * @property {{sessionId: string, agentPreset?: string}} created DSH's reply
 * @property {string} requestId the request that it is kept for
 * @property {string} [fingerprint] of that request
 * @property {string} recipe all that it was made from
 * @property {number} length how many events it had when it was new
 * @property {number} [promptedAt]
 * @property {boolean} told whether a sender may know its id
 */

/** @param {Map<string, Blank>} sessions */
function dropOldest(sessions) {
  const [oldest = ''] = sessions.keys()
  if (sessions.size > MAX_UNPROMPTED) sessions.delete(oldest)
}

export class SessionMaker {
  #ctx
  #adapter
  /** By session id, oldest first. @type {Map<string, Blank>} */
  #blanks = new Map()
  /** Those that have been prompted since, by request id, oldest first. @type {Map<string, Blank>} */
  #prompted = new Map()

  /**
   * @param {Context} ctx
   * @param {Adapter} adapter
   */
  constructor(ctx, adapter) {
    this.#ctx = ctx
    this.#adapter = adapter
  }

  /**
   * A repeat gives the same session. Once that has been prompted, it takes the same fingerprint too.
   * @param {Creation} creation
   * @param {AbortSignal} senderLeft
   */
  create(creation, senderLeft) {
    return serialized(`create ${creation.requestId}`, async () => {
      const blank = await refusing('not-created', () => this.#blankFor(creation, senderLeft))
      return blank.created
    })
  }

  /**
   * Whether this made the session, and it has had no prompt of ours.
   * @param {string} sessionId
   */
  isNew(sessionId) {
    return this.#blanks.has(sessionId)
  }

  /**
   * Called once a session has its prompt. From then on dshmcp's own record says which session a request has.
   * @param {string} sessionId
   */
  forget(sessionId) {
    const blank = this.#blanks.get(sessionId)
    this.#blanks.delete(sessionId)
    if (!blank?.fingerprint) return
    // Another process may have looked for that record just before it was written.
    this.#prompted.set(blank.requestId, { ...blank, promptedAt: Date.now() })
    dropOldest(this.#prompted)
  }

  /**
   * The session that the very same request has, unless its task has been pruned since.
   * @param {Creation} creation
   * @param {string} recipe
   */
  #promptedFor({ requestId, fingerprint }, recipe) {
    const first = this.#prompted.get(requestId)
    if (!first || first.fingerprint !== fingerprint || first.recipe !== recipe) return undefined
    const recent = Date.now() - (first.promptedAt ?? 0) < REPEAT_WINDOW_MS
    return recent && existsSync(sessionFile('tasks', first.created.sessionId)) ? first : undefined
  }

  /**
   * @param {Creation} creation
   * @param {AbortSignal} senderLeft
   * @returns {Promise<Blank>}
   */
  async #blankFor(creation, senderLeft) {
    const { requestId, fingerprint, workspace: path, workspaceTitle, agentPreset: askedPreset, planTask } = creation
    const agentPreset = askedPreset ? await this.#presetNamed(askedPreset) : undefined
    const place = planTask
      ? { cwd: path }
      : { workspaceId: (await service(this.#ctx, 'workspaceRegistry').create(path, workspaceTitle)).id }
    const recipe = JSON.stringify([
      place,
      planTask,
      agentPreset ?? this.#ctx.get('agentPresets')?.defaultId,
      this.#ctx.get('permissionPresets')?.defaultPreset,
    ])
    const prompted = this.#promptedFor(creation, recipe)
    if (prompted) return prompted
    const alike = [...this.#blanks.values()].filter((blank) => blank.recipe === recipe && this.#agentOf(blank))
    const kept = alike.find((blank) => blank.requestId === requestId) ?? alike.find((blank) => this.#isSpare(blank))
    if (kept) {
      // Marked at once, so that no other call takes it as a spare before this one has replied.
      return Object.assign(kept, { requestId, fingerprint, told: kept.told || !senderLeft.aborted })
    }
    if (senderLeft.aborted) throw new Refusal('abandoned', 'the sender gave up before the session was made')

    // DSH chooses the id: given one, it lists every stored session or returns another.
    const created = await this.#adapter.create({ ...place, ...(agentPreset && { agentPreset }) })
    const length = service(this.#ctx, 'agents').get(created.sessionId)?.session.seq
    return this.#remember({ created, requestId, fingerprint, recipe, length, told: !senderLeft.aborted })
  }

  /** @param {Blank} blank */
  #remember(blank) {
    this.#blanks.set(blank.created.sessionId, blank)
    dropOldest(this.#blanks)
    const { sessionId } = blank.created
    // In the session's own queue, so that it cannot fall between a prompt's unarchiving and its sending.
    const putAway = () => serialized(sessionId, () => this.#archiveIfBlank(sessionId))
    setTimeout(guarded(this.#ctx, putAway), PROMPT_PATIENCE_MS).unref()
    return blank
  }

  /**
   * DSH cannot delete a session, so one whose sender has given up is archived. A prompt that still comes undoes that.
   * @param {string} sessionId
   */
  async #archiveIfBlank(sessionId) {
    const blank = this.#blanks.get(sessionId)
    const registry = this.#ctx.get('workspaceRegistry')
    if (blank && this.#isUntouched(blank) && registry?.unarchiveSession) await registry.archiveSession(sessionId)
  }

  /** @param {Blank} blank */
  #agentOf(blank) {
    return service(this.#ctx, 'agents').get(blank.created.sessionId)
  }

  /**
   * Another request may have a session whose id no sender learned, and which no person has touched.
   * @param {Blank} blank
   */
  #isSpare(blank) {
    const archived = this.#ctx.get('workspaceRegistry')?.archivedSessionIds?.includes(blank.created.sessionId)
    return !blank.told && !archived && this.#isUntouched(blank)
  }

  /** @param {Blank} blank */
  #isUntouched(blank) {
    return this.#agentOf(blank)?.session.seq === blank.length
  }

  /**
   * @param {string} name in any letter case
   * @returns {Promise<string>}
   */
  async #presetNamed(name) {
    /** @type {{id: string}[]} */
    const presets = await service(this.#ctx, 'agentPresets').list()
    const ids = presets.map((preset) => preset.id)
    const match = ids.find((id) => id === name) ?? ids.find((id) => id.toLowerCase() === name.toLowerCase())
    if (match) return match
    const problem = `agentPreset ${JSON.stringify(name)} does not exist`
    throw new Refusal('unknown-preset', `${problem}; use one of ${ids.join(', ')}`)
  }
}
