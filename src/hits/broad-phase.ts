import { BoxTree, Grouping, type Visitor } from "../geometry/box-tree.js";
import type { Ray } from "../geometry/ray.js";
import type { Frame, Table } from "../history/history.js";
import type { Picture } from "../history/picture.js";
import { type Extent, RayFilter } from "./ray-filter.js";

/** Up to this many entities, a scan of footprints beats a tree. */
const FEW = 256;
/** An index costs about this many scans, so a frame gets one only once it has had as many. */
const SCANS_PER_INDEX = 6;
const UNCOUNTED = 2;
/** An index that no query has used for this many frames goes to another frame. */
const IDLE_FRAMES = 3;

interface Entry {
  frame: number;
  scans: number;
  usedAt: number;
  /** How many frames the index covers: none yet, this one, or this and the next. */
  covers: number;
  /** The index is one of these two, by the number of slots in the frame. */
  readonly tree: BoxTree;
  readonly footprints: number[];
  slots: number;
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
  /** Whether the frame before had so many queries that indexes are worth making without waiting. */
  private busy = false;
  /** Taken out while it runs, so a filter may run queries of its own. */
  private idleSieve: RayFilter | undefined;
  /** The longest move into one frame from the frame before. */
  private readonly longest = { frame: -1, move: 0.5 };
  /** Where `simulate` or a parent has each entity in the picture that a ray last asked about. */
  private simulated: { picture: Picture; moved: unknown; rows: Float64Array } | undefined;

  /** `up` is the index of the axis along which entities are least spread out. */
  constructor(
    private readonly table: Table,
    private readonly up: number,
    private readonly figure: Extent | undefined,
  ) {}

  /** Visits the slots whose position may come within the ray's radius of it. It may widen the ray. */
  alongRay(picture: Picture, ray: Ray, visitor: Visitor, keepsFigure: boolean): void {
    if (picture.from === undefined) return;
    const { figure } = this;
    const { layout } = this.table;
    const isSimulated = picture.isUnbounded(this.table);
    const from = isSimulated ? this.simulatedRows(picture) : picture.from.rows[layout.index];
    const to = picture.to && !isSimulated ? picture.to.rows[layout.index] : from;
    const leavesFrames = picture.leavesFrames(this.table);
    if (leavesFrames && !isSimulated) ray.radius += this.marginIn(picture);
    const index = isSimulated ? undefined : this.indexFor(picture);
    const sieve = this.sieve();
    this.idleSieve = undefined;
    sieve.from = from;
    sieve.to = to;
    sieve.ray = ray;
    // The rows do not say how a simulated or extrapolated entity leans.
    const isUpright = figure && keepsFigure && !(leavesFrames && layout.rotation === "quaternion");
    sieve.slimness = isUpright ? figure.reach - figure.girth : 0;
    sieve.next = visitor;
    if (index && index.slots <= FEW) sieve.scanFootprints(index.footprints, index.slots);
    else if (index && ray.spread === 0) index.tree.alongRay(ray, sieve);
    else sieve.scan(this.slotsIn(from));
    this.idleSieve = sieve;
  }

  /** Visits the slots whose position may be in a box: the three least coordinates, then the three greatest. */
  within(picture: Picture, box: ArrayLike<number>, visitor: Visitor): void {
    if (picture.from === undefined) return;
    if (picture.isUnbounded(this.table)) {
      // Nothing bounds what `simulate`, a parent or a prediction does.
      for (let slot = 0; slot < this.table.lives.length; slot++) visitor.visit(slot);
      return;
    }
    const margin = picture.leavesFrames(this.table) ? this.marginIn(picture) : 0;
    const wide = margin > 0 ? Array.from(box, (side, i) => (i < 3 ? side - margin : side + margin)) : box;
    const index = this.indexFor(picture);
    if (index && index.slots > FEW) index.tree.within(wide, visitor);
    else if (index) this.sieve().footprintsWithin(index.footprints, index.slots, wide, visitor);
    else this.scanBox(picture, wide, visitor);
  }

  /** The farthest that extrapolation, or a stream's tolerance, takes any entity from its place in the picture's frames. */
  private marginIn(picture: Picture): number {
    const { history, view } = picture;
    const slack = picture.slackOf(this.table);
    if (!picture.extrapolates(this.table)) return slack;
    const { index, stride, dimensions, spec } = this.table.layout;
    const { longest } = this;
    const [before, frame] = [history.frame(view.frame - 1), history.frame(view.frame)] as Frame[];
    if (longest.frame !== view.frame) {
      const [from, to] = [before.rows[index], frame.rows[index]];
      let most = 0;
      for (let at = 0, end = Math.min(from.length, to.length); at < end; at += stride) {
        // NaN for a slot that either frame lacks.
        let move = 0;
        for (let i = at; i < at + dimensions; i++) move += (to[i] - from[i]) ** 2;
        if (move > most) most = move;
      }
      longest.frame = view.frame;
      longest.move = Math.sqrt(most);
    }
    const spanMs = frame.timeMs - before.timeMs;
    const amount = spanMs > 0 ? Math.min(view.overMs, spec.extrapolateMs ?? 0) / spanMs : 0;
    return slack + (longest.move + 2 * slack) * amount;
  }

  /** Nothing bounds what `simulate` or a parent does, so every entity is sampled, but once for all the rays in a picture. */
  private simulatedRows(picture: Picture): Float64Array {
    if (this.simulated?.picture === picture && this.simulated.moved === picture.moved) return this.simulated.rows;
    const { lives, layout } = this.table;
    const { stride, dimensions } = layout;
    // A new array, because a filter may ask about another picture while the last one is being scanned.
    const rows = new Float64Array(lives.length * stride).fill(Number.NaN);
    const row = new Float64Array(stride);
    for (const life of lives) {
      if (life === undefined || !picture.has(life)) continue;
      picture.sample(life, row);
      for (let i = 0; i < dimensions; i++) rows[life.slot * stride + i] = row[i];
    }
    this.simulated = { picture, moved: picture.moved, rows };
    return rows;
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

  private sieve(): RayFilter {
    return (this.idleSieve ??= new RayFilter(this.table.layout, this.up, this.figure));
  }

  private indexFor(picture: Picture): Entry | undefined {
    const { history, view } = picture;
    const now = (history.newest as Frame).number;
    if (now !== this.now) {
      this.busy = now === this.now + 1 && this.queries > 4 * SCANS_PER_INDEX;
      this.now = now;
      this.queries = 0;
    }
    // Most frames of most games have a shot or two, and those need no books kept.
    if (++this.queries <= UNCOUNTED && !this.busy && this.table.lives.length <= FEW) return undefined;
    const entry = this.entryFor(view.frame, now);
    entry.scans++;
    if (entry.covers >= (picture.to ? 2 : 1)) return entry;
    if (entry.scans <= SCANS_PER_INDEX && !this.busy) return undefined;
    const next = history.frame(view.frame + 1);
    const { index } = this.table.layout;
    const from = (picture.from as Frame).rows[index];
    const to = next ? next.rows[index] : from;
    entry.slots = this.slotsIn(from);
    if (entry.slots > FEW) this.fit(entry.tree, from, to, entry.slots);
    else this.trace(entry, from, to);
    entry.covers = next ? 2 : 1;
    return entry;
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
    const { tree = new BoxTree(this.grouping), footprints = [0.5] } = idle ?? {};
    const entry = { frame, scans: 0, usedAt: now, covers: 0, tree, footprints, slots: 0 };
    entries[idle ? entries.indexOf(idle) : entries.length] = entry;
    return entry;
  }

  private trace(entry: Entry, from: Float64Array, to: Float64Array): void {
    const sieve = this.sieve();
    sieve.from = from;
    sieve.to = to;
    sieve.trace(entry.footprints, entry.slots);
  }

  private fit(tree: BoxTree, from: Float64Array, to: Float64Array, count: number): void {
    const { stride, dimensions } = this.table.layout;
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
