// The model preference, the settings in force and the client configuration.
/** @import { Catalog, Settings } from './types.js' */
import { call } from './api.js'
import { buttons, byId, el, fill, messageOf, tabs } from './dom.js'

/** @type {[string, string][]} */
const clients = [['codex', 'Codex'], ['claude', 'Claude Code'], ['none', 'Other clients']]

export async function drawSettings() {
  /** @type {Settings} */
  const { settings, file, version, entries } = await call('settings')
  const rows = settings.map(({ key, value, source }) => el('tr', {}, el('td', {}, el('code', {}, key)), el('td', {}, el('code', {}, JSON.stringify(value))), el('td', { class: 'note' }, source)))
  fill(byId('effective'), [
    el('table', {}, el('tr', {}, ...['Setting', 'Value', 'From'].map((title) => el('th', {}, title))), ...rows),
    el('p', { class: 'note' }, `As dshmcp ${version} read them when this page was started. To change one, edit `, el('code', {}, file), '.'),
  ])
  drawEntry(entries, 'codex')
  // The catalog needs DSH, and the rest of this view does not.
  try {
    drawModel(await call('models'))
  } catch (error) {
    fill(byId('model'), [el('p', { class: 'error' }, messageOf(error))])
  }
}

/**
 * @param {Settings['entries']} entries
 * @param {string} client
 */
function drawEntry(entries, client) {
  const text = entries[client] ?? ''
  fill(byId('entry'), [
    el('div', { class: 'tabs' }, ...tabs(clients, client, (chosen) => drawEntry(entries, chosen))),
    el('pre', {}, text),
    buttons({ label: 'Copy', act: () => navigator.clipboard.writeText(text).then(() => 'Copied.') }),
  ])
}

/** @param {Catalog} catalog */
function drawModel({ providers, preference, default: standard }) {
  const choices = providers.flatMap(({ id: provider, models }) => models.map(({ id: model, reasoning }) => ({ provider, model, efforts: reasoning?.efforts ?? [] })))
  const saved = (/** @type {{provider: string, model: string}} */ choice) => choice.provider === preference?.provider && choice.model === preference.model
  // A preference that the catalog has lost still holds, so it has to show.
  if (preference && !choices.some(saved)) choices.push({ ...preference, efforts: [] })

  const model = el('select', { 'aria-label': 'Model' }, el('option', {}, `DSH's default (${standard.model})`), ...choices.map((choice) => el('option', {}, `${choice.provider}/${choice.model}`)))
  const effort = el('select', { 'aria-label': 'Reasoning effort' })
  const chosen = () => choices[model.selectedIndex - 1]
  const listEfforts = () => {
    const efforts = chosen()?.efforts ?? []
    fill(effort, [el('option', { value: '' }, 'Default effort'), ...efforts.map(({ id }) => el('option', { value: id }, id))])
    effort.disabled = efforts.length === 0
  }
  model.addEventListener('change', listEfforts)
  model.selectedIndex = choices.findIndex(saved) + 1
  listEfforts()
  effort.value = preference?.reasoningEffort ?? ''

  const save = async () => {
    const choice = chosen()
    await call('model', choice ? { provider: choice.provider, model: choice.model, reasoningEffort: effort.value } : {})
    return 'Saved.'
  }
  fill(byId('model'), [el('div', { class: 'buttons' }, model, effort, buttons({ label: 'Save', primary: true, act: save }))])
}
