// The machines of the home's pool, above the board.
/** @import { Machine } from './types.js' */
import { byId, el, update } from './dom.js'
import { joined, plural } from './format.js'

const tones = { ready: 'good', unwell: 'held', away: 'held', lost: 'bad' }

/** @param {Machine[]} machines */
export function drawMachines(machines) {
  const list = byId('machines')
  list.hidden = machines.length === 0
  update(list, machines, () => machines.map(({ name, state, reason, slots, tasks }) => el(
    'li',
    {},
    el('strong', {}, name),
    el('span', { class: 'pill', 'data-tone': tones[state] }, state),
    el('span', { class: 'note' }, joined(plural(tasks, 'task'), plural(slots, 'slot'), reason)),
  )))
}
