import { BoxTree, Grouping, type Visitor } from "../geometry/box-tree.js";
import type { Ray } from "../geometry/ray.js";
import type { Frame, Table } from "../shared/history.js";
import type { Layout } from "../shared/layout.js";
import type { Picture } from "../shared/picture.js";

/** Up to this many entities, a scan beats a tree. */
const FEW = 128;
/** Fitting a tree costs about this many scans, so a frame gets one only once it has had as many. */
const SCANS_PER_TREE = 6;
/** A tree that no query has used for this many frames goes to another frame. */
const IDLE_FRAMES = 3;

interface Entry {
  frame: number;
  scans: number;
  usedAt: number;
  /** How many frames the tree covers: none yet, this one, or this and the next. */
  covers: number;
  readonly tree: BoxTree;
}

/** Passes on the slots that may be near a ray. It reads only rows, which is far cheaper than looking at a life. */
class RaySieve implements Visitor {
  constructor(
    private readonly layout: Layout,
    private readonly from: Float64Array,
    private readonly to: Float64Array,
    private readonly ray: Ray,
    private readonly next: Visitor,
  ) {}

  /** Visits every slot, but first asks only how far to the ray's side it is. On level ground that rejects most. */
  scan(count: number, up: number): void {
    const { from, to, ray } = this;
    const { stride, dimensions } = this.layout;
    // The two level axes, and the direction at right angles to the ray between them.
    const i = dimensions === 3 && up === 0 ? 2 : 0;
    const j = dimensions === 3 && up === 1 ? 2 : 1;
    const u = j === 1 ? ray.dy : ray.dz;
    const v = i === 0 ? -ray.dx : -ray.dz;
    const middle = 2 * (u * (i === 0 ? ray.x : ray.z) + v * (j === 1 ? ray.y : ray.z));
    const width = 2 * ray.radius * Math.sqrt(u * u + v * v);
    for (let first = 0; first < count; first += 32) {
      // Gathered as bits, which leaves the loop with no call and no branch to mispredict.
      let beside = 0;
      for (let bit = 0, at = first * stride, bits = Math.min(32, count - first); bit < bits; bit++) {
        const a = (at + i) | 0;
        const b = (at + j) | 0;
        const before = from[a] * u + from[b] * v;
        const after = to[a] * u + to[b] * v;
        beside |= (+(Math.abs(before + after - middle) > width + Math.abs(before - after)) ^ 1) << bit;
        at = (at + stride) | 0;
      }
      for (; beside !== 0; beside &= beside - 1) this.visit(first + 31 - Math.clz32(beside & -beside));
    }
  }

  visit(slot: number): void {
    const { from, to, ray, layout } = this;
    const at = slot * layout.stride;
    const deep = layout.dimensions === 3;
    const x = from[at];
    if (Number.isNaN(x)) return;
    const y = from[at + 1];
    const z = deep ? from[at + 2] : 0;
    const moved = Math.abs(to[at] - x) + Math.abs(to[at + 1] - y) + (deep ? Math.abs(to[at + 2] - z) : 0);
    // `moved` is NaN where the life ends with this frame.
    const near = Number.isNaN(moved) ? ray.radius : ray.radius + moved;
    const px = x - ray.x;
    const py = y - ray.y;
    const pz = z - ray.z;
    const along = px * ray.dx + py * ray.dy + pz * ray.dz;
    const ax = px - along * ray.dx;
    const ay = py - along * ray.dy;
    const az = pz - along * ray.dz;
    if (ax * ax + ay * ay + az * az <= near * near && along >= -near && along - near <= ray.length)
      this.next.visit(slot);
  }
}

/**
 * Finds the slots of one type whose positions may be near a query, anywhere between a picture's two frames.
 * It may yield slots that are empty or hidden, so check `picture.has`.
 */
export class BroadPhase {
  private readonly grouping = new Grouping();
  private readonly entries: Entry[] = [];
  private bounds = new Float64Array(0);
  /** The newest frame at the last query, and the queries since it came. */
  private now = -1;
  private queries = 0;
  /** Whether the frame before had so many queries that trees are worth fitting without waiting. */
  private busy = false;

  /** `up` is the index of the axis along which entities are least spread out. */
  constructor(
    private readonly table: Table,
    private readonly up: number,
  ) {}

  /** Visits the slots whose position may come within the ray's radius of it. */
  alongRay(picture: Picture, ray: Ray, visitor: Visitor): void {
    if (this.visitStrays(picture, visitor)) return;
    const tree = this.treeFor(picture);
    const { layout } = this.table;
    const from = (picture.from as Frame).rows[layout.index];
    const sieve = new RaySieve(layout, from, picture.to ? picture.to.rows[layout.index] : from, ray, visitor);
    if (tree) tree.alongRay(ray, sieve);
    else sieve.scan(this.slotsIn(from), this.up);
  }

  /** Visits the slots whose position may be in a box: the three least coordinates, then the three greatest. */
  within(picture: Picture, box: ArrayLike<number>, visitor: Visitor): void {
    if (this.visitStrays(picture, visitor)) return;
    const tree = this.treeFor(picture);
    if (tree) tree.within(box, visitor);
    else this.scanBox(picture, box, visitor);
  }

  /** Extrapolated and simulated entities may be anywhere, so each is visited. True if that was all there is to do. */
  private visitStrays(picture: Picture, visitor: Visitor): boolean {
    if (picture.from === undefined) return true;
    if (!picture.leavesFrames(this.table)) return false;
    for (let slot = 0; slot < this.table.lives.length; slot++) visitor.visit(slot);
    return true;
  }

  private slotsIn(rows: Float64Array): number {
    return Math.min(this.table.lives.length, (rows.length / this.table.layout.stride) | 0);
  }

  private scanBox(picture: Picture, box: ArrayLike<number>, visitor: Visitor): void {
    const { index, stride, dimensions } = this.table.layout;
    const from = (picture.from as Frame).rows[index];
    const to = picture.to ? picture.to.rows[index] : from;
    for (let slot = 0, at = 0, count = this.slotsIn(from); slot < count; slot++, at += stride) {
      if (Number.isNaN(from[at])) continue;
      const next = Number.isNaN(to[at]) ? from : to;
      let i = 0;
      while (i < dimensions) {
        const a = from[at + i];
        const b = next[at + i];
        if ((a < box[i] && b < box[i]) || (a > box[3 + i] && b > box[3 + i])) break;
        i++;
      }
      if (i === dimensions) visitor.visit(slot);
    }
  }

  private treeFor(picture: Picture): BoxTree | undefined {
    if (this.table.lives.length <= FEW) return undefined;
    const { history, view } = picture;
    const now = (history.newest as Frame).number;
    if (now !== this.now) {
      this.busy = now === this.now + 1 && this.queries > 4 * SCANS_PER_TREE;
      this.now = now;
      this.queries = 0;
    }
    this.queries++;
    const entry = this.entryFor(view.frame, now);
    entry.scans++;
    if (entry.covers >= (picture.to ? 2 : 1)) return entry.tree;
    if (entry.scans <= SCANS_PER_TREE && !this.busy) return undefined;
    const next = history.frame(view.frame + 1);
    this.fit(entry.tree, picture.from as Frame, next);
    entry.covers = next ? 2 : 1;
    return entry.tree;
  }

  private entryFor(frame: number, now: number): Entry {
    const { entries } = this;
    let idle: Entry | undefined;
    for (let i = 0; i < entries.length; i++) {
      const entry = entries[i];
      if (entry.frame === frame) {
        entry.usedAt = now;
        return entry;
      }
      if (entry.usedAt < (idle ? idle.usedAt : now - IDLE_FRAMES)) idle = entry;
    }
    const entry = { frame, scans: 0, usedAt: now, covers: 0, tree: idle?.tree ?? new BoxTree(this.grouping) };
    entries[idle ? entries.indexOf(idle) : entries.length] = entry;
    return entry;
  }

  private fit(tree: BoxTree, frame: Frame, next: Frame | undefined): void {
    const { index, stride, dimensions } = this.table.layout;
    const from = frame.rows[index];
    const to = next ? next.rows[index] : from;
    const count = this.slotsIn(from);
    if (this.bounds.length < 6 * count) this.bounds = new Float64Array(6 * (count + (count >> 3)));
    const { bounds } = this;
    for (let slot = 0, at = 0, out = 0; slot < count; slot++, at += stride, out += 6) {
      if (Number.isNaN(from[at])) {
        bounds.fill(Number.NaN, out, out + 6);
        continue;
      }
      const last = Number.isNaN(to[at]) ? from : to;
      bounds[out + 2] = bounds[out + 5] = 0;
      for (let i = 0; i < dimensions; i++) {
        // The middle and half the move, which needs no branch on which way it went.
        const middle = (from[at + i] + last[at + i]) / 2;
        const half = Math.abs(from[at + i] - last[at + i]) / 2;
        bounds[out + i] = middle - half;
        bounds[out + 3 + i] = middle + half;
      }
    }
    tree.fit(bounds, count);
  }
}
