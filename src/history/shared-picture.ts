import type { Fields } from "../definition/access.js";
import type { View } from "../wire/view.js";
import type { Frame, Life, Table } from "./history.js";
import type { Picture } from "./picture.js";
import { isBehindWalls, WalledPicture } from "./walled-picture.js";

/** The tracked numbers of each life that a player predicts and does not own. */
export type Rows = ReadonlyMap<Life, Float64Array>;

/** A player's picture in which the shared entities that they predict are in the present, and all else is as they drew it. */
export class SharedPicture extends WalledPicture {
  private readonly tables = new Set<Table>();
  /** Those lives, and the ones before them under the same ids, which the picture of the past may still have. */
  private readonly replaced = new Set<Life>();

  private readonly rows: Rows;

  /** `rowsFor` gives those that go with a picture of the past. */
  constructor(
    private readonly past: Picture,
    private readonly rowsFor: (past: Picture) => Rows,
  ) {
    super(past.history, past.view, past.visibleAt, []);
    this.moved = past.moved;
    this.rows = rowsFor(past);
    for (const life of this.rows.keys()) {
      this.tables.add(life.table);
      for (let earlier: Life | undefined = life; earlier; earlier = earlier.earlier) this.replaced.add(earlier);
    }
  }

  /** Whether a shot could meet any of those. */
  get canBeHit(): boolean {
    return [...this.tables].some(({ layout }) => layout.hitboxes);
  }

  predicts(life: Life): boolean {
    return this.replaced.has(life);
  }

  override at(view: View): Picture {
    return new SharedPicture(this.past.at(view), this.rowsFor);
  }

  override hides(life: Life): boolean {
    return !this.rows.has(life) && isBehindWalls(this.past, life);
  }

  override holds(life: Life): boolean {
    return this.replaced.has(life) ? this.rows.has(life) : super.holds(life);
  }

  override isUnbounded(table: Table): boolean {
    return this.tables.has(table) || super.isUnbounded(table);
  }

  override sampleLocal(life: Life, out: Float64Array): void {
    const row = this.rows.get(life);
    if (row) out.set(row);
    else super.sampleLocal(life, out);
  }

  override draw(life: Life, target: Fields, scratch: Float64Array): Fields {
    const row = this.rows.get(life);
    if (!row) return super.draw(life, target, scratch);
    const { layout } = life.table;
    const { held } = this.history.frame(life.last) as Frame;
    layout.write(target, row, 0, held[layout.index], life.slot * layout.held.length);
    return target;
  }
}

/** Whether a picture has a life in the present, since its viewer predicts it. */
export const isPredictedIn = (picture: Picture, life: Life): boolean =>
  picture instanceof SharedPicture && picture.predicts(life);
