import type { TrackedType } from "../../definition/tracked-type.js";
import type { Vec3 } from "../../geometry/vector.js";
import { type Frame, forgetOldFrames, type History, type Life } from "../../history/history.js";
import type { Subset } from "../../history/subset.js";
import { Choice } from "./chooser.js";
import type { ManagedTypes } from "./interest-options.js";
import type { Population } from "./population.js";

/** One client's area of interest. */
export class Area {
  /** These outlast what they came from, so the world does not vanish for a player who is waiting to respawn. */
  centres: Vec3[] = [];
  /** The entity at each centre, in a frame that has them. */
  bodies: { readonly population: Population; readonly life: Life }[] = [];
  /** For each managed type. */
  readonly choices = new Map<TrackedType, Choice>();
  /** For each frame in history and each type, what was in range and was not sent only because of walls. */
  readonly hidden = new Map<number, (Subset | undefined)[]>();

  /** `leader` is the entity that it follows, or the owner whose entities it does. */
  constructor(
    public leader: object | string | undefined,
    managed: ManagedTypes,
  ) {
    for (const [layout, { radius, importance }] of managed) this.choices.set(layout, new Choice(radius, importance));
  }

  /** Moves to where its leader is in the newest frame. */
  move(populations: readonly Population[]): void {
    const { leader } = this;
    const centres: Vec3[] = [];
    this.bodies = [];
    if (leader === undefined) return;
    for (const population of populations) {
      for (const life of typeof leader === "string" ? population.ownedBy(leader) : [population.lifeOf(leader)]) {
        const centre = life && population.positionOf(life);
        if (!centre) continue;
        centres.push(centre);
        this.bodies.push({ population, life });
      }
    }
    if (centres.length > 0) this.centres = centres;
  }

  /** From the nearest centre, in a type's own dimensions. It is 1 with no centre, and endless with no position. */
  distanceTo(at: Vec3 | undefined, { dimensions }: TrackedType): number {
    if (this.centres.length === 0) return 1;
    if (!at) return Infinity;
    const squareTo = ([x, y, z]: Vec3) =>
      (at[0] - x) ** 2 + (at[1] - y) ** 2 + (dimensions === 3 ? (at[2] - z) ** 2 : 0);
    return Math.sqrt(this.centres.reduce((least, centre) => Math.min(least, squareTo(centre)), Infinity));
  }

  /** For the newest frame. */
  noteHidden(history: History, { index }: TrackedType, subset: Subset): void {
    const { hidden } = this;
    const { number } = history.newest as Frame;
    forgetOldFrames(hidden, history);
    const types = hidden.get(number) ?? [];
    types[index] = subset;
    hidden.set(number, types);
  }
}
