// What was said, asked, decided and run, in order.
/** @import { Utterance } from './types.js' */
import { call } from './api.js'
import { button, el, fill, keyed, note, output } from './dom.js'
import { Feed } from './feed.js'
import { clock, exact } from './format.js'

/** How many of the newest entries are drawn, and how many more each press adds. */
const pageEntries = 200
const foldedCharacters = 2000

/** @type {Record<string, string>} */
const tones = {
  assistant: 'good', report: 'busy', question: 'held', approval: 'held', answer: 'good', decision: 'good', log: 'bad',
}

/** @param {string} address of the conversation, in the API */
export function conversation(address) {
  /** @type {Utterance[]} */
  let said = []
  let room = pageEntries
  const entries = el('div', { class: 'stack' })
  const placeholder = note('Loading…')
  const earlier = button('', () => {
    room += pageEntries
    draw()
  }, { hidden: '' })
  const drawEntries = keyed(
    entries,
    (/** @type {[number, Utterance]} */ [index, { time, source, kind }]) => `${index} ${time} ${source} ${kind}`,
    ([, utterance]) => ({ element: entry(utterance) }),
  )
  function draw() {
    drawEntries([...said.entries()].slice(-room))
    earlier.hidden = said.length <= room
    fill(earlier, [`Show earlier entries (${exact(said.length - room)})`])
    fill(placeholder, [said.length === 0 && 'Nothing has been said yet.'])
  }
  const feed = new Feed(call, (/** @type {Utterance[]} */ all) => {
    said = all
    draw()
  })
  return {
    element: el('div', { class: 'stack' }, feed.fault, placeholder, earlier, entries),
    refresh: (/** @type {unknown} */ version) => feed.want(address, { version }),
  }
}

/** @param {Utterance} said */
export function entry({ source, kind, time, text, directory, reason, output: printed, failed }) {
  const calls = source === 'report' && (kind === 'blocker' || kind === 'question')
  const tone = (failed && 'bad') || (calls && 'held') || (tones[source] ?? 'idle')
  const isCode = ['command', 'approval', 'decision'].includes(source)
  return el(
    'div',
    { class: 'entry', 'data-tone': tone },
    el('span', { class: 'source' }, kind ? `${source}: ${kind}` : source, el('time', {}, clock(time))),
    isCode ? el('pre', {}, text) : folded(text),
    directory && note('In the folder ', el('code', {}, directory)),
    note(reason),
    printed && el('details', {}, el('summary', { class: 'note' }, 'The end of its output'), output(printed)),
  )
}

/**
 * A text of which only the start and the end show until more is asked for.
 * @param {string} text
 */
export function folded(text) {
  if (text.length <= foldedCharacters) return el('p', { class: 'text' }, text)
  const half = foldedCharacters / 2
  const showAll = button('Show all', () => fill(element, [text]), { class: 'link' })
  const element = el('p', { class: 'text' }, text.slice(0, half), '\n… ', showAll, ' …\n', text.slice(-half))
  return element
}
