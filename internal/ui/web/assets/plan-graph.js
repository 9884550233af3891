// A plan's graph. Each node is below those that it needs.
/** @import { GraphNode } from './types.js' */
import { el, keyed, update } from './dom.js'
import { compact, exact, joined, meter, partsOf } from './format.js'
import { withArrowKeys } from './keys.js'

/** In pixels. A tier is a node and the gap below it. */
const nodeHeight = 58
const tierHeight = 84
const leastNodeWidth = 116

/**
 * A node's place. x, its middle, and width are in percent.
 * @typedef {{node: GraphNode, tier: number, x: number, width: number, chosen: boolean}} Placed
 */

/** @param {(id: string) => void} choose */
export function planGraph(choose) {
  const edges = svg('svg', { preserveAspectRatio: 'none', 'aria-hidden': 'true' })
  const nodes = el('div', { role: 'group', 'aria-label': "The plan's graph" })
  const canvas = el('div', { class: 'canvas' }, edges, nodes)
  const keepOneStop = withArrowKeys(nodes, '.node')
  /** @type {Map<string, Placed>} */
  let places = new Map()

  const drawNodes = keyed(nodes, (/** @type {Placed} */ { node }) => node.id, ({ node: { id } }) => {
    const element = el('button', { type: 'button', class: 'node' })
    element.addEventListener('click', () => choose(id))
    return {
      element,
      draw({ node, tier, x, width, chosen }) {
        Object.assign(element.style, {
          top: `${tier * tierHeight}px`, height: `${nodeHeight}px`, left: `${x}%`, width: `calc(${width}% - 8px)`,
        })
        const needs = node.needs.map((need) => places.get(need)?.node.name).join(', ')
        const parts = partsOf(node.counts).map(({ status, count }) => `${exact(count)} ${status}`)
        element.title = joined(node.name, ...parts, `${exact(node.tokens)} tokens`, needs && `needs ${needs}`)
        element.ariaPressed = String(chosen)
        element.dataset.tone = toneOf(node)
        update(element, node, () => [
          el('strong', {}, node.name),
          el('span', { class: 'note' }, captionOf(node)),
          meter(node.counts),
        ])
      },
    }
  })

  return {
    element: el('div', { class: 'graph' }, canvas),
    /**
     * @param {GraphNode[][]} tiers
     * @param {string} chosenId
     */
    draw(tiers, chosenId) {
      const placed = tiers.flatMap((all, tier) => all.map((node, index) => {
        const width = 100 / all.length
        return { node, tier, width, x: (index + 0.5) * width, chosen: node.id === chosenId }
      }))
      places = new Map(placed.map((place) => [place.node.id, place]))
      const height = (tiers.length - 1) * tierHeight + nodeHeight
      canvas.style.height = `${height}px`
      canvas.style.minWidth = `${Math.max(...tiers.map((all) => all.length)) * leastNodeWidth}px`
      edges.setAttribute('viewBox', `0 0 100 ${height}`)
      drawNodes(placed)
      keepOneStop()
      const lines = placed.flatMap((to) => to.node.needs.flatMap((need) => edge(places.get(need), to)))
      update(edges, lines, () => lines.map((attributes) => svg('path', attributes)))
    },
  }
}

/**
 * @param {string} tag
 * @param {Record<string, string>} attributes
 */
function svg(tag, attributes) {
  const element = document.createElementNS('http://www.w3.org/2000/svg', tag)
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value)
  return element
}

/**
 * An edge that skips a tier is dashed, since it may pass behind a node that has no part in it.
 * @param {Placed | undefined} from
 * @param {Placed} to
 */
function edge(from, to) {
  if (!from) return []
  const [top, bottom] = [from.tier * tierHeight + nodeHeight, to.tier * tierHeight]
  const middle = (top + bottom) / 2
  const looks = [to.tier > from.tier + 1 && 'far', (from.chosen || to.chosen) && 'chosen']
  const curve = `M${from.x} ${top}C${from.x} ${middle} ${to.x} ${middle} ${to.x} ${bottom}`
  return [{ d: curve, class: looks.filter(Boolean).join(' ') }]
}

/** @param {GraphNode} node */
function toneOf({ counts, asking }) {
  const tones = partsOf(counts).map(({ tone }) => tone)
  if (asking) return 'held'
  return ['bad', 'busy', 'faint', 'idle'].find((tone) => tones.includes(tone)) ?? 'good'
}

/** @param {GraphNode} node */
function captionOf({ counts, asking, tokens }) {
  const parts = partsOf(counts)
  const total = parts.reduce((sum, { count }) => sum + count, 0)
  const state = total === 1 ? parts[0]?.status : `${exact(counts.completed ?? 0)} of ${exact(total)}`
  const failed = total > 1 && counts.failed && `${exact(counts.failed)} failed`
  return joined(asking ? 'needs you' : state, failed, tokens && compact(tokens))
}
