import type { ClientLike, RoomLike } from "../colyseus/room.js";
import { resendField } from "../colyseus/schema.js";
import { keepsHiddenEntities, seesEntity, seesField } from "../colyseus/views.js";
import type { Frame, History, Life } from "../shared/history.js";
import type { Layout } from "../shared/layout.js";
import type { Visible } from "../shared/picture.js";
import type { EntityKey } from "../shared/stamp.js";
import { planFor } from "./schema-state.js";

const NO_SLOTS = new Uint8Array(0);

export const keyOf = (life: Life): EntityKey => [life.table.layout.index, life.id];

/** Whether a client is sent an entity and its tracked fields. */
export function canSee(room: RoomLike, client: ClientLike, entity: object, layout: Layout): boolean {
  if (!seesEntity(room, client, entity)) return false;
  for (const keys of planFor(layout, entity).hideable) if (!seesField(room, client, entity, keys)) return false;
  return true;
}

/** Which entities one client had in each frame, in a room that uses `StateView` or `@filter`. */
export class Visibility {
  /** What became visible in the newest frame, and what the client holds but must not draw. */
  readonly appeared: Life[] = [];
  readonly stale: Life[] = [];
  private readonly frames = new Map<number, Visible>();
  private readonly nothing: Visible;
  /** On 0.15, entities whose fields the client has missed. True once they have been marked to be sent again. */
  private readonly missed = new WeakMap<object, boolean>();
  private client: ClientLike | undefined;

  constructor(
    private readonly room: RoomLike,
    private readonly history: History,
  ) {
    this.nothing = history.tables.map(() => NO_SLOTS);
  }

  readonly at = (frame: number): Visible => this.frames.get(frame) ?? this.nothing;

  has(life: Life, frame: number): boolean {
    return this.at(frame)[life.table.layout.index]?.[life.slot] === 1;
  }

  /** Adds to `resend` each life whose fields must go out again, in the next patch. */
  record(client: ClientLike, frame: Frame, resend: Set<Life>): void {
    for (const number of this.frames.keys()) {
      if (this.history.frame(number)) break;
      this.frames.delete(number);
    }
    this.appeared.length = this.stale.length = 0;
    const keepsHidden = keepsHiddenEntities(this.room);
    // Nobody knows what was hidden when the full state went out.
    const isNewcomer = keepsHidden && (client !== this.client || !this.frames.has(frame.number - 1));
    this.client = client;
    const visible = this.history.tables.map((table) => {
      const slots = new Uint8Array(table.lives.length);
      for (const life of table.current) {
        const allowed = canSee(this.room, client, life.entity, table.layout);
        const before = life.born < frame.number ? life : life.earlier;
        const wasVisible = before?.entity === life.entity && this.has(before, frame.number - 1);
        if (isNewcomer) this.missed.set(life.entity, false);
        if (keepsHidden ? this.catchUp(life, allowed, wasVisible, resend) : allowed) {
          slots[life.slot] = 1;
          if (!wasVisible) this.appeared.push(life);
        }
      }
      return slots;
    });
    this.frames.set(frame.number, visible);
  }

  /** An entity that comes back into view is whole only after its fields have been sent again. */
  private catchUp(life: Life, allowed: boolean, wasVisible: boolean, resend: Set<Life>): boolean {
    if (allowed && this.missed.get(life.entity) !== false) {
      this.missed.delete(life.entity);
      return true;
    }
    this.missed.set(life.entity, allowed);
    if (allowed) resend.add(life);
    if (allowed || wasVisible) this.stale.push(life);
    return false;
  }
}

export function resendTrackedFields({ entity, table: { layout } }: Life): void {
  for (const keys of [...layout.numbers, ...layout.held]) resendField(entity, keys);
}
