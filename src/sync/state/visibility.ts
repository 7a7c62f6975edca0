import type { ClientLike, RoomLike } from "../../colyseus/room.js";
import { resendField } from "../../colyseus/schema.js";
import { keepsHiddenEntities, memberFilter, seesField } from "../../colyseus/views.js";
import { Digests } from "../../history/digest.js";
import { type Frame, forgetOldFrames, type History, type Life, type Table } from "../../history/history.js";
import type { Visible } from "../../history/picture.js";
import { NOBODY, Subset } from "../../history/subset.js";
import type { EntityKey } from "../../wire/stamp.js";
import { planFor } from "./schema-state.js";
import { Members } from "./view-candidates.js";

export const keyOf = (life: Life): EntityKey => [life.table.layout.index, life.id];

/** Whether a client that is sent an entity is also sent its tracked fields. */
export function seesTrackedFields(room: RoomLike, client: ClientLike, { entity, table: { layout } }: Life): boolean {
  for (const keys of planFor(layout, entity).hideable) if (!seesField(room, client, entity, keys)) return false;
  return true;
}

/** Which entities one client had in each frame, in a room that uses `StateView` or `@filter`. */
export class Visibility {
  /** What became visible in the newest frame, and what the client may still hold but must not draw. */
  readonly appeared: Life[] = [];
  readonly stale: Life[] = [];
  readonly digests: Digests;
  private readonly frames = new Map<number, Visible>();
  private readonly nothing: Visible;
  /** On 0.15, for each type, entities whose fields the client has missed. True once they have been marked to be sent again. */
  private readonly missed: WeakMap<object, boolean>[];
  private client: ClientLike | undefined;
  private readonly members: Members[];

  constructor(
    private readonly room: RoomLike,
    private readonly history: History,
  ) {
    this.nothing = history.tables.map(() => NOBODY);
    this.members = history.tables.map((table) => new Members(room, table));
    this.missed = history.tables.map(() => new WeakMap());
    this.digests = new Digests(history, this.at);
  }

  readonly at = (frame: number): Visible => this.frames.get(frame) ?? this.nothing;

  has(life: Life, frame: number): boolean {
    return this.at(frame)[life.table.layout.index]?.has(life.slot) ?? true;
  }

  /** `sources` has each type's collection. Adds to `resend` each life whose fields must go out again, in the next patch. */
  record(client: ClientLike, frame: Frame, sources: readonly unknown[], resend: Set<Life>): void {
    forgetOldFrames(this.frames, this.history);
    this.appeared.length = this.stale.length = 0;
    const keepsHidden = keepsHiddenEntities(this.room);
    // Nobody knows what was hidden when the full state went out.
    const isNewcomer = keepsHidden && (client !== this.client || !this.frames.has(frame.number - 1));
    this.client = client;
    const visible = this.history.tables.map((table) => {
      if (table.layout.stream) return undefined;
      const slots: number[] = [];
      const source = sources[table.layout.index];
      // On 0.15, those that are hidden must be followed too.
      const isMember = keepsHidden ? memberFilter(this.room, client, source) : undefined;
      for (const life of isMember
        ? table.current
        : this.members[table.layout.index].list(client, source, frame.number)) {
        const allowed = (isMember?.(life.entity, life.id) ?? true) && seesTrackedFields(this.room, client, life);
        if (!allowed && !keepsHidden) continue;
        const before = life.born < frame.number ? life : life.earlier;
        const wasVisible = before?.entity === life.entity && this.has(before, frame.number - 1);
        if (isNewcomer) this.missed[table.layout.index].set(life.entity, false);
        if (keepsHidden ? this.catchUp(life, allowed, resend) : allowed) {
          slots.push(life.slot);
          if (!wasVisible) this.appeared.push(life);
        }
      }
      const subset = new Subset(Int32Array.from(slots));
      this.noteGone(table, subset, frame);
      return subset;
    });
    this.frames.set(frame.number, visible);
  }

  private noteGone(table: Table, subset: Subset, { number }: Frame): void {
    for (const slot of (this.at(number - 1)[table.layout.index] ?? NOBODY).slots) {
      if (subset.has(slot)) continue;
      const life = table.lives[slot] as Life;
      const successor = table.lifeAt(life.id, number);
      if (!successor || !subset.has(successor.slot)) this.stale.push(life);
    }
  }

  /** An entity that comes back into view is whole only after its fields have been sent again. */
  private catchUp(life: Life, allowed: boolean, resend: Set<Life>): boolean {
    const missed = this.missed[life.table.layout.index];
    if (allowed && missed.get(life.entity) !== false) {
      missed.delete(life.entity);
      return true;
    }
    missed.set(life.entity, allowed);
    if (allowed) {
      resend.add(life);
      this.stale.push(life);
    }
    return false;
  }
}

export function resendTrackedFields({ entity, table: { layout } }: Life): void {
  for (const keys of [...layout.numbers, ...layout.held]) resendField(entity, keys);
}
