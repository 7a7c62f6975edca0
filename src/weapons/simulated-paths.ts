import { BoxTree, Grouping, type Visitor } from "../geometry/box-tree.js";
import type { Frame, History, Table } from "../history/history.js";
import { Picture } from "../history/picture.js";
import type { PathIndex } from "../hits/scene.js";

/** Two stretches show that a path bends, or comes back to where it began. */
const FEWEST_STRETCHES = 2;
/** Projectiles lie at different depths in the past, so a frame's paths are kept until none has asked for this long. */
const IDLE_MS = 500;

/** Shooters draw simulated entities ahead by different times. Those within this share their paths. */
const LEAD_STEP_MS = 50;

interface Paths {
  /** Six numbers a slot, as `BoxTree` takes them. */
  readonly bounds: Float64Array;
  readonly tree: BoxTree;
  /** The time to the next frame. 0 while there is none, since flights then find everything at rest. */
  readonly spanMs: number;
  usedMs: number;
}

/**
 * A box round the way that `simulate` or a parent takes each entity from one frame to the next. It is found once, from a sample
 * for each tick, and serves every projectile on any timeline. Hits are still tested against `simulate` itself.
 */
export class SimulatedPaths implements PathIndex {
  private readonly types = new Map<Table, { grouping: Grouping; byFrame: Map<string, Paths> }>();

  constructor(
    private readonly history: History,
    private readonly tickMs: number,
  ) {}

  within(table: Table, { from, leadMs }: Picture, box: ArrayLike<number>, visitor: Visitor): void {
    if (!from) return;
    if (table.layout.riding && leadMs > 0) {
      // A rider is then of one moment and its parent of another, which no shared path covers.
      for (let slot = 0; slot < table.lives.length; slot++) visitor.visit(slot);
      return;
    }
    const { bounds, tree } = this.pathsIn(table, from, Math.ceil(leadMs / LEAD_STEP_MS) * LEAD_STEP_MS);
    tree.within(box, {
      visit(slot) {
        for (let i = 0; i < 3; i++)
          if (!(bounds[6 * slot + i] <= box[3 + i] && bounds[6 * slot + 3 + i] >= box[i])) return;
        visitor.visit(slot);
      },
    });
  }

  /** Call at each frame. */
  forgetIdle(): void {
    const nowMs = this.history.newest?.timeMs ?? 0;
    for (const { byFrame } of this.types.values()) {
      for (const [frame, { usedMs }] of byFrame) if (nowMs - usedMs > IDLE_MS) byFrame.delete(frame);
    }
  }

  private pathsIn(table: Table, frame: Frame, leadMs: number): Paths {
    const { history, types } = this;
    let type = types.get(table);
    if (!type) types.set(table, (type = { grouping: new Grouping(), byFrame: new Map() }));
    const spanMs = (history.frame(frame.number + 1) ?? frame).timeMs - frame.timeMs;
    const key = `${frame.number} ${leadMs}`;
    let paths = type.byFrame.get(key);
    if (paths?.spanMs !== spanMs) {
      const fromMs = Math.max(0, leadMs - LEAD_STEP_MS);
      const bounds = this.trace(table, frame, fromMs, leadMs - fromMs + spanMs);
      paths = { bounds, tree: new BoxTree(type.grouping), spanMs, usedMs: 0 };
      paths.tree.fit(paths.bounds, table.lives.length);
      type.byFrame.set(key, paths);
    }
    paths.usedMs = (history.newest as Frame).timeMs;
    return paths;
  }

  private trace({ lives, layout }: Table, frame: Frame, fromMs: number, spanMs: number): Float64Array {
    const stretches = spanMs > 0 ? Math.max(FEWEST_STRETCHES, Math.round(spanMs / this.tickMs)) : 0;
    const pictures = Array.from({ length: stretches + 1 }, (_, i) => {
      const aheadMs = fromMs + (i && (spanMs * i) / stretches);
      return new Picture(this.history, { frame: frame.number, fraction: i && i / stretches, overMs: 0, aheadMs });
    });
    const bounds = new Float64Array(6 * lives.length).fill(Number.NaN);
    const row = new Float64Array(layout.stride);
    const last = new Float64Array(3);
    for (const life of lives) {
      if (life === undefined || !pictures[0].has(life)) continue;
      const at = 6 * life.slot;
      let longest = 0;
      for (let k = 0; k <= stretches; k++) {
        pictures[k].sample(life, row);
        let move = 0;
        for (let i = 0; i < 3; i++) {
          const value = i < layout.dimensions ? row[i] : 0;
          // Written so that the first value replaces NaN.
          if (!(bounds[at + i] <= value)) bounds[at + i] = value;
          if (!(bounds[at + 3 + i] >= value)) bounds[at + 3 + i] = value;
          move += (value - last[i]) ** 2;
          last[i] = value;
        }
        if (k > 0 && move > longest) longest = move;
      }
      // Room for a curve or a bounce between two samples, and for a step's sweep, which runs on from its middle.
      const margin = Math.sqrt(longest);
      for (let i = 0; i < 3; i++) {
        bounds[at + i] -= margin;
        bounds[at + 3 + i] += margin;
      }
    }
    return bounds;
  }
}
