import type { InputCodec, InputWords } from "../../wire/input-codec.js";
import { followingTick, MAX_PLAYERS, type TickInputs } from "../tick.js";
import type { CommandSender } from "./command-queue.js";
import type { Connection } from "./connection.js";
import type { ClientCounters } from "./stats.js";

/** A client that has said hello. It outlasts a dropped connection. */
export interface Seat {
  connection: Connection;
  /** By its own choice. */
  watches: boolean;
  /** When it may next be sent a snapshot. */
  snapshotAllowedMs: number;
  readonly counters: ClientCounters;
  readonly commands: CommandSender;
}

/** Gives a bot's input from its last one. */
type BotSource = (held: InputWords) => InputWords;

/** Who is in a match, and what each of them does in a tick. */
export class Roster {
  readonly seats = new Map<string, Seat>();
  readonly bots = new Map<string, BotSource>();
  /** Clients that the game has made spectators. They need not have said hello yet. */
  readonly benched = new Set<string>();
  /** Who plays from the next tick on, in order of joining. */
  readonly players = new Set<string>();
  private changed = false;
  /** Those whose join is being announced. One who is benched meanwhile never played, and so does not leave. */
  private readonly joining = new Set<string>();

  constructor(
    private readonly codec: InputCodec<unknown>,
    private readonly announce: (event: "join" | "leave", id: string) => void,
    /** Whether a player who is leaving has commands still to run. They then stay for that tick. */
    private readonly lingers: (id: string) => boolean,
  ) {}

  get isFull(): boolean {
    return this.players.size >= MAX_PLAYERS;
  }

  /** Call after changing anything about `id`. */
  review(id: string): void {
    const plays = this.bots.has(id) || (this.seats.get(id)?.watches === false && !this.benched.has(id));
    if (plays === this.players.has(id) || (plays && this.isFull)) return;
    if (plays) this.players.add(id);
    else this.players.delete(id);
    this.changed = true;
    if (this.joining.has(id)) return;
    if (plays) this.joining.add(id);
    this.announce(plays ? "join" : "leave", id);
    this.joining.delete(id);
  }

  /** A match begins, which nobody has joined yet. */
  restart(): void {
    this.changed = true;
  }

  /** Decides the tick after `previous`. Nobody is waited for. */
  gather(previous: TickInputs) {
    const next = this.changed ? this.withChanges(previous) : followingTick(this.codec, previous);
    const { tick, players, inputs } = next;
    for (let i = 0; i < players.length; i++) {
      const connection = this.seats.get(players[i])?.connection;
      inputs[i] = connection?.inputFor(tick, inputs[i]) ?? this.bots.get(players[i])?.(inputs[i]) ?? inputs[i];
    }
    for (const [id, { connection }] of this.seats)
      if (!this.players.has(id)) connection.queue.take(tick, this.codec.initial);
    return next;
  }

  private withChanges(previous: TickInputs) {
    const before = new Set(previous.players);
    const joined = [...this.players].filter((id) => !before.has(id));
    const leaving = previous.players.filter((id) => !this.players.has(id));
    const left = leaving.filter((id) => !this.lingers(id));
    this.changed = left.length < leaving.length;
    // Those who join wait with them, if there would otherwise be too many players.
    joined.length = Math.min(joined.length, MAX_PLAYERS - previous.players.length + left.length);
    return followingTick(this.codec, previous, joined, left);
  }
}
