import type { ClientLike, RoomLike } from "../../colyseus/room.js";
import { hasFilters } from "../../colyseus/views.js";
import type { TrackedType } from "../../definition/tracked-type.js";
import type { SchemaState } from "../state/schema-state.js";

/** An entity that a client held otherwise than the server. This is the client's word, so punish nobody for it. */
export interface Mismatch {
  readonly type: string;
  readonly id: string;
  /** The client lacked it, had it though it should not, or had other values in its tracked fields. */
  readonly kind: "missing" | "extra" | "different";
  /** The likely cause, as a sentence. */
  readonly cause: string;
}

/** A client chooses the id of an extra entity. */
const MAX_ID_LENGTH = 64;
/** For each client. */
const MAX_NAMED = 64;

const VERBS = { missing: "lacked", extra: "wrongly had", different: "had other values for" };

interface Listeners {
  has(name: "mismatch"): boolean;
  emit(name: "mismatch", client: ClientLike, mismatch: Mismatch): void;
}

/** Names each entity that differs: to the room's listeners once for each client, or else in the log once for each type. */
export class MismatchLog {
  private readonly named = new WeakMap<ClientLike, Set<string>>();
  private readonly logged = new Set<TrackedType>();

  constructor(
    private readonly room: RoomLike,
    private readonly state: SchemaState,
    private readonly listeners: Listeners,
  ) {}

  add(client: ClientLike, layout: TrackedType, givenId: string, kind: Mismatch["kind"]): void {
    const type = layout.name;
    const id = kind === "extra" ? givenId.slice(0, MAX_ID_LENGTH) : givenId;
    const key = `${layout.index} ${id}`;
    const named = this.named.get(client) ?? new Set();
    if (named.has(key) || named.size >= MAX_NAMED) return;
    this.named.set(client, named.add(key));
    const cause = this.causeOf(layout, kind);
    if (this.listeners.has("mismatch")) this.listeners.emit("mismatch", client, { type, id, kind, cause });
    else if (!this.logged.has(layout)) {
      this.logged.add(layout);
      console.warn(
        `colyseus-netcode, in room ${this.room.roomId}: client ${client.sessionId} ${VERBS[kind]} ${type} ` +
          `${JSON.stringify(id)}, so its shots are not exact until that is repaired. ${cause}`,
      );
    }
  }

  private causeOf(layout: TrackedType, kind: Mismatch["kind"]): string {
    const source = this.state.sourceOf(layout) as Partial<Map<string, object>> | undefined;
    const causes = ["the client's code changes room.state"];
    if (kind === "different") causes.push("Schema stopped sending an object that was moved, shared or reused");
    else if (source?.forEach && !source.set)
      causes.unshift("Schema garbled an edit of this array or set (a map is safer)");
    else causes.push("Schema lost an object that was moved, shared or reused");
    if (hasFilters(this.room)) causes.push("a view or filter changed in the same patch as the collection");
    return `Most likely ${causes.join(", or ")}.`;
  }
}
