import type { Fields } from "../../definition/access.js";
import { ownerOf } from "../../definition/owner.js";
import type { TrackedType } from "../../definition/tracked-type.js";
import { offset, type Vec3 } from "../../geometry/vector.js";
import { decodedRows, type Frame, type History, type Life, type Table } from "../../history/history.js";
import { Grid } from "./grid.js";

const NOBODY: readonly Life[] = [];

/** One type's entities in the newest frame of a history: where they are, and whose. */
export class Population {
  frame = -1;
  rows: Float64Array = new Float64Array(0);
  /** The rows of the frame before, and the seconds since. */
  private rowsBefore = this.rows;
  private seconds = 0;
  private readonly grid: Grid;
  private isGridFilled = false;
  /** For a type with an `owner`, the lives of those who were asked about. */
  private readonly owned = new Map<unknown, Life[]>();
  /** The last answer of `lifeOf` for each entity, and its frame. */
  private readonly found = new WeakMap<object, { frame: number; life: Life | undefined }>();
  private members: Set<object> | undefined;
  /** For a type that rides: takes the position at the start of a row to the world. */
  locate: ((entity: object, row: Float64Array) => void) | undefined;

  /** `layout` is the game's type. The history's own may have fewer fields. */
  constructor(
    readonly layout: TrackedType,
    readonly history: History,
    readonly table: Table,
    up: number,
    private readonly report: (error: unknown) => void,
  ) {
    this.grid = new Grid(layout.dimensions, table.layout.stride, up);
  }

  /** Moves on to the newest frame. `ownedBy` then knows of `owners`. */
  refresh(owners: Iterable<string>): void {
    const frame = this.history.newest as Frame;
    const before = this.frame === frame.number - 1 ? this.history.frame(this.frame) : undefined;
    this.seconds = before ? (frame.timeMs - before.timeMs) / 1000 : 0;
    this.frame = frame.number;
    this.rowsBefore = this.rows;
    this.rows = decodedRows(frame, this.table.layout.index);
    if (this.locate) {
      this.rows = this.rows.slice();
      const { current, layout } = this.table;
      for (const { entity, slot } of current) this.locate(entity, this.rows.subarray(slot * layout.stride));
    }
    this.isGridFilled = false;
    this.members = undefined;
    if (this.layout.spec.owner === undefined) return;
    this.owned.clear();
    for (const owner of owners) this.owned.set(owner, []);
    this.findOwners(frame);
  }

  ownedBy(owner: string): readonly Life[] {
    if (this.layout.spec.owner !== undefined) return this.owned.get(owner) ?? NOBODY;
    const life = this.table.lifeAt(owner, this.frame);
    return life ? [life] : NOBODY;
  }

  lifeOf(entity: object): Life | undefined {
    const known = this.found.get(entity);
    const candidates = known && known.frame >= this.frame - 1 ? this.table.newborn : this.table.current;
    const life = known?.life?.last === this.frame ? known.life : candidates.find((other) => other.entity === entity);
    this.found.set(entity, { frame: this.frame, life });
    return life;
  }

  has(entity: object): boolean {
    return (this.members ??= new Set(this.table.current.map((life) => life.entity))).has(entity);
  }

  positionOf({ slot }: Life): Vec3 | undefined {
    return this.positionIn(this.rows, slot * this.table.layout.stride);
  }

  /** Since the frame before, if that has the life. The move took at least `leastMs`. */
  velocityOf(life: Life, leastMs: number): Vec3 | undefined {
    const seconds = this.seconds && Math.max(this.seconds, leastMs / 1000);
    const before = life.born < this.frame && this.positionIn(this.rowsBefore, life.slot * this.table.layout.stride);
    const now = before && seconds > 0 ? this.positionOf(life) : undefined;
    return now && before ? offset([0, 0, 0], offset(now, before, -1), 1 / seconds) : undefined;
  }

  /** For an entity that need not be in any frame. */
  livePositionOf(entity: object): Vec3 | undefined {
    const { stride, readDecoded } = this.table.layout;
    const row = new Float64Array(stride);
    if (!readDecoded(entity, row, 0, [], 0)) return undefined;
    this.locate?.(entity, row);
    return this.positionIn(row, 0);
  }

  /** The grid, which is filled only in a frame in which somebody searches it. */
  gridFor(reach: number): Grid {
    const { rows, table } = this;
    if (!this.isGridFilled)
      this.grid.fill(rows, Math.min(table.lives.length, rows.length / table.layout.stride), reach);
    this.isGridFilled = true;
    return this.grid;
  }

  private positionIn(rows: Float64Array, at: number): Vec3 | undefined {
    const position: Vec3 = [rows[at], rows[at + 1], this.layout.dimensions === 3 ? rows[at + 2] : 0];
    return Number.isFinite(position[0] + position[1] + position[2]) ? position : undefined;
  }

  /** From the frame where the owner is a tracked field, and otherwise from the entities. */
  private findOwners(frame: Frame): void {
    const { layout, owned } = this;
    const { current, layout: recorded } = this.table;
    const { owner } = layout.spec;
    const column = recorded.held.findIndex((keys) => keys.join(".") === owner);
    const held = frame.held[recorded.index];
    const field = typeof owner === "string" && !owner.includes(".") ? owner : undefined;
    for (let i = 0; i < current.length; i++) {
      const life = current[i];
      try {
        let name: unknown;
        if (column >= 0) name = held[life.slot * recorded.held.length + column];
        else name = field === undefined ? ownerOf(layout, life.entity, life.id) : (life.entity as Fields)[field];
        if (name) owned.get(name)?.push(life);
      } catch (error) {
        this.report(error);
      }
    }
  }
}
