// The model preference, the settings in force and the client configuration.
/** @import { Catalog, Dsh, Route, Settings } from './types.js' */
import { Outcome } from './actions.js'
import { call } from './api.js'
import { button, byId, el, fill, note, tabs, update } from './dom.js'
import { Feed } from './feed.js'

/** @type {[string, string][]} */
const clients = [['codex', 'Codex'], ['claude', 'Claude Code'], ['none', 'Other clients']]
const catalogMaxAgeMs = 5000

/** @type {Settings['entries']} */
let entries = {}
let client = 'codex'

const table = el('div', { class: 'stack' })
const settings = new Feed(call, (/** @type {Settings} */ latest) => {
  update(table, latest, () => settingsTable(latest))
  entries = latest.entries
  drawEntry()
})
fill(byId('effective'), [settings.fault, table])

const saved = new Outcome()
const choice = el('div', { class: 'buttons' })
const models = new Feed(call, (/** @type {Catalog} */ catalog) => update(choice, catalog, () => modelChoice(catalog)))
choice.addEventListener('change', () => saved.moveOn())
addEventListener('hashchange', () => saved.moveOn())
fill(byId('model'), [models.fault, choice, saved.element])

const copied = new Outcome()
const entryText = el('pre', {})
const entryTabs = tabs((chosen) => {
  client = chosen
  copied.say('')
  drawEntry()
})
const copy = () => copied.of(() => navigator.clipboard.writeText(entries[client] ?? '').then(() => 'Copied.'))
fill(byId('entry'), [entryTabs.element, entryText, button('Copy', copy), copied.element])

/** @param {Dsh | undefined} dsh */
export function refreshSettings(dsh) {
  settings.want('settings')
  // The catalog needs DSH, and the rest of this view does not.
  models.want('models', { version: dsh ?? {}, maxAgeMs: catalogMaxAgeMs })
}

function drawEntry() {
  entryTabs.draw(clients, client)
  update(entryText, entries[client] ?? '', () => [entries[client]])
}

/** @param {Settings} latest */
function settingsTable({ settings, file, version, fault }) {
  if (fault) return [el('p', { class: 'error' }, `No dshmcp can start until this is mended: ${fault}`)]
  const code = (/** @type {string} */ text) => el('td', {}, el('code', {}, text))
  const rows = settings.map(({ key, value, source }) =>
    el('tr', {}, code(key), code(JSON.stringify(value)), el('td', { class: 'note' }, source)))
  return [
    el('table', {}, el('tr', {}, ...['Setting', 'Value', 'From'].map((title) => el('th', {}, title))), ...rows),
    note(
      `As dshmcp ${version} reads them now. To change one, edit `,
      el('code', {}, file),
      '. A server that is already running keeps most of its settings until its client restarts it.',
    ),
  ]
}

/** @param {Catalog} catalog */
function modelChoice({ providers, preference, default: standard }) {
  const choices = providers.flatMap(({ id: provider, models }) =>
    models.map(({ id: model, reasoning }) => ({ provider, model, efforts: reasoning?.efforts ?? [] })))
  /** @param {Route} route */
  const isSaved = (route) => route.provider === preference?.provider && route.model === preference.model
  // A preference that the catalog has lost still holds, so it has to show.
  if (preference && !choices.some(isSaved)) choices.push({ ...preference, efforts: [] })

  const names = [`DSH's default (${standard.model})`, ...choices.map(({ provider, model }) => `${provider}/${model}`)]
  const model = el('select', { 'aria-label': 'Model' }, ...names.map((name) => el('option', {}, name)))
  const effort = el('select', { 'aria-label': 'Reasoning effort' })
  const chosen = () => choices[model.selectedIndex - 1]
  const listEfforts = () => {
    const efforts = chosen()?.efforts ?? []
    const options = efforts.map(({ id }) => el('option', { value: id }, id))
    fill(effort, [el('option', { value: '' }, 'Default effort'), ...options])
    effort.disabled = efforts.length === 0
  }
  model.addEventListener('change', listEfforts)
  model.selectedIndex = choices.findIndex(isSaved) + 1
  listEfforts()
  effort.value = preference?.reasoningEffort ?? ''

  const save = async () => {
    const route = chosen()
    await call('model', route ? { provider: route.provider, model: route.model, reasoningEffort: effort.value } : {})
    return 'Saved.'
  }
  return [model, effort, button('Save', () => saved.of(save), { class: 'primary' })]
}
