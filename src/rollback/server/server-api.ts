import type { DataThen, MessageName, Schema, Sent } from "../../definition/messages.js";
import type { Effect } from "../../prediction/effects.js";
import type { ConnectError } from "../../wire/connect-error.js";
import type { LinkStatus } from "../../wire/handshake.js";
import type { TickInputs } from "../tick.js";
import type { Desync } from "../wire.js";
import type { MatchSetup } from "../world-stepper.js";
import type { RollbackClientStats, RollbackRoomStats } from "./stats.js";

/** Options for `withRollback`. */
export interface RollbackOptions {
  /** Wait for `this.netcode.start()`. By default the match starts when the first client connects. */
  readonly holdStart?: boolean;
  /** How often worlds are hashed and compared. 1 by default; 0 turns desync detection off. */
  readonly hashEveryTicks?: number;
  /** How far behind the players all spectators are kept, so that none can tell a player what they see. 0 by default. */
  readonly spectatorDelayMs?: number;
  /** Schemas that take the place of the simulation's in this room, and so stay out of the browser. */
  readonly commands?: Readonly<Record<string, Schema>>;
}

/** Options for `this.netcode.command`. */
export interface CommandOptions {
  /** Issues it in the name of this player, such as a bot. */
  readonly player?: string;
}

/** Options for `this.netcode.start`. */
export interface StartOptions<Settings> {
  /** Replaces some of the simulation's default settings. */
  readonly settings?: Partial<Settings>;
  /** A whole number below 2^32 that decides every random stream. Differs for each match by default. */
  readonly seed?: number;
  /** A countdown, during which clients show the initial world. */
  readonly delayMs?: number;
}

/** The events of `this.netcode.on`, with their arguments. */
export interface RollbackRoomEvents<World, Settings> {
  start: [setup: MatchSetup<Settings>];
  /** A tick was simulated, and is final. */
  tick: [tick: TickInputs, world: World];
  /** A client or a bot plays from the next tick on. Fires while the start is held, too. A listener may refuse the place with `spectate`. */
  join: [id: string];
  leave: [id: string];
  /** A client's connection has gone silent without closing, or has come back. */
  status: [id: string, status: LinkStatus];
  /** A client could not connect, and has been given this error. It is still in the room. */
  clientRefused: [id: string, error: ConnectError];
  /** `step` raised an effect. On the server it is always final. */
  effect: [effect: Effect];
  /** A client was repaired. The report is that client's claim. */
  desync: [report: Desync & { sessionId: string }];
  /** A match that had started is over: by `stop()`, by an error, or with the room. */
  stop: [];
}

/** `this.netcode` in a rollback room. */
export interface RollbackRoomApi<World, Input, Settings, Commands = unknown> {
  /** The authoritative world. Only read it: a change made outside `step` is a desync on every client. */
  readonly world: World;
  /** The last tick that was simulated. */
  readonly tick: number;
  /** Counts the room's matches from 1. */
  readonly matchNumber: number;
  readonly status: "waiting" | "running" | "stopped";
  /** Who plays, bots included. */
  readonly players: readonly string[];
  /** Returns a function that removes the listener. */
  on<Name extends keyof RollbackRoomEvents<World, Settings>>(
    name: Name,
    listener: (...values: RollbackRoomEvents<World, Settings>[Name]) => void,
  ): () => void;
  /** Starts the match, or after `stop` the next one, with the same players and spectators. */
  start(options?: StartOptions<Settings>): void;
  /** Ends the match. Every client settles on the last confirmed tick. */
  stop(): void;
  /** Gives `step` a command in the next tick. Throws if the data does not fit, or the match has stopped. */
  command<Name extends MessageName<Commands>>(
    name: Name,
    ...data: DataThen<Sent<Commands, Name>, [options?: CommandOptions]>
  ): void;
  /** Adds a player whose input `control` gives before each tick. It runs only here, so need not be deterministic. */
  addBot(id: string, control: (world: World, tick: number) => Partial<Input>): void;
  removeBot(id: string): void;
  /** Makes a client a spectator, or with `false` lets it play again. It may be called from `onJoin`. */
  spectate(client: { readonly sessionId: string } | string, spectates?: boolean): void;
  /** A copy of the room's figures. */
  stats(): RollbackRoomStats;
  /** A copy of one client's figures. Undefined until it has called `connectRollback`, and once it has left. */
  clientStats(client: { readonly sessionId: string } | string): RollbackClientStats | undefined;
}
