import { getField } from "../../definition/access.js";
import type { TrackedType } from "../../definition/tracked-type.js";
import type { Life } from "../../history/history.js";
import { MAX_PARENTS, ridingTypeOf } from "../../history/riding.js";
import type { Area } from "./area.js";
import type { Population } from "./population.js";

interface Rider {
  readonly population: Population;
  readonly life: Life;
}

/** Who rides on what in the newest frame. A rider cannot be drawn without its parents, so it brings them into an area. */
export class Ridden {
  /** For each type, its entities that carry others, at any remove. */
  private readonly riders = new Map<TrackedType, Map<Life, Rider[]>>();

  constructor(
    private readonly populations: readonly Population[],
    private readonly hysteresis: number,
  ) {}

  /** Call after the populations have been refreshed. */
  refresh(): void {
    this.riders.clear();
    for (const population of this.populations) {
      for (const life of population.layout.riding ? population.table.current : []) {
        const rider = { population, life };
        let parent = this.parentOf(rider);
        for (let depth = 0; parent && depth < MAX_PARENTS; depth++, parent = this.parentOf(parent)) {
          const { layout } = parent.population;
          const byParent = this.riders.get(layout) ?? new Map<Life, Rider[]>();
          this.riders.set(layout, byParent);
          if (byParent.get(parent.life)?.push(rider) === undefined) byParent.set(parent.life, [rider]);
        }
      }
    }
  }

  /** The entities of a type that carry one of a client's own, or one that is in its range. */
  neededBy(sessionId: string, { centres, choices }: Area, layout: TrackedType): Life[] {
    const isNeeded = ({ population, life }: Rider) => {
      const reach = (choices.get(population.layout)?.radius ?? Infinity) * (1 + this.hysteresis);
      const at = population.positionOf(life);
      if (reach === Infinity || population.ownedBy(sessionId).includes(life)) return true;
      const depth = layout.dimensions === 3 ? 1 : 0;
      return !!at && centres.some(([x, y, z]) => Math.hypot(at[0] - x, at[1] - y, depth * (at[2] - z)) <= reach);
    };
    return [...(this.riders.get(layout) ?? [])].flatMap(([parent, riders]) => (riders.some(isNeeded) ? parent : []));
  }

  private parentOf({ population: { layout }, life: { entity } }: Rider): Rider | undefined {
    const id = layout.riding && getField(entity, layout.held[layout.parent]);
    for (const { index } of id ? (ridingTypeOf(layout)?.parents ?? []) : []) {
      const population = this.populations[index];
      const life = population.table.lifeAt(`${id}`, population.frame);
      if (life) return { population, life };
    }
    return undefined;
  }
}
