import type { ByteReader, ByteWriter } from "./bytes.js";
import type { InputCodec, InputWords } from "./input-codec.js";
import { type EntityKey, TIME_UNITS_PER_MS } from "./stamp.js";
import type { View } from "./view.js";

// What a client sends: packets of records. Each input and view is coded against the one before.

/** The parts of a definition that decide how packets are written. */
export interface PacketFormat {
  readonly codec: InputCodec<unknown> | undefined;
  readonly extrapolates: boolean;
  readonly simulates: boolean;
  readonly layouts: { readonly length: number };
}

/** Fine enough that a 144 Hz display shows no steps. */
export const FRACTIONS = 4096;

/** How far past its arrival a view's present may lie: about the longest that an input waits in the server's queue. */
export const MAX_LEAD_MS = 250;

/** As JSON, with its name. Two fit in Colyseus's default limit of 4 KB a message. */
const MAX_ACTION_BYTES = 2000;

/** As JSON. It leaves room for a few inputs in a message. */
export const MAX_LISTING_BYTES = 3000;

/** What a client holds in the groups whose `sums` differ, or in as many of them as fit. */
export type Listing = [groups: number[], entities: [...EntityKey, hash: number][]];

const INPUT = 0;
const ACTION = 1;
const ACTION_WITHOUT_VIEW = 2;
const PONG = 3;
const KINDS = 4;
// A pong's kind, with a number in the higher bits.
const VIEW = 7;
const MISMATCH = 11;
const LISTING = 15;
/** The whole of the record by which a client says that it plays kill cams. */
export const PLAYS_KILL_CAMS = 19;

/** Views count frames from the first that the client was sent. */
const positionOf = (view: View) => (view.frame + view.fraction) * FRACTIONS;

/** Engines keep vectors in typed arrays or behind getters, where JSON would lose them. */
export function plainVectors(
  _key: string,
  value: { x?: unknown; y?: unknown; z?: unknown; w?: unknown } | null,
): unknown {
  if (ArrayBuffer.isView(value)) return Array.from(value as Float64Array);
  if (typeof value?.x !== "number" || Object.keys(value).includes("x")) return value;
  return { x: value.x, y: value.y, z: value.z, w: value.w };
}

/** The name and payload of an action, as sent. Throws past the limit. */
export function encodeAction(name: string, payload: unknown): Uint8Array {
  const bytes = new TextEncoder().encode(
    JSON.stringify(payload === undefined ? [name] : [name, payload], plainVectors),
  );
  if (bytes.length <= MAX_ACTION_BYTES) return bytes;
  throw new Error(`send("${name}"): ${bytes.length} bytes is over the limit of ${MAX_ACTION_BYTES}. Use room.send.`);
}

export class PacketWriter {
  private position = 0;
  private words: InputWords | undefined;

  constructor(
    private readonly game: PacketFormat,
    private readonly writer: ByteWriter,
  ) {}

  input(words: InputWords, view: View): void {
    const { codec } = this.game;
    if (!codec) return;
    const changes = codec.changes(words, this.words ?? codec.initial);
    this.words = words;
    this.writer.varint(changes * KINDS + INPUT);
    this.view(view);
    codec.write(this.writer, words, changes);
  }

  /** `sinceMs` is the time since the action before, on the client's own timeline. `digest` is that of the view. */
  action(bytes: Uint8Array, sinceMs: number, view: View | undefined, digest = 0): void {
    this.writer.byte(view ? ACTION : ACTION_WITHOUT_VIEW);
    if (view) {
      this.view(view);
      this.writer.uint16(digest);
      this.writer.uint16(digest >>> 16);
    }
    this.writer.varint(sinceMs);
    this.writer.block(bytes);
  }

  pong(nonce: number): void {
    this.writer.byte(PONG);
    this.writer.uint16(nonce);
  }

  /** What has just been drawn, for a server that asks. */
  report(view: View): void {
    this.writer.byte(VIEW);
    this.view(view);
  }

  /** A routine check has failed. */
  mismatch(): void {
    this.writer.byte(MISMATCH);
  }

  listing(listing: Listing): void {
    this.writer.byte(LISTING);
    this.writer.json(listing);
  }

  /** The step from the last view is unsigned, so a view that goes backwards cannot even be said. */
  private view(view: View): void {
    this.writer.varint(positionOf(view) - this.position);
    this.position = positionOf(view);
    if (this.game.extrapolates) this.writer.varint(view.overMs * TIME_UNITS_PER_MS);
    if (this.game.simulates) this.writer.varint(view.aheadMs * TIME_UNITS_PER_MS);
  }
}

/** A view of a frame that the client has not been sent. */
export const FUTURE = "future";

export type PacketRecord =
  | { kind: "input"; words: InputWords; view: View | typeof FUTURE }
  | {
      kind: "action";
      name: string;
      payload: unknown;
      sinceMs: number;
      view: View | typeof FUTURE | undefined;
      digest: number;
    }
  | { kind: "mismatch" }
  | { kind: "kill-cams" }
  | { kind: "listing"; listing: Listing }
  | { kind: "report"; view: View | typeof FUTURE }
  | { kind: "pong"; nonce: number };

const decoder = /* @__PURE__ */ new TextDecoder();

/** Only an exponent of three digits, or a very long number, can. Looking at every value would be ten times as slow. */
const MAY_OVERFLOW = /[eE]\+?\d{3}|(?:^|\D)\d{200}/;

/** JSON has no NaN, but 1e999 parses as Infinity. */
function finiteOnly(_key: string, value: unknown): unknown {
  if (typeof value === "number" && !Number.isFinite(value)) throw new RangeError("A number is not finite.");
  return value;
}

function readListing(reader: ByteReader, types: number): Listing {
  const bytes = reader.block();
  if (bytes.length > MAX_LISTING_BYTES) throw new RangeError("A listing is too large.");
  const [groups, entities] = JSON.parse(decoder.decode(bytes)) as Listing;
  const isEntity = ([type, id, hash]: Listing[1][number]) =>
    Number.isInteger(type) && type >= 0 && type < types && typeof id === "string" && Number.isInteger(hash);
  if (!groups.every(Number.isInteger) || !entities.every(isEntity)) throw new TypeError("A listing is malformed.");
  return [groups, entities];
}

export class PacketReader {
  private position = 0;
  private words: InputWords | undefined;

  constructor(private readonly game: PacketFormat) {}

  /** `first` and `last` are the frames sent so far. A malformed packet throws, and changes nothing. */
  read(reader: ByteReader, first: number, last: number): PacketRecord[] {
    const { position, words } = this;
    try {
      const records = [];
      do records.push(this.record(reader, first, last));
      while (reader.remaining > 0);
      return records;
    } catch (error) {
      this.position = position;
      this.words = words;
      throw error;
    }
  }

  private record(reader: ByteReader, first: number, last: number): PacketRecord {
    const { codec } = this.game;
    const header = reader.varint();
    if (header % KINDS === INPUT && codec) {
      const view = this.view(reader, first, last);
      this.words = codec.read(reader, this.words ?? codec.initial, header / KINDS);
      return { kind: "input", words: this.words, view };
    }
    if (header === PONG) return { kind: "pong", nonce: reader.uint16() };
    if (header === VIEW) return { kind: "report", view: this.view(reader, first, last) };
    if (header === MISMATCH) return { kind: "mismatch" };
    if (header === PLAYS_KILL_CAMS) return { kind: "kill-cams" };
    if (header === LISTING) return { kind: "listing", listing: readListing(reader, this.game.layouts.length) };
    if (header !== ACTION && header !== ACTION_WITHOUT_VIEW) throw new RangeError("A record is of no known kind.");
    const view = header === ACTION ? this.view(reader, first, last) : undefined;
    const digest = view ? reader.uint16() + 2 ** 16 * reader.uint16() : 0;
    const sinceMs = reader.varint();
    const bytes = reader.block();
    if (bytes.length > MAX_ACTION_BYTES) throw new RangeError("An action is too large.");
    const text = decoder.decode(bytes);
    const action: unknown = JSON.parse(text, MAY_OVERFLOW.test(text) ? finiteOnly : undefined);
    if (!Array.isArray(action) || typeof action[0] !== "string") throw new TypeError("An action has no name.");
    return { kind: "action", name: action[0], payload: action[1], sinceMs, view, digest };
  }

  private view(reader: ByteReader, first: number, last: number): View | typeof FUTURE {
    const position = this.position + reader.varint();
    const overMs = this.game.extrapolates ? reader.varint() / TIME_UNITS_PER_MS : 0;
    const aheadMs = this.game.simulates ? reader.varint() / TIME_UNITS_PER_MS : 0;
    const fraction = (position % FRACTIONS) / FRACTIONS;
    if (fraction > 0 && overMs > 0) throw new RangeError("A view both blends and extrapolates.");
    if (position > (last - first) * FRACTIONS) return FUTURE;
    this.position = position;
    return { frame: first + Math.floor(position / FRACTIONS), fraction, overMs, aheadMs };
  }
}
