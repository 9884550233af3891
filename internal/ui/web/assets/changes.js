// A diff as a list of files, each of which opens on demand.
/** @import { ChangedFile } from './types.js' */
import { call } from './api.js'
import { button, el, fill, keyed, note, update } from './dom.js'
import { Feed } from './feed.js'
import { exact, joined, plural } from './format.js'
import { withArrowKeys } from './keys.js'

/** Files and lines are drawn this many at a time, since very many at once would freeze the page. */
const pageFiles = 500
const pageLines = 2000
/** A diff of no more files than this starts with its short ones open. */
const fewFiles = 3
const fewLines = 200

/** A running command changes files without a line in the log, so its diff is read again this often. */
export const runningMaxAgeMs = 3000

/** @type {Record<string, string>} */
const tones = { '+': 'good', '-': 'bad', '@': 'busy' }

/**
 * @param {string} address of the changed files, in the API
 * @param {string} [ifNone]
 */
export function changes(address, ifNone = 'No changes.') {
  /** @type {ChangedFile[]} */
  let files = []
  let room = pageFiles
  const total = note('Loading…')
  const list = el('div', { class: 'list files' })
  const more = button('', () => {
    room += pageFiles
    draw()
  }, { hidden: '' })
  const keepOneStop = withArrowKeys(list, 'summary')
  const drawFiles = keyed(
    list,
    (/** @type {ChangedFile} */ file) => `${file.path} ${file.again}`,
    (file) => fileView(files.length <= fewFiles && file.added + file.removed <= fewLines),
  )
  function draw() {
    const sum = (/** @type {'added' | 'removed'} */ side) => exact(files.reduce((all, file) => all + file[side], 0))
    const summary = `${plural(files.filter((file) => !file.again).length, 'file')} changed, +${sum('added')} −${sum('removed')}`
    fill(total, [files.length > 0 ? summary : ifNone])
    drawFiles(files.slice(0, room))
    keepOneStop()
    more.hidden = files.length <= room
    fill(more, [`Show more files (${exact(files.length - room)} left)`])
  }
  const feed = new Feed(call, (/** @type {ChangedFile[]} */ all) => {
    files = all
    draw()
  })
  return {
    element: el('div', { class: 'stack' }, feed.fault, total, list, more),
    refresh: (/** @type {{version: unknown, maxAgeMs?: number}} */ freshness) => feed.want(address, freshness),
  }
}

/** @param {boolean} open */
function fileView(open) {
  /** @type {ChangedFile} */
  let file
  let room = pageLines
  const summary = el('summary', {})
  const body = el('div', { class: 'stack' })
  const element = el('details', open ? { open: '' } : {}, summary, body)
  const showMore = () => {
    room += pageLines
    drawBody()
  }
  function drawBody() {
    if (element.open) update(body, [file.hunks, file.binary, room], () => linesOf(file, room, showMore))
  }
  element.addEventListener('toggle', drawBody)
  return {
    element,
    draw(/** @type {ChangedFile} */ changed) {
      file = changed
      const facts = joined(file.again && 'again', file.note, file.binary ? 'binary' : `+${exact(file.added)} −${exact(file.removed)}`)
      update(summary, facts, () => [el('code', {}, file.path), el('span', { class: 'note' }, facts)])
      drawBody()
    },
  }
}

/**
 * @param {ChangedFile} file
 * @param {number} room how many lines to draw
 * @param {() => void} showMore
 */
function linesOf({ hunks, binary }, room, showMore) {
  if (binary) return [note('This is a binary file, so it has no lines to show.')]
  if (hunks === '') return [note('No line has changed.')]
  const lines = hunks.replace(/\r$/, '').split(/\r?\n/)
  const spans = lines.slice(0, room).map((line) => {
    const tone = tones[line.charAt(0)]
    return el('span', tone ? { 'data-tone': tone } : {}, line)
  })
  return [
    el('pre', { class: 'diff' }, ...spans),
    lines.length > room && button(`Show more lines (${exact(lines.length - room)} left)`, showMore),
  ]
}
