import type { ByteReader, ByteWriter } from "./bytes.js";
import type { Precision } from "./precision.js";
import type { ShotReport } from "./shot-report.js";

/** How a client's ping is treated, from best to worst. */
export const TIERS = ["full", "reduced", "clamped", "off", "restricted"] as const;
export type Tier = (typeof TIERS)[number];

/** Frame times and the times in a view are whole numbers of these, so both sides hold the same floats. */
export const TIME_UNITS_PER_MS = 16;

export const quantiseTime = (timeMs: number): number => Math.round(timeMs * TIME_UNITS_PER_MS) / TIME_UNITS_PER_MS;

/** A type's index and an id. */
export type EntityKey = [type: number, id: string];

/** How the owner learns a predicted field: from the schema at a precision, or from the stamp. A body's has no scale. */
export type FieldEncoding = Precision | "stamp" | "body";

/** A client has at most this many actions that await a connection or an answer. */
export const MAX_PENDING_ACTIONS = 4096;

/** Why the server did not run an action. */
export type ActionRefusal = "unknown-action" | "invalid-action" | "too-soon" | "too-many-actions" | "future-view";

/** The parts of a stamp that most stamps lack. They travel as JSON. */
export interface StampExtras {
  cuts?: EntityKey[];
  /** For each type, the only ids that count in the client's state. Others are left over from before. */
  only?: string[][];
  /** Entities that are in the client's state but no longer, or once more, kept up to date. */
  hide?: EntityKey[];
  show?: EntityKey[];
  /** The types whose selector gives nothing on the server, whenever that changes. */
  unset?: number[];
  /** Short hashes of this frame's entities, in as many groups. One is a routine check, and more ask for a listing. */
  sums?: number[];
  /** An entity that Schema failed to deliver: each tracked field's index and value, and from then on those that change. */
  repairs?: [...EntityKey, ...fields: unknown[]][];
  /** After this frame, no repair so far is kept up to date. */
  repairsEnd?: true;
  /** Where the update buffer stands, for entities with `updateMs` that the client has only now been sent. */
  buffered?: [...EntityKey, ...state: unknown[]][];
  /** All that the client predicts, whenever that changes. */
  owned?: [...EntityKey, fields: FieldEncoding[]][];
  /** Owner-only fields that changed. A number that is not finite goes as its text, in an array. */
  exact?: [owned: number, field: number, value: unknown][];
  effects?: [input: number, source: string, name: string, data: unknown][];
  events?: [name: string, data: unknown][];
  refused?: [action: number, reason: ActionRefusal][];
  spawned?: [action: number, ...EntityKey][];
  /** How many seeds the actions of a name have used, whenever that changes. */
  seeds?: [name: string, count: number][];
  /** It rides in stamps, so that a client without the player ignores it, and no Colyseus handler sees it. */
  killCam?: [part: number, parts: number, base64: string][];
  /** From a room with `inspectShots`. */
  shots?: ShotReport[];
}

/** A field's value in a repair. What JSON cannot hold goes as an array: of a number's text, or of a bigint's and 0. */
export function packValue(value: unknown): unknown {
  if (typeof value === "bigint") return [`${value}`, 0];
  return typeof value === "number" && !Number.isFinite(value) ? [`${value}`] : value;
}

export const unpackValue = (value: unknown): unknown =>
  Array.isArray(value) ? (value.length > 1 ? BigInt : Number)(value[0]) : (value ?? undefined);

/** Follows each patch, and makes the client's state a frame. */
export interface Stamp {
  /** Since the stamp before. In the first, the frame's time itself. */
  elapsedMs: number;
  /** Inputs and actions dealt with since the stamp before. */
  inputs: number;
  actions: number;
  /** The least time that an input waited for its tick. Negative if one was late. */
  slackMs?: number;
  /** The server's measure so far. */
  ping?: { pingMs: number; tier: Tier };
  /** Asks for a pong with these two bytes. */
  nonce?: number;
  /** How far a view may trail the newest frame, whenever that changes. */
  maxDelayMs?: number;
  /** Asks a client that has no inputs to report what it draws. */
  wantsViews?: boolean;
  /** How fast the room's time runs, if it is overloaded. */
  rate?: number;
  extras?: StampExtras;
}

/** The reply to a hello. */
export interface Welcome {
  maxRewindMs: number;
  /** How many inputs and actions the server has had from this session, and the seeds that each name has used. */
  inputs: number;
  actions: number;
  seeds: [name: string, count: number][];
}

const IS_STAMP = 1;
const HAS_ACTIONS = 2;
const HAS_SLACK = 4;
const HAS_PING = 8;
const HAS_NONCE = 16;
const HAS_MAX_DELAY = 32;
const WANTS_VIEWS = 64;
const HAS_RATE = 128;

/** One byte covers the slack that matters: a quarter of a second either way. */
const SLACK_UNIT_MS = 2;

export function writeStamp(writer: ByteWriter, stamp: Stamp): void {
  const { elapsedMs, inputs, actions, slackMs, ping, nonce, maxDelayMs, wantsViews, rate, extras } = stamp;
  const flagFor = (value: unknown, flag: number) => (value === undefined ? 0 : flag);
  writer.byte(
    IS_STAMP |
      (actions ? HAS_ACTIONS : 0) |
      flagFor(slackMs, HAS_SLACK) |
      flagFor(ping, HAS_PING) |
      flagFor(nonce, HAS_NONCE) |
      flagFor(maxDelayMs, HAS_MAX_DELAY) |
      (wantsViews ? WANTS_VIEWS : 0) |
      flagFor(rate, HAS_RATE),
  );
  writer.varint(elapsedMs * TIME_UNITS_PER_MS);
  writer.varint(inputs);
  if (actions) writer.varint(actions);
  if (slackMs !== undefined) writer.byte(Math.max(0, Math.min(255, Math.floor(slackMs / SLACK_UNIT_MS) + 128)));
  if (ping) writer.varint(Math.round(ping.pingMs) * TIERS.length + TIERS.indexOf(ping.tier));
  if (nonce !== undefined) writer.uint16(nonce);
  if (maxDelayMs !== undefined) writer.varint(maxDelayMs);
  if (rate !== undefined) writer.byte(Math.min(255, Math.round(rate * 256)));
  if (extras) writer.json(extras);
}

export function readStamp(reader: ByteReader): Stamp {
  const flags = reader.byte();
  const stamp: Stamp = {
    elapsedMs: reader.varint() / TIME_UNITS_PER_MS,
    inputs: reader.varint(),
    actions: flags & HAS_ACTIONS ? reader.varint() : 0,
  };
  if (flags & HAS_SLACK) stamp.slackMs = (reader.byte() - 128) * SLACK_UNIT_MS;
  if (flags & HAS_PING) {
    const packed = reader.varint();
    stamp.ping = { pingMs: Math.floor(packed / TIERS.length), tier: TIERS[packed % TIERS.length] };
  }
  if (flags & HAS_NONCE) stamp.nonce = reader.uint16();
  if (flags & HAS_MAX_DELAY) stamp.maxDelayMs = reader.varint();
  if (flags & WANTS_VIEWS) stamp.wantsViews = true;
  if (flags & HAS_RATE) stamp.rate = reader.byte() / 256;
  if (reader.remaining > 0) stamp.extras = reader.json() as StampExtras;
  return stamp;
}
