import type { Frame, Life } from "../history/history.js";
import type { FormerOwners } from "../hits/scene.js";
import type { RewindSource } from "./rewind.js";

/** A projectile may outlast history, so changes are kept by count. */
const KEPT_CHANGES = 8;

interface Ownership {
  owner: string | undefined;
  /** Oldest first: who had it until the frame of that time. */
  readonly former: { readonly owner: string | undefined; readonly untilMs: number }[];
}

/** Remembers who owned what can be hit, because a vehicle may change hands while a shot is on its way. */
export class OwnerLog implements FormerOwners {
  private readonly known = new WeakMap<object, Ownership>();

  /** Call after each frame. */
  note(source: RewindSource, { timeMs }: Frame): void {
    for (const { table } of source.hits.scene.rigs) {
      if (table.layout.spec.owner === undefined) continue;
      for (const life of table.current) {
        const owner = source.ownerOf(life);
        const known = this.known.get(life.entity);
        if (!known) this.known.set(life.entity, { owner, former: [] });
        if (!known || known.owner === owner) continue;
        if (known.former.push({ owner: known.owner, untilMs: timeMs }) > KEPT_CHANGES) known.former.shift();
        known.owner = owner;
      }
    }
  }

  changeAfter(life: Life, timeMs: number, owner: string | undefined) {
    const known = life.table.layout.spec.owner === undefined ? undefined : this.known.get(life.entity);
    // It may also have changed hands since the newest frame.
    return known?.former.find(({ untilMs }) => untilMs > timeMs) ?? (known?.owner === owner ? undefined : known);
  }
}
