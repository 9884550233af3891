// The words for what an apply did, or would do.
/** @import { Delivery, Order } from './types.js' */
import { el, note, output } from './dom.js'
import { exact, plural, sentence } from './format.js'

/** @param {Delivery} delivery is true of what the work's authors could settle */
export const isObstacle = ({ ending }) => ending === 'conflicts' || ending === 'red'

/**
 * @param {Delivery} delivery
 * @param {Order} order
 */
function whyNot({ ending, conflicts = [], reason = '' }, { branch }) {
  const yours = branch ? 'your last commit' : 'your checkout'
  if (ending === 'conflicts') return `It conflicts with ${yours} in ${conflicts.join(', ')}.`
  return ending === 'red' ? `Together with ${yours}, ${reason}.` : sentence(reason)
}

/**
 * @param {Delivery} delivery
 * @param {Order} order
 */
export function obstacle(delivery, order) {
  return [el('h3', { 'data-tone': 'bad' }, whyNot(delivery, order)), output(delivery.output)]
}

/**
 * @param {Delivery} trial
 * @param {string} workspace
 */
export function forecast(trial, workspace) {
  /** @type {Record<string, string>} */
  const texts = {
    delivered: `Applying changes ${plural(trial.fileCount, 'file')} in ${workspace}, and stages nothing.`,
    already: 'All of it has been applied.',
    nothing: 'There is nothing to apply.',
  }
  return el('p', { class: 'text' }, texts[trial.ending] ?? whyNot(trial, {}))
}

/** @param {Delivery} trial */
export function filesOf({ files, fileCount }) {
  const lines = files.map(({ path, added, removed, binary }) =>
    el('li', {}, el('code', {}, path), el('span', { class: 'note' }, binary ? ' binary' : ` +${added} −${removed}`)))
  const rest = fileCount > files.length && note(`and ${exact(fileCount - files.length)} more`)
  return fileCount > 0 && el('details', {}, el('summary', { class: 'note' }, 'Which files'), el('ul', {}, ...lines), rest)
}

/**
 * Says what an order did. It throws if that was nothing.
 * @param {Delivery} delivery
 * @param {Order} order
 */
export function report(delivery, order) {
  const { ending, fileCount, commits = 0, notes } = delivery
  const { branch } = order
  const again = branch ? 'make the branch again' : 'apply again'
  /** @type {Record<string, string>} */
  const texts = {
    delivered: branch
      ? `Made the branch ${branch}, with ${plural(commits, 'commit')}. Your checkout is as it was.`
      : `Applied ${plural(fileCount, 'file')}.`,
    already: branch ? `The branch ${branch} has all of it already.` : 'All of it had been applied.',
    nothing: 'There was nothing to apply.',
    checking: `Your files have changed, so the plan's check is running on them first. When it has ended, ${again}.`,
    settling: `It is being settled on your files. When that has ended, ${again}.`,
  }
  const text = texts[ending]
  if (text) return [text, ...notes.map(sentence)].join(' ')
  throw new Error(`${branch ? 'No branch was made.' : 'Nothing was applied.'} ${whyNot(delivery, order)}`)
}
