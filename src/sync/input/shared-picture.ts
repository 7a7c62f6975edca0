import type { Fields } from "../../definition/access.js";
import type { Frame, Life, Table } from "../../history/history.js";
import type { Picture } from "../../history/picture.js";
import { isBehindWalls, WalledPicture } from "../../history/walled-picture.js";
import type { View } from "../../wire/view.js";

/** A player's picture in which the shared entities that they predict are in the present, and all else is as they drew it. */
export class SharedPicture extends WalledPicture {
  private readonly tables = new Set<Table>();
  /** Those lives, and the ones before them under the same ids, which the picture of the past may still have. */
  private readonly replaced = new Set<Life>();

  /** `rows` has the tracked numbers of each such life. */
  constructor(
    private readonly past: Picture,
    private readonly rows: ReadonlyMap<Life, Float64Array>,
  ) {
    super(past.history, past.view, past.visibleAt, []);
    this.moved = past.moved;
    for (const life of rows.keys()) {
      this.tables.add(life.table);
      for (let earlier: Life | undefined = life; earlier; earlier = earlier.earlier) this.replaced.add(earlier);
    }
  }

  /** Whether a shot could meet any of those. */
  get canBeHit(): boolean {
    return [...this.tables].some(({ layout }) => layout.hitboxes);
  }

  readonly predicts = (life: Life): boolean => this.replaced.has(life);

  override at(view: View): Picture {
    return new SharedPicture(this.past.at(view), this.rows);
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
