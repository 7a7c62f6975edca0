import type { Fields } from "../definition/access.js";
import type { TrackedType } from "../definition/tracked-type.js";
import type { View } from "../wire/view.js";
import type { Frame, History, Life, Table } from "./history.js";
import { blendRows, blendRowsBy, normaliseQuaternion } from "./sampling.js";
import type { Subset } from "./subset.js";

/** For each type, what a client held in a frame. Undefined where it held all. */
export type Visible = readonly (Subset | undefined)[];

const ROUNDING_MS = 1e-3;

/** What `ridesOn` adds to a type. Rows are a rider's numbers, and an `id` is the value of its parent field. */
export interface Riding {
  /** Whether the picture has the parents of a life that it `holds`. */
  has(picture: Picture, life: Life): boolean;
  /** Takes what `sampleLocal` gave to the world. True if the life is getting on or off. */
  carry(picture: Picture, life: Life, row: Float64Array): boolean;
  /** The same for a row that is not the picture's, such as a predicted one. False if it lacks the parent. */
  put(picture: Picture, id: unknown, row: Float64Array): boolean;
  /** A hash of where those are who are getting on or off, which depends on frames before the view's. */
  digest(picture: Picture): number;
  /** `Picture.draw` for a rider. */
  draw(picture: Picture, life: Life, target: Fields, scratch: Float64Array): Fields;
  /** Sorts entities of any types so that each comes after any that it rides on. */
  parentsFirst<Entity extends Named>(entities: readonly Entity[], parentOf: (entity: Entity) => unknown): Entity[];
  /** Runs a step with the body in the world. */
  step(body: object, isScaled: boolean, look: () => Picture, run: () => void): void;
}

/** Of a type that rides, or of a definition that has any. */
export const ridingOf = ({ riding }: Pick<TrackedType, "riding">) => riding as Riding | undefined;

/** An entity, by its type and id. */
export interface Named {
  readonly layout: TrackedType;
  readonly id: string;
}

/** An entity that a viewer predicts, and so draws elsewhere than the picture has it. */
export interface Moved extends Named {
  readonly row: Float64Array;
  /** Set once a rider has been placed on it. */
  isRidden?: boolean;
}

/** The view of a moment in history. A time outside history gives its nearest end. */
export function viewAt(history: History, timeMs: number): View {
  const from = history.frameAt(timeMs);
  const to = from && history.frame(from.number + 1);
  const sinceMs = from && to ? Math.max(0, timeMs - from.timeMs) : 0;
  const fraction = from && to && sinceMs > 0 ? sinceMs / (to.timeMs - from.timeMs) : 0;
  return { frame: from?.number ?? -1, fraction, overMs: 0, aheadMs: sinceMs };
}

/** Whether history still has the oldest frame that a view is sampled from. */
export const holdsView = (history: History, { frame, overMs }: View): boolean =>
  history.frame(overMs > 0 ? frame - 1 : frame) !== undefined;

/**
 * The entities in one view, for one viewer. It only reads history, so any number can be held at once.
 * An entity is present if it is in the view's frame. It blends towards the next frame only if its life goes on.
 */
export class Picture {
  /** Undefined if history does not hold the view's frame. The picture is then empty. */
  readonly from: Frame | undefined;
  /** The frame that is blended towards, if any. */
  readonly to: Frame | undefined;
  readonly timeMs: number;
  /** By the index of the type, a space, and the id. */
  moved: Map<string, Moved> | undefined;
  /** What riding has worked out about it. */
  rideNotes: object | undefined;
  private readonly before: Frame | undefined;
  private readonly visible: (Visible | undefined)[] | undefined;
  private maps: Record<string, Map<string, Fields>> | undefined;

  constructor(
    readonly history: History,
    readonly view: View,
    readonly visibleAt?: (frame: number) => Visible | undefined,
  ) {
    const { frame, fraction, overMs } = view;
    const from = history.frame(frame);
    const to = fraction > 0 ? history.frame(frame + 1) : undefined;
    this.from = from;
    this.to = to;
    this.before = overMs > 0 ? history.frame(frame - 1) : undefined;
    this.timeMs = from ? from.timeMs + (to ? (to.timeMs - from.timeMs) * fraction : overMs) : 0;
    this.visible = visibleAt && [visibleAt(frame), visibleAt(this.before ? frame - 1 : frame + 1)];
  }

  /** Throws once history has let go of the frames. Call it before reading a picture that may have been kept. */
  assertHeld(): void {
    const oldest = this.before ?? this.from;
    if (oldest && oldest.number !== this.view.frame - (this.before ? 1 : 0)) {
      throw new Error(
        `This view has left the ${this.history.lengthMs} ms of history. Use it sooner, or raise historyMs.`,
      );
    }
  }

  /** How far ahead of the rest simulated entities are drawn. */
  get leadMs(): number {
    const leadMs = this.from ? this.from.timeMs + this.view.aheadMs - this.timeMs : 0;
    return leadMs > ROUNDING_MS ? leadMs : 0;
  }

  /** Another view for the same viewer. */
  at(view: View): Picture {
    return new Picture(this.history, view, this.visibleAt);
  }

  /** The same, with simulated entities this much further on. */
  ahead(leadMs: number): Picture {
    return leadMs > 0 ? this.at({ ...this.view, aheadMs: this.view.aheadMs + leadMs }) : this;
  }

  /** Says where the viewer draws an entity, so that its riders are there too. Its own place stays as recorded. */
  move(layout: TrackedType, id: string, row: Float64Array): void {
    if (!layout.isParent) return;
    this.moved = new Map(this.moved).set(`${layout.index} ${id}`, { layout, id, row: row.slice() });
    this.rideNotes = this.maps = undefined;
  }

  has(life: Life): boolean {
    const { riding } = life.table.layout;
    return this.holds(life) && (riding === undefined || (riding as Riding).has(this, life));
  }

  /** As `has`, but also true of a rider whose parent is not there. */
  holds(life: Life): boolean {
    const { frame } = this.view;
    return this.from !== undefined && life.born <= frame && life.last >= frame && this.sees(0, life);
  }

  /** True if a type's values may lie outside the span from `from` to `to`. */
  leavesFrames(table: Table): boolean {
    return this.isUnbounded(table) || this.extrapolates(table) || this.isOff(table);
  }

  /** True if nothing says how far outside. */
  isUnbounded({ layout }: Table): boolean {
    return layout.isComputed;
  }

  extrapolates({ layout }: Table): boolean {
    return this.before !== undefined && !!layout.spec.extrapolateMs;
  }

  /** How far the viewer's positions in a frame may lie from those of history. */
  slackOf({ layout: { index } }: Table): number {
    return Math.max(this.visible?.[0]?.[index]?.slack ?? 0, this.visible?.[1]?.[index]?.slack ?? 0);
  }

  /** The frame that a present life blends towards, unless its type `leavesFrames`. */
  nextOf(life: Life): Frame | undefined {
    return life.last > this.view.frame && this.sees(1, life) ? this.to : undefined;
  }

  /** Writes the blended numbers of a present life to the start of `out`. */
  sample(life: Life, out: Float64Array): void {
    this.sampleLocal(life, out);
    ridingOf(life.table.layout)?.carry(this, life, out);
  }

  /** The same, with a rider's position and rotation relative to its parent. */
  sampleLocal(life: Life, out: Float64Array): void {
    const { layout } = life.table;
    if (layout.spec.simulate) layout.readDrawn(this.drawLocal(life, {}, out), out, 0, [], 0);
    else this.blend(life, out);
  }

  /** Writes all tracked fields of a present life to a plain object. `scratch` has room for a row. */
  draw(life: Life, target: Fields, scratch: Float64Array): Fields {
    const riding = ridingOf(life.table.layout);
    return riding === undefined ? this.drawLocal(life, target, scratch) : riding.draw(this, life, target, scratch);
  }

  /** For each type, plain objects by id. A type's map is made when it is first read. */
  get entities(): Record<string, Map<string, Fields>> {
    if (this.maps) return this.maps;
    const maps = {};
    for (const table of this.history.tables) {
      let map: Map<string, Fields> | undefined;
      Object.defineProperty(maps, table.layout.name, { enumerable: true, get: () => (map ??= this.drawAll(table)) });
    }
    this.maps = maps;
    return maps;
  }

  /** In the order of their ids, because slots differ between the sides and a `step` may depend on the order. */
  private drawAll(table: Table): Map<string, Fields> {
    this.assertHeld();
    const scratch = new Float64Array(table.layout.stride);
    const slots = this.visible?.[0]?.[table.layout.index]?.slots;
    const lives = slots ? Array.from(slots, (slot) => table.lives[slot]) : table.lives;
    const present = lives.filter((life): life is Life => life !== undefined && this.has(life));
    present.sort((a, b) => (a.id < b.id ? -1 : 1));
    return new Map(present.map((life) => [life.id, this.draw(life, {}, scratch)]));
  }

  /** As `draw`, with a rider relative to its parent. */
  drawLocal(life: Life, target: Fields, scratch: Float64Array): Fields {
    const { layout } = life.table;
    this.blend(life, scratch);
    layout.write(target, scratch, 0, (this.from as Frame).held[layout.index], life.slot * layout.held.length);
    layout.spec.simulate?.(target, this.view.aheadMs / 1000);
    return target;
  }

  private blend(life: Life, out: Float64Array): void {
    const { layout } = life.table;
    const { index, stride, spec } = layout;
    const { to, before, view } = this;
    const from = this.from as Frame;
    let other: Frame | undefined;
    if (spec.simulate === undefined && this.sees(1, life)) {
      if (to !== undefined && life.last > view.frame) other = to;
      else if (spec.extrapolateMs && life.born < view.frame) other = before;
    }
    let rows = from.rows[index];
    let otherRows = other === undefined ? rows : other.rows[index];
    let at = life.slot * stride;
    if (this.visible !== undefined && this.isOff(life.table)) {
      const [held, otherHeld] = this.visible.map((visible) => visible?.[index] as Subset);
      rows = held.readRow(life, from, new Float64Array(stride));
      if (other) otherRows = otherHeld.readRow(life, other, new Float64Array(stride));
      at = 0;
    }
    if (other === undefined) {
      for (let k = 0; k < stride; k++) out[k] = rows[at + k];
      // Its parts were rounded one by one.
      if (layout.stream && layout.rotation === "quaternion") normaliseQuaternion(out, layout.dimensions);
    } else if (other === to) blendRowsBy(layout, rows, otherRows, at, view, out);
    else {
      const spanMs = from.timeMs - other.timeMs;
      const amount = spanMs > 0 ? Math.min(view.overMs, spec.extrapolateMs as number) / spanMs : 0;
      blendRows(layout, otherRows, rows, at, 1 + amount, out);
    }
  }

  /** Whether the viewer held any entity of a type otherwise than history has it. */
  private isOff({ layout: { index } }: Table): boolean {
    return !!(this.visible?.[0]?.[index]?.offsets ?? this.visible?.[1]?.[index]?.offsets);
  }

  /** `which` is 0 for the view's frame and 1 for its neighbour. */
  protected sees(which: number, life: Life): boolean {
    const subset = this.visible?.[which]?.[life.table.layout.index];
    return subset === undefined || subset.has(life.slot);
  }
}
