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
  readonly shares: boolean;
  readonly layouts: { readonly length: number };
}

/** Fine enough that a 144 Hz display shows no steps. */
export const FRACTIONS = 4096;

/** How far past its arrival a view's present may lie: about the longest that an input waits in the server's queue. */
export const MAX_LEAD_MS = 250;
/** What a shot's age holds beside the ping, the delay and a batch: the wait for a click and for a tick. */
export const SHOT_MARGIN_MS = 50;

/** A pong may wait this long for the next input, and says how long it did. So a client can understate its ping by no more. */
export const MAX_HELD_MS = 20;
const HELD_UNITS_PER_MS = 8;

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
/** Comes before an input. */
const AIM = 23;
const EARLIER_ACTION = 27;
/** Comes before an action, or an aim. */
const PARENTS = 31;

/** As JSON. It fits in a message beside the largest action. */
const MAX_PARENTS_BYTES = 1500;

/** Where a client drew something that it predicts and that others ride on: the first numbers of its row. */
export type DrawnParent = [...EntityKey, ...numbers: number[]];

/** What was on screen when an input's controls were read. It goes only with an input whose step needs it. */
export interface Aim<Shown = View> {
  readonly view: Shown;
  readonly digest: number;
  /** How far predicted entities were drawn behind the state that the input starts from, in whole `FRACTIONS`. */
  readonly behindTicks: number;
  readonly parents?: DrawnParent[];
}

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

  input(words: InputWords, view: View, aim?: Aim): void {
    const { codec } = this.game;
    if (!codec) return;
    const changes = codec.changes(words, this.words ?? codec.initial);
    this.words = words;
    this.parents(aim);
    if (aim) this.writer.byte(AIM);
    this.writer.varint(changes * KINDS + INPUT);
    this.view(view);
    codec.write(this.writer, words, changes);
    if (aim) this.aim(aim, true);
  }

  /**
   * `sinceMs` is the time since the action before, on the client's own timeline. `isEarlier` is for an action that
   * answers an input's effect, and so has that input's aim.
   */
  action(bytes: Uint8Array, sinceMs: number, aim: Aim | undefined, isEarlier = false): void {
    this.parents(aim);
    this.writer.byte(aim ? (isEarlier ? EARLIER_ACTION : ACTION) : ACTION_WITHOUT_VIEW);
    if (aim) this.aim(aim, isEarlier);
    this.writer.varint(sinceMs);
    this.writer.block(bytes);
  }

  pong(nonce: number, heldMs = 0): void {
    this.writer.byte(PONG);
    this.writer.uint16(nonce);
    this.writer.byte(Math.floor(Math.min(heldMs, MAX_HELD_MS) * HELD_UNITS_PER_MS));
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

  private parents(aim: Aim | undefined): void {
    const bytes = aim?.parents?.length && new TextEncoder().encode(JSON.stringify(aim.parents));
    if (!bytes || bytes.length > MAX_PARENTS_BYTES) return;
    this.writer.byte(PARENTS);
    this.writer.block(bytes);
  }

  private aim({ view, digest, behindTicks }: Aim, isEarlier: boolean): void {
    this.view(view, isEarlier);
    this.writer.uint16(digest);
    this.writer.uint16(digest >>> 16);
    if (isEarlier || this.game.shares) this.writer.varint(behindTicks * FRACTIONS);
  }

  /** The step from the last view is unsigned, so only an earlier one, which moves nothing on, can go backwards. */
  private view(view: View, isEarlier = false): void {
    this.writer.varint(isEarlier ? this.position - positionOf(view) : positionOf(view) - this.position);
    if (!isEarlier) this.position = positionOf(view);
    if (this.game.extrapolates) this.writer.varint(view.overMs * TIME_UNITS_PER_MS);
    if (this.game.simulates) this.writer.varint(view.aheadMs * TIME_UNITS_PER_MS);
  }
}

/** A view of a frame that the client has not been sent, or an earlier one that lies too far back. */
export const FUTURE = "future";

export type PacketRecord =
  | { kind: "input"; words: InputWords; view: View | typeof FUTURE; aim?: Aim<View | typeof FUTURE> }
  | {
      kind: "action";
      name: string;
      payload: unknown;
      sinceMs: number;
      view: View | typeof FUTURE | undefined;
      digest: number;
      behindTicks: number;
      isEarlier: boolean;
    }
  | { kind: "parents"; parents: DrawnParent[] }
  | { kind: "mismatch" }
  | { kind: "kill-cams" }
  | { kind: "listing"; listing: Listing }
  | { kind: "report"; view: View | typeof FUTURE }
  | { kind: "pong"; nonce: number; heldMs: number };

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

function readParents(reader: ByteReader): DrawnParent[] {
  const bytes = reader.block();
  if (bytes.length > MAX_PARENTS_BYTES) throw new RangeError("A list of parents is too large.");
  const parents = JSON.parse(decoder.decode(bytes)) as DrawnParent[];
  const isParent = ([type, id, ...numbers]: DrawnParent) =>
    Number.isInteger(type) && typeof id === "string" && numbers.every(Number.isFinite);
  if (!parents.every((parent) => Array.isArray(parent) && isParent(parent)))
    throw new TypeError("A parent is malformed.");
  return parents;
}

/** Below 1, and rising with `overMs`, so that one number puts extrapolated views in order too. */
const overPart = (overMs: number) => overMs / (overMs + 1000);

export class PacketReader {
  private position = 0;
  private words: InputWords | undefined;
  /** The views of the last four inputs, oldest first. A tap waits for at most three, so what was on screen at it is no older. */
  private recent: readonly number[] = [0, 0, 0, 0];
  /** The last view that differs from the newest. */
  private previous = 0;

  constructor(private readonly game: PacketFormat) {}

  /** `first` and `last` are the frames sent so far. A malformed packet throws, and changes nothing. */
  read(reader: ByteReader, first: number, last: number): PacketRecord[] {
    const { position, words, recent, previous } = this;
    try {
      const records = [this.record(reader, first, last)];
      while (reader.remaining > 0) records.push(this.record(reader, first, last));
      return records;
    } catch (error) {
      Object.assign(this, { position, words, recent, previous });
      throw error;
    }
  }

  private record(reader: ByteReader, first: number, last: number): PacketRecord {
    const { codec } = this.game;
    let header = reader.varint();
    const hasAim = header === AIM;
    if (hasAim) header = reader.varint();
    if (header % KINDS === INPUT && codec) {
      const view = this.view(reader, first, last);
      const words = (this.words = codec.read(reader, this.words ?? codec.initial, header / KINDS));
      if (view !== FUTURE) this.remember(this.position + overPart(view.overMs));
      return hasAim
        ? { kind: "input", words, view, aim: this.aim(reader, first, last, true) }
        : { kind: "input", words, view };
    }
    if (hasAim) throw new RangeError("An aim has no input.");
    if (header === PONG) {
      return { kind: "pong", nonce: reader.uint16(), heldMs: Math.min(MAX_HELD_MS, reader.byte() / HELD_UNITS_PER_MS) };
    }
    if (header === VIEW) return { kind: "report", view: this.view(reader, first, last) };
    if (header === PARENTS) return { kind: "parents", parents: readParents(reader) };
    if (header === MISMATCH) return { kind: "mismatch" };
    if (header === PLAYS_KILL_CAMS) return { kind: "kill-cams" };
    if (header === LISTING) return { kind: "listing", listing: readListing(reader, this.game.layouts.length) };
    const isEarlier = header === EARLIER_ACTION;
    const hasView = isEarlier || header === ACTION;
    if (!hasView && header !== ACTION_WITHOUT_VIEW) throw new RangeError("A record is of no known kind.");
    const aim = hasView ? this.aim(reader, first, last, isEarlier) : { view: undefined, digest: 0, behindTicks: 0 };
    const sinceMs = reader.varint();
    const bytes = reader.block();
    if (bytes.length > MAX_ACTION_BYTES) throw new RangeError("An action is too large.");
    const text = decoder.decode(bytes);
    const action: unknown = JSON.parse(text, MAY_OVERFLOW.test(text) ? finiteOnly : undefined);
    if (!Array.isArray(action) || typeof action[0] !== "string") throw new TypeError("An action has no name.");
    return { kind: "action", name: action[0], payload: action[1], sinceMs, ...aim, isEarlier };
  }

  private aim(reader: ByteReader, first: number, last: number, isEarlier: boolean): Aim<View | typeof FUTURE> {
    const view = this.view(reader, first, last, isEarlier);
    const digest = reader.uint16() + 2 ** 16 * reader.uint16();
    return { view, digest, behindTicks: isEarlier || this.game.shares ? reader.varint() / FRACTIONS : 0 };
  }

  private remember(place: number): void {
    const { recent } = this;
    if (place !== recent[3]) this.previous = recent[3];
    this.recent = [recent[1], recent[2], recent[3], place];
  }

  private view(reader: ByteReader, first: number, last: number, isEarlier = false): View | typeof FUTURE {
    const position = this.position + (isEarlier ? -reader.varint() : reader.varint());
    const overMs = this.game.extrapolates ? reader.varint() / TIME_UNITS_PER_MS : 0;
    const aheadMs = this.game.simulates ? reader.varint() / TIME_UNITS_PER_MS : 0;
    const fraction = (position % FRACTIONS) / FRACTIONS;
    if (fraction > 0 && overMs > 0) throw new RangeError("A view both blends and extrapolates.");
    if (position > (last - first) * FRACTIONS) return FUTURE;
    if (!isEarlier) this.position = position;
    else {
      const oldest = Math.min(this.recent[0], this.previous);
      if (position < 0 || position + overPart(overMs) < oldest) return FUTURE;
    }
    return { frame: first + Math.floor(position / FRACTIONS), fraction, overMs, aheadMs };
  }
}
