import { referenceId } from "../../colyseus/schema.js";
import { type RowReader, rowReader } from "../../definition/access.js";
import type { TrackedType } from "../../definition/tracked-type.js";
import { BoxTree } from "../../geometry/box-tree.js";
import type { Vec3 } from "../../geometry/vector.js";
import { forEachEntity } from "../../history/history.js";
import { orZero } from "../../wire/precision.js";

const NOTHING_HELD: unknown[] = [];

/**
 * Where one type's entities are as a patch is about to be encoded. History would be a frame behind, and so would
 * send a teleported entity's new place to those who were near its old one.
 */
export class InterestIndex {
  readonly entities: object[] = [];
  readonly ids: string[] = [];
  source: unknown;
  /** The collection, if it is a map. */
  map: ReadonlyMap<string, object> | undefined;
  /** Six numbers an entity, as `BoxTree` takes them. NaN for one with no position. */
  private bounds = new Float64Array(0);
  private readonly tree = new BoxTree();
  private readonly read: RowReader;
  private fitted = false;
  private members: Set<object> | undefined;

  constructor(readonly layout: TrackedType) {
    const { dimensions, scales } = layout;
    const numbers = layout.numbers.slice(0, dimensions);
    // Without the `life` field: the dead and the pooled are still part of the state.
    const columns = { numbers, held: [], dimensions, life: -1 };
    this.read = rowReader(columns, [orZero, orZero, orZero].slice(0, dimensions), scales.slice(0, dimensions));
  }

  /** Reads the live collection. `visit` is told of each entity, with its place in `entities`. */
  fill(source: unknown, visit: (entity: object, id: string, place: number) => void): void {
    const { entities, ids } = this;
    let count = 0;
    this.map = (source as Partial<Map<string, object>> | undefined)?.set && (source as Map<string, object>);
    this.source = source;
    this.fitted = false;
    this.members = undefined;
    forEachEntity(source, this.layout.name, referenceId, (entity, id) => {
      const at = 6 * count;
      if (this.bounds.length <= at) {
        const larger = new Float64Array(2 * at + 6);
        larger.set(this.bounds);
        this.bounds = larger;
      }
      const { bounds } = this;
      bounds[at + 2] = 0;
      if (!this.read(entity, bounds, at, NOTHING_HELD, 0)) bounds.fill(Number.NaN, at, at + 3);
      for (let i = at; i < at + 3; i++) bounds[i + 3] = bounds[i];
      entities[count] = entity;
      ids[count] = id;
      visit(entity, id, count++);
    });
    entities.length = ids.length = count;
  }

  has(entity: object): boolean {
    return (this.members ??= new Set(this.entities)).has(entity);
  }

  positionOf(place: number): Vec3 | undefined {
    const [x, y, z] = this.bounds.subarray(6 * place, 6 * place + 3);
    return Number.isFinite(x + y + z) ? [x, y, z] : undefined;
  }

  /** The square of the distance from a point to an entity, which need not be in the collection. NaN if it has no position. */
  squaredTo([x, y, z]: Vec3, entity: object): number {
    const at = new Float64Array(3);
    if (!this.read(entity, at, 0, NOTHING_HELD, 0)) return Number.NaN;
    return (at[0] - x) ** 2 + (at[1] - y) ** 2 + (this.layout.dimensions === 3 ? (at[2] - z) ** 2 : 0);
  }

  /** Visits the place of each entity within `reach` of a point, with the square of its distance. */
  around([x, y, centreZ]: Vec3, reach: number, visit: (place: number, squared: number) => void): void {
    const { bounds, entities, tree } = this;
    if (!this.fitted) tree.fit(bounds, entities.length);
    this.fitted = true;
    const z = this.layout.dimensions === 3 ? centreZ : 0;
    tree.within([x - reach, y - reach, z - reach, x + reach, y + reach, z + reach], {
      visit(place) {
        const at = 6 * place;
        const squared = (bounds[at] - x) ** 2 + (bounds[at + 1] - y) ** 2 + (bounds[at + 2] - z) ** 2;
        if (squared <= reach * reach) visit(place, squared);
      },
    });
  }
}
