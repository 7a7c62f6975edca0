import type { Ray } from "./ray.js";
import { select } from "./select.js";

/** Receives the items that a search may touch. It may shorten the ray, and the search then skips what lies beyond. */
export interface Visitor {
  visit(item: number): void;
}

const LEAF_SIZE = 8;
/** Sorting costs about as much as visiting this many nodes for each item. */
const SORT_COST = 12;

/** Which items share a branch. Things move little between frames, so one grouping serves many trees. */
export class Grouping {
  order: Int32Array = new Int32Array(0);
  /** The total size of the leaves when the order was fresh. */
  freshSize = 0;
  /** Nodes visited since then. */
  visits = 0;
}

/**
 * A spatial index over axis-aligned boxes: a balanced tree in one flat array. It needs no cell size, and copes
 * with any units, with crowds and with far outliers. A search yields every item that it touches and a few nearby.
 */
export class BoxTree {
  /** Six numbers a node. Node 1 is the root, node n has children 2n and 2n + 1, and the last half are leaves. */
  private nodes = new Float64Array(0);
  private order: Int32Array = new Int32Array(0);
  private leaves = 0;
  private count = 0;

  constructor(private readonly grouping = new Grouping()) {}

  /**
   * Indexes items 0 to `count - 1`. Each has six numbers in `bounds`: its least x, y and z, then its greatest.
   * An item whose bounds are NaN is absent, though a search may still yield it. `bounds` is not kept.
   */
  fit(bounds: Float64Array, count: number): void {
    const { grouping } = this;
    if (grouping.order.length >= count && grouping.order.length <= 2 * count + LEAF_SIZE) {
      const size = this.refit(bounds, count);
      // A loose tree is slower but still right, so sort again only once searches have wasted what that costs.
      if (size <= 1.5 * grouping.freshSize || grouping.visits < SORT_COST * count) return;
    }
    // Spare places let a growing world keep its order for a while.
    grouping.order = sortItems(bounds, count, count + (count >> 4));
    grouping.freshSize = this.refit(bounds, count);
    grouping.visits = 0;
  }

  /** Visits the items along a ray or swept ball, roughly from near to far. */
  alongRay(ray: Ray, visitor: Visitor): void {
    const { nodes, leaves } = this;
    if (leaves === 0) return;
    const { x, y, z, dx, dy, dz, radius } = ray;
    // A zero component gives an infinity here and at worst NaN below, which fails every test that rejects.
    const perX = 1 / dx;
    const perY = 1 / dy;
    const perZ = 1 / dz;
    const nearX = perX < 0 ? 3 : 0;
    const nearY = perY < 0 ? 4 : 1;
    const nearZ = perZ < 0 ? 5 : 2;
    const padX = perX < 0 ? -radius : radius;
    const padY = perY < 0 ? -radius : radius;
    const padZ = perZ < 0 ? -radius : radius;
    let visits = 0;
    // One bit a level says whether the sibling is still to come, so the walk needs no stack and can be re-entered.
    let pending = 0;
    let node = 1;
    for (;;) {
      visits++;
      const at = 6 * node;
      let enter = 0;
      let leave = ray.length;
      let t = (nodes[at + nearX] - padX - x) * perX;
      if (t > enter) enter = t;
      t = (nodes[at + 3 - nearX] + padX - x) * perX;
      if (t < leave) leave = t;
      t = (nodes[at + nearY] - padY - y) * perY;
      if (t > enter) enter = t;
      t = (nodes[at + 5 - nearY] + padY - y) * perY;
      if (t < leave) leave = t;
      t = (nodes[at + nearZ] - padZ - z) * perZ;
      if (t > enter) enter = t;
      t = (nodes[at + 7 - nearZ] + padZ - z) * perZ;
      if (t < leave) leave = t;
      if (enter <= leave && enter < Infinity) {
        if (node < leaves) {
          const left = 2 * at;
          const ahead =
            (nodes[left + 6 + nearX] - nodes[left + nearX]) * dx +
            (nodes[left + 6 + nearY] - nodes[left + nearY]) * dy +
            (nodes[left + 6 + nearZ] - nodes[left + nearZ]) * dz;
          node = 2 * node + (ahead < 0 ? 1 : 0);
          pending = (pending << 1) | 1;
          continue;
        }
        this.visitLeaf(node, visitor);
      }
      if (pending === 0) break;
      const up = 31 - Math.clz32(pending & -pending);
      node = (node >> up) ^ 1;
      pending = (pending >> up) ^ 1;
    }
    this.grouping.visits += visits;
  }

  /** Visits the items that reach into a box, given as six numbers like an item's bounds. */
  within(box: ArrayLike<number>, visitor: Visitor): void {
    if (this.leaves > 0) this.descend(1, box, visitor);
  }

  private descend(node: number, box: ArrayLike<number>, visitor: Visitor): void {
    const { nodes } = this;
    this.grouping.visits++;
    for (let i = 0; i < 3; i++) if (nodes[6 * node + i] > box[3 + i] || nodes[6 * node + 3 + i] < box[i]) return;
    if (node >= this.leaves) {
      this.visitLeaf(node, visitor);
      return;
    }
    this.descend(2 * node, box, visitor);
    this.descend(2 * node + 1, box, visitor);
  }

  private visitLeaf(node: number, visitor: Visitor): void {
    const { order, leaves, count } = this;
    const end = firstOfLeaf(node - leaves + 1, leaves, order.length);
    for (let i = firstOfLeaf(node - leaves, leaves, order.length); i < end; i++) {
      if (order[i] < count) visitor.visit(order[i]);
    }
  }

  /** Works out every node's box for the grouping's order. Returns the total size of the leaves. */
  private refit(bounds: Float64Array, count: number): number {
    const { order } = this.grouping;
    const leaves = leavesFor(order.length);
    if (this.nodes.length !== 12 * leaves) this.nodes = new Float64Array(12 * leaves);
    const { nodes } = this;
    this.order = order;
    this.leaves = leaves;
    this.count = count;
    let size = 0;
    for (let leaf = 0, i = 0; leaf < leaves; leaf++) {
      let x0 = Infinity;
      let y0 = Infinity;
      let z0 = Infinity;
      let x1 = -Infinity;
      let y1 = -Infinity;
      let z1 = -Infinity;
      for (const end = firstOfLeaf(leaf + 1, leaves, order.length); i < end; i++) {
        if (order[i] >= count) continue;
        const item = 6 * order[i];
        if (bounds[item] < x0) x0 = bounds[item];
        if (bounds[item + 1] < y0) y0 = bounds[item + 1];
        if (bounds[item + 2] < z0) z0 = bounds[item + 2];
        if (bounds[item + 3] > x1) x1 = bounds[item + 3];
        if (bounds[item + 4] > y1) y1 = bounds[item + 4];
        if (bounds[item + 5] > z1) z1 = bounds[item + 5];
      }
      const at = 6 * (leaves + leaf);
      nodes[at] = x0;
      nodes[at + 1] = y0;
      nodes[at + 2] = z0;
      nodes[at + 3] = x1;
      nodes[at + 4] = y1;
      nodes[at + 5] = z1;
      // The root keeps one leaf with a far outlier from outweighing all the others.
      if (x1 >= x0) size += Math.sqrt(x1 - x0 + (y1 - y0) + (z1 - z0));
    }
    for (let at = 6 * (leaves - 1); at > 0; at -= 6) {
      const left = 2 * at;
      for (let i = 0; i < 3; i++) {
        nodes[at + i] = Math.min(nodes[left + i], nodes[left + 6 + i]);
        nodes[at + 3 + i] = Math.max(nodes[left + 3 + i], nodes[left + 9 + i]);
      }
    }
    return size;
  }
}

function leavesFor(places: number): number {
  let leaves = 1;
  while (leaves * LEAF_SIZE < places) leaves *= 2;
  return leaves;
}

function firstOfLeaf(leaf: number, leaves: number, places: number): number {
  return ((leaf * places) / leaves) | 0;
}

/** Orders items so that each node splits at the median of its widest axis. Absent items go last. */
function sortItems(bounds: Float64Array, count: number, places: number): Int32Array {
  const order = new Int32Array(places);
  const keys = new Float64Array(places);
  let present = 0;
  for (let item = 0, last = places; item < places; item++) {
    let sum = item < count ? 0 : Number.NaN;
    for (let i = 0; i < 6 && item < count; i++) sum += bounds[6 * item + i];
    order[Number.isFinite(sum) ? present++ : --last] = item;
  }
  const leaves = leavesFor(places);
  for (let span = leaves; span > 1; span /= 2) {
    for (let leaf = 0; leaf < leaves; leaf += span) {
      const from = firstOfLeaf(leaf, leaves, places);
      const middle = firstOfLeaf(leaf + span / 2, leaves, places);
      const to = Math.min(present, firstOfLeaf(leaf + span, leaves, places));
      if (middle >= to) continue;
      const axis = widestAxis(bounds, order, from, to);
      for (let i = from; i < to; i++) keys[i] = bounds[6 * order[i] + axis] + bounds[6 * order[i] + 3 + axis];
      select(keys, from, to - 1, middle, order);
    }
  }
  return order;
}

function widestAxis(bounds: Float64Array, order: Int32Array, from: number, to: number): number {
  let widest = 0;
  let most = -1;
  for (let axis = 0; axis < 3; axis++) {
    let least = Infinity;
    let greatest = -Infinity;
    for (let i = from; i < to; i++) {
      const value = bounds[6 * order[i] + axis];
      if (value < least) least = value;
      if (value > greatest) greatest = value;
    }
    if (greatest - least > most) {
      most = greatest - least;
      widest = axis;
    }
  }
  return widest;
}
