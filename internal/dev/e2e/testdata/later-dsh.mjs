// A preload that makes DSH 0.2.1 act as the upgrade guides say that 0.2.2 and 0.2.3 do.
import { registerHooks } from 'node:module'

// The commands that agents run must not inherit the preload.
delete process.env.NODE_OPTIONS

/** By package, each text to find and what takes its place. @type {Record<string, [RegExp, string][]>} */
const EDITS = {
  'dsh-subagent': [
    // No subagent can be unloaded by its id.
    [/async drainChildren\(/g, 'async withdrawn('],
    // A subagent ends without waiting for its own.
    [/if \(activation\.ownedChildren\.size > 0\) return "wait";/g, ''],
    // The catalog gives each subagent a name, which here is made from its id.
    [/childCreatedAt: child\.createdAt,/g, '$& name: "agent-" + child.id,'],
    [/eventDataSchema\.parse\(event\.data\)/g, 'eventDataSchema.parse((({ name, ...rest }) => rest)(event.data))'],
  ],
  'dsh-tool-subagent': [[/started subagent (?=\$)/g, '$&agent-']],
  'dsh-schedule': [
    // Reminders belong to DSH as a whole: they are listed in pages, and deleted by an edit.
    [/async list\(request\) \{/g, 'async list() { return { items: await this.catalog() } } async listOwn(request) {'],
    [/name: "delete",/g, 'name: "deleteOwn",'],
    [/this\.list\(/g, 'this.listOwn('],
    [/async delete\(request, signal\) \{/g, `async edit({ id, action }) {
      const { sessionId } = (await this.catalog()).find((entry) => entry.id === id)
      if (action === 'delete') return this.deleteOwn({ id, sessionId })
    } async deleteOwn(request, signal) {`],
  ],
  'dsh-tool-schedule': [[/name: "schedule_update"/g, 'name: "schedule_edit"']],
  'dsh-tools': [
    // Tools are listed by their definitions, and any name may be denied.
    [/^\tschemas\(scope\) \{/gm, 'getAll(scope) { return [...this.view(scope).visible.values()] } ownSchemas(scope) {'],
    [/registry\.schemas\(/g, 'registry.ownSchemas('],
    [/\.\.\.deny \?\? \[\]\]\.filter\(/g, '].filter('],
  ],
}

registerHooks({
  load(url, context, next) {
    const loaded = next(url, context)
    const name = /\/(dsh-[a-z-]+)\/lib\/index\.js$/.exec(url)?.[1] ?? ''
    if (!EDITS[name]) return loaded
    let source = String(loaded.source)
    for (const [found, replacement] of EDITS[name]) {
      const edited = source.replace(found, replacement)
      if (edited === source) throw new Error(`${name} has no ${found}`)
      source = edited
    }
    return { ...loaded, source }
  },
})
