import type { Fields } from "../definition/access.js";
import type { View } from "../wire/view.js";
import type { Frame, History, Life, Table } from "./history.js";
import { blendRows, blendRowsBy } from "./sampling.js";

/** For each type, a 1 for each slot that a client can see in a frame. Undefined where it sees all. */
export type Visible = readonly (Uint8Array | undefined)[];

/** The view of a moment in history. A time outside history gives its nearest end. */
export function viewAt(history: History, timeMs: number): View {
  const from = history.frameAt(timeMs);
  const to = from && history.frame(from.number + 1);
  const sinceMs = from && to ? Math.max(0, timeMs - from.timeMs) : 0;
  const fraction = from && to && sinceMs > 0 ? sinceMs / (to.timeMs - from.timeMs) : 0;
  return { frame: from?.number ?? -1, fraction, overMs: 0, aheadMs: sinceMs };
}

const NO_ROWS = new Float64Array(0);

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
  private readonly before: Frame | undefined;
  private readonly visible: (Visible | undefined)[] | undefined;
  private maps: Record<string, Map<string, Fields>> | undefined;

  constructor(
    readonly history: History,
    readonly view: View,
    visibleAt?: (frame: number) => Visible | undefined,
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

  has(life: Life): boolean {
    const { frame } = this.view;
    return this.from !== undefined && life.born <= frame && life.last >= frame && this.sees(0, life);
  }

  /** True if a type's values may lie outside the span from `from` to `to`. */
  leavesFrames({ layout: { spec } }: Table): boolean {
    return spec.simulate !== undefined || (this.before !== undefined && !!spec.extrapolateMs);
  }

  /** The frame that a present life blends towards, unless its type `leavesFrames`. */
  nextOf(life: Life): Frame | undefined {
    return life.last > this.view.frame && this.sees(1, life) ? this.to : undefined;
  }

  /** Writes the blended numbers of a present life to the start of `out`. */
  sample(life: Life, out: Float64Array): void {
    const { layout } = life.table;
    if (layout.spec.simulate) layout.readDrawn(this.draw(life, {}, out), out, 0, [], 0);
    else this.blend(life, out);
  }

  /** Writes all tracked fields of a present life to a plain object. `scratch` has room for a row. */
  draw(life: Life, target: Fields, scratch: Float64Array): Fields {
    const { layout } = life.table;
    this.blend(life, scratch);
    layout.write(target, scratch, 0, (this.from as Frame).held[layout.index], life.slot * layout.held.length);
    layout.spec.simulate?.(target, this.view.aheadMs / 1000);
    return target;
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
    const present = table.lives.filter((life): life is Life => life !== undefined && this.has(life));
    present.sort((a, b) => (a.id < b.id ? -1 : 1));
    return new Map(present.map((life) => [life.id, this.draw(life, {}, scratch)]));
  }

  private blend(life: Life, out: Float64Array): void {
    const { layout } = life.table;
    const { index, stride, spec } = layout;
    const { from, to, before, view } = this;
    const rows = from?.rows[index] ?? NO_ROWS;
    const at = life.slot * stride;
    if (spec.simulate === undefined && this.sees(1, life)) {
      if (to !== undefined && life.last > view.frame) {
        blendRowsBy(layout, rows, to.rows[index], at, view, out);
        return;
      }
      if (before !== undefined && from !== undefined && spec.extrapolateMs && life.born < view.frame) {
        const spanMs = from.timeMs - before.timeMs;
        const amount = spanMs > 0 ? Math.min(view.overMs, spec.extrapolateMs) / spanMs : 0;
        blendRows(layout, before.rows[index], rows, at, 1 + amount, out);
        return;
      }
    }
    for (let k = 0; k < stride; k++) out[k] = rows[at + k];
  }

  /** `which` is 0 for the view's frame and 1 for its neighbour. */
  private sees(which: number, life: Life): boolean {
    const slots = this.visible?.[which]?.[life.table.layout.index];
    return slots === undefined || slots[life.slot] === 1;
  }
}
