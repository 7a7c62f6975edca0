import type { ByteReader, ByteWriter } from "./bytes.js";
import type { Precision } from "./precision.js";
import type { ShotReport } from "./shot-report.js";
import { float, floatBytes, readValue, writeValue } from "./values.js";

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

/** The parts of a stamp that most stamps lack. Each has its place in `KEYS`. */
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
  /** All that the client predicts, whenever that changes. One that it already does is given by its index before. */
  owned?: ([...EntityKey, fields: FieldEncoding[], isOther?: true] | number)[];
  /** With shared prediction: the last tick, and how many ticks it lies past that of the last input dealt with. */
  shared?: [tick: number, ahead: number, timeOfTick0Ms?: number];
  /** The input that is repeated for another's shared entity, whenever that changes. */
  held?: [owned: number, hasInput: boolean, ...words: number[]][];
  /** Predicted fields that the state lacks, and that changed. */
  exact?: [owned: number, field: number, value: unknown][];
  /** A changed field of `ownerOnly`. With no field, the entity is no longer this client's. */
  ownerOnly?: [...EntityKey, field?: number, value?: unknown][];
  /** The time that `step` is told for input 0, whenever that changes. Each input adds a tick. */
  stepTimeMs?: number;
  effects?: [input: number, source: string, name: string, data: unknown, behindTicks?: number][];
  /** If any `eventData` has come since the last events, that is the data of the first. */
  events?: [name: string, data: unknown][];
  /** The next piece of a large event's data, as JSON. */
  eventData?: string;
  refused?: [action: number, reason: ActionRefusal][];
  spawned?: [action: number, ...EntityKey][];
  /** How many seeds the actions of a name have used, whenever that changes. */
  seeds?: [name: string, count: number][];
  /** The next part of a clip of `length` bytes. */
  killCam?: [offset: number, length: number, part: Uint8Array];
  /** From a room with `inspectShots`. */
  shots?: ShotReport[];
  /** The streamed types, unless every entity runs on as expected. */
  stream?: Uint8Array;
  /** How many inputs a busy server wants in a packet, whenever that changes. */
  batch?: number;
}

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
  /** Those of the session's last inputs, whose stamps a dropped connection may have lost. */
  effects?: RaisedEffect[];
}

export type RaisedEffect = NonNullable<StampExtras["effects"]>[number];

/** With this much unacknowledged, the connection is as good as gone. Inputs stop, so replays stay short. */
export const MAX_PENDING_MS = 2000;

// A stamp starts with a varint: these flags, plus INPUT for each input.
const IS_STAMP = 1;
const HAS_SLACK = 2;
const HAS_PING = 4;
const HAS_NONCE = 8;
const INPUT = 16;

/** One byte covers the slack that matters: a quarter of a second either way. */
const SLACK_UNIT_MS = 2;

/** All else goes as its index here and a value. The first few are the stamp's own, and the rest are extras. */
const KEYS = [
  "actions",
  "maxDelayMs",
  "wantsViews",
  "rate",
  "cuts",
  "only",
  "hide",
  "show",
  "unset",
  "sums",
  "repairs",
  "repairsEnd",
  "buffered",
  "owned",
  "exact",
  "effects",
  "events",
  "eventData",
  "refused",
  "spawned",
  "seeds",
  "killCam",
  "shots",
  "stream",
  "ownerOnly",
  "stepTimeMs",
  "shared",
  "held",
  "batch",
] as const;
const OWN_KEYS = 4;

/** Does not compile while an extra is missing from `KEYS`. */
type Keyed = keyof StampExtras extends (typeof KEYS)[number] ? Partial<Record<(typeof KEYS)[number], unknown>> : never;

// An owner-only float changes in most frames, so that of the first owned entity has a short form. From 2^-31 to 2^33,
// a double's highest byte has only a sign and four values. That leaves room in it for a mark and the field's index.
const SHORT_FLOAT = 128;
const SHORT_FIELDS = 16;
const LEAST_HIGH_BYTE = 62;

const isShortFloat = ([owned, field, value]: NonNullable<StampExtras["exact"]>[number]) =>
  owned === 0 &&
  field < SHORT_FIELDS &&
  typeof value === "number" &&
  value !== value >>> 0 &&
  Math.abs(value) >= 2 ** -31 &&
  Math.abs(value) < 2 ** 33;

export function writeStamp(writer: ByteWriter, stamp: Stamp): void {
  const { elapsedMs, inputs, actions, slackMs, ping, nonce, maxDelayMs, wantsViews, rate, extras } = stamp;
  const flagFor = (value: unknown, flag: number) => (value === undefined ? 0 : flag);
  writer.varint(
    inputs * INPUT + IS_STAMP + flagFor(slackMs, HAS_SLACK) + flagFor(ping, HAS_PING) + flagFor(nonce, HAS_NONCE),
  );
  writer.varint(elapsedMs * TIME_UNITS_PER_MS);
  if (slackMs !== undefined) writer.byte(Math.max(0, Math.min(255, Math.floor(slackMs / SLACK_UNIT_MS) + 128)));
  if (ping) writer.varint(Math.round(ping.pingMs) * TIERS.length + TIERS.indexOf(ping.tier));
  if (nonce !== undefined) writer.uint16(nonce);
  if (actions) writeEntry(writer, "actions", actions);
  if (maxDelayMs !== undefined) writeEntry(writer, "maxDelayMs", Math.floor(maxDelayMs));
  if (wantsViews) writeEntry(writer, "wantsViews", true);
  if (rate !== undefined) writeEntry(writer, "rate", Math.min(255, Math.round(rate * 256)) / 256);
  if (extras) writeExtras(writer, extras);
}

export function writeEntry(writer: ByteWriter, key: keyof Keyed, value: unknown): void {
  writer.byte(KEYS.indexOf(key));
  writeValue(writer, value);
}

function writeExtras(writer: ByteWriter, extras: StampExtras): void {
  for (const key in extras) {
    if (key !== "exact") writeEntry(writer, key as keyof Keyed, (extras as Keyed)[key as keyof Keyed]);
  }
  const { exact } = extras;
  if (!exact) return;
  const others = exact.filter((item) => !isShortFloat(item));
  if (others.length > 0) writeEntry(writer, "exact", others);
  for (const [, field, value] of exact.filter(isShortFloat)) {
    float[0] = value as number;
    writer.byte(SHORT_FLOAT + field * 8 + (floatBytes[7] >> 7) * 4 + (floatBytes[7] & 127) - LEAST_HIGH_BYTE);
    for (let i = 0; i < 7; i++) writer.byte(floatBytes[i]);
  }
}

export function readStamp(reader: ByteReader): Stamp {
  const flags = reader.varint();
  const stamp: Stamp = {
    elapsedMs: reader.varint() / TIME_UNITS_PER_MS,
    inputs: Math.floor(flags / INPUT),
    actions: 0,
  };
  if (flags & HAS_SLACK) stamp.slackMs = (reader.byte() - 128) * SLACK_UNIT_MS;
  if (flags & HAS_PING) {
    const packed = reader.varint();
    stamp.ping = { pingMs: Math.floor(packed / TIERS.length), tier: TIERS[packed % TIERS.length] };
  }
  if (flags & HAS_NONCE) stamp.nonce = reader.uint16();
  while (reader.remaining > 0) {
    const key = reader.byte();
    const target = key < OWN_KEYS ? stamp : (stamp.extras ??= {});
    if (key < SHORT_FLOAT) (target as Keyed)[KEYS[key]] = readValue(reader);
    else {
      for (let i = 0; i < 7; i++) floatBytes[i] = reader.byte();
      floatBytes[7] = (key & 4) * 32 + (key & 3) + LEAST_HIGH_BYTE;
      ((target as StampExtras).exact ??= []).push([0, (key >> 3) % SHORT_FIELDS, float[0]]);
    }
  }
  const { rate = 1 } = stamp;
  if (!(rate >= 0 && rate <= 1)) throw new RangeError("A stamp's rate is out of range.");
  return stamp;
}
