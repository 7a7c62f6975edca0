// The messages of a rollback match. docs/rollback.md describes their bytes.

import type { Difference } from "../deterministic/difference.js";

// The first byte of a message from the server.
export const TICK = 1;
export const PONG = 2;
export const SNAPSHOT = 3;
export const EVIDENCE = 4;
export const TIMELINE = 5;
export const ANSWERS = 6;
export const ENDING = 7;

// A message from a client is a run of entries. An even number is an input's mask of changes, doubled.
export const SKIP_TO = 1;
export const PING = 3;
export const RESYNC = 5;
export const REPORT = 7;
export const COMMAND = 9;
export const MATCH = 11;
export const LATENCY = 13;
export const ASK_ENDING = 15;

/** A pong gives the server's time in these units. */
export const PONG_UNITS_PER_MS = 8;

/** When ticks happen: tick N is simulated at `startMs + N * tickMs` on the server's clock. */
export interface MatchSchedule {
  /** Counts the room's matches from 1. */
  match: number;
  /** Absent while the start is held. */
  startMs?: number;
  /** How long a tick takes while the room is overloaded. */
  tickMs?: number;
  /** For a spectator: how far behind the players it is kept. `startMs` allows for it. */
  delayMs?: number;
  /** No more ticks will come. */
  stopped?: boolean;
  /** Why, if the match could not go on. */
  error?: string;
}

/** The answer to a hello. */
export interface MatchWelcome extends MatchSchedule {
  /** How many commands the session has sent. Absent unless it has been connected before. */
  commands?: number;
}

/** A client's world stopped matching the server's. The field is absent if the two agreed again before the repair. */
export interface Desync extends Partial<Difference> {
  /** The first tick whose hash differed. */
  tick: number;
  /** The tick at which the field was compared: `tick`, or the repair's if the server no longer had that world. */
  comparedTick: number;
}
