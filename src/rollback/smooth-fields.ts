import { checker } from "../base/check.js";
import { type Fields, getField, type Keys, setField, wrap } from "../definition/access.js";
import { FIELD_KINDS, loopOf, periodOf } from "../definition/field-kinds.js";
import type { FieldKind, FieldName } from "../definition/track-spec.js";

/** The compiler first checks a call before it knows the entity, and any name must pass then. */
type Numeric<Entity> = object extends Entity ? string : FieldName<Entity, number>;

/** How each field gets from one tick to the next, as in `track`. Dots name nested fields. */
export type SmoothFields<Entity> = {
  readonly [Field in FieldName<Entity>]?: Field extends Numeric<Entity> ? FieldKind : "hold";
};

/** As in `track`. */
export type SmoothRotation<Entity> =
  | { readonly yaw: Numeric<Entity>; readonly degrees?: boolean }
  | { readonly quaternion: readonly [Numeric<Entity>, Numeric<Entity>, Numeric<Entity>, Numeric<Entity>] };

/** How the smoothed fields of an entity lie in a row of numbers. A quaternion comes first. */
export class SmoothedRow {
  readonly rotation: "quaternion" | undefined;
  readonly periods: number[] = [];
  /** For each number, whether it is a length, and so tells of a teleport. */
  readonly isLinear: boolean[] = [];
  readonly held: Keys[] = [];
  private readonly numbers: Keys[] = [];
  private readonly loops: number[] = [];
  /** The objects that hold nested fields, outermost first. */
  private readonly parents = new Map<string, Keys>();

  constructor(
    fields: Record<string, FieldKind>,
    rotation?: { yaw?: string; degrees?: boolean; quaternion?: readonly string[] },
  ) {
    const check = checker("smooth");
    const { yaw, degrees, quaternion = [] } = rotation ?? {};
    check(!rotation || !!yaw || quaternion.length === 4, "rotation needs a yaw field or four quaternion fields");
    const turning = yaw ? [[yaw, degrees ? "degrees" : "angle"]] : quaternion.map((name) => [name, "linear"]);
    const all = [...turning, ...Object.entries(fields)] as [string, FieldKind][];
    this.rotation = turning.length === 4 ? "quaternion" : undefined;
    all.forEach(([name, kind], place) => {
      const period = periodOf(kind);
      check(kind === "hold" || period !== undefined, `"${name}" cannot be ${JSON.stringify(kind)}. It ${FIELD_KINDS}`);
      check(all.findIndex(([other]) => other === name) === place, `"${name}" is listed twice`);
      const keys = name.split(".");
      for (let depth = 1; depth < keys.length; depth++)
        this.parents.set(keys.slice(0, depth).join(), keys.slice(0, depth));
      (period === undefined ? this.held : this.numbers).push(keys);
      if (period === undefined) return;
      this.periods.push(period);
      this.loops.push(loopOf(kind));
      this.isLinear.push(period === 0 && place >= turning.length);
    });
  }

  read(entity: object, row: Float64Array): void {
    for (let i = 0; i < row.length; i++) row[i] = getField(entity, this.numbers[i]) as number;
  }

  /** A copy of an entity, with the numbers of a row and any held values. The world's own objects are left alone. */
  copy(entity: object, row: Float64Array, held: readonly unknown[] | undefined): object {
    const copy = { ...entity };
    for (const keys of this.parents.values()) {
      const parent = getField(copy, keys) as Fields | undefined;
      setField(
        copy,
        keys,
        Array.isArray(parent) || ArrayBuffer.isView(parent) ? (parent as unknown as []).slice() : { ...parent },
      );
    }
    for (let i = 0; i < row.length; i++) setField(copy, this.numbers[i], wrap(row[i], this.loops[i]));
    if (held) for (let i = 0; i < held.length; i++) setField(copy, this.held[i], held[i]);
    return copy;
  }
}
