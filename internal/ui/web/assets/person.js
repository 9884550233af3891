// Gets and keeps the key that proves a person's click. It is never stored, since an agent can read every file.
/** @import { Allowing } from './types.js' */
import { Outcome } from './actions.js'
import { call, personKey } from './api.js'
import { button, el, note, update } from './dom.js'

/** A message is a key, or null from a tab that wants one. */
const otherTabs = new BroadcastChannel('key')
otherTabs.addEventListener('message', ({ data }) => {
  if (data) personKey.value = data
  else if (personKey.value) otherTabs.postMessage(personKey.value)
})
otherTabs.postMessage(null)

/** @param {string} code the token of an address that has just been opened, or a code from the terminal */
export async function tradeForKey(code) {
  /** @type {{key: string}} */
  const { key } = await call('key', { code })
  personKey.value = key
  otherTabs.postMessage(key)
}

/** Says on a card why it cannot allow anything, and takes a code where that would help. */
export function allowNotice() {
  const outcome = new Outcome()
  const reason = note()
  const code = el('input', { type: 'text', placeholder: 'Code', 'aria-label': 'Code', autocomplete: 'off', size: '12' })
  const show = () => outcome.of(async () => {
    await call('code', {})
    code.focus()
    return 'The code is in the terminal that runs dshmcp ui.'
  })
  const form = el('form', { class: 'buttons' }, button('Show a code', show), code, el('button', {}, 'Unlock'))
  form.addEventListener('submit', (event) => {
    event.preventDefault()
    outcome.of(() => tradeForKey(code.value).then(() => ''))
  })
  const element = el('div', { class: 'stack', hidden: '' }, reason, form, outcome.element)
  return {
    element,
    /** @param {Allowing} allowing */
    draw({ cannotAllow = '', codeHelps }) {
      element.hidden = !cannotAllow
      form.hidden = !codeHelps
      update(reason, cannotAllow, () => [cannotAllow])
    },
  }
}
