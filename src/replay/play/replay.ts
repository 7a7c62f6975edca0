import type { Shape } from "../../geometry/shapes.js";
import { type ChunkKind, MAX_INDEX_BYTES, type StoredChunk, scanChunks } from "../format/container.js";
import { damaged, decoding, expect, ReplayError } from "../format/error.js";
import { checkHeader, isText, isWithin, type ReplayHeader } from "../format/header.js";
import { inflateChunk, inflateJson } from "../format/inflate.js";
import { readInputs } from "../format/inputs.js";
import {
  type Between,
  between,
  firstWhere,
  type ReplayAction,
  type ReplayEvent,
  type ReplayInput,
  type ReplayLoss,
  type ReplayMarker,
  type ReplayRefusal,
  type ReplayShot,
  type Viewpoint,
} from "../format/moments.js";
import { MAX_TICKS_PER_CHUNK } from "../format/ticks.js";
import { MAX_FRAMES_PER_CHUNK } from "../format/values.js";

/** The bytes of a replay file. */
export type ReplayBytes = Uint8Array | ArrayBuffer;

/** The header of a replay, and what its chunks add up to. */
export type ReplayInfo = ReplayHeader & {
  readonly format: number;
  /** False if the file was cut short, or is still being written. It then plays up to its last whole chunk. */
  readonly complete: boolean;
  readonly durationMs: number;
  readonly bytes: number;
  /** Everyone who took part, in order of arrival. */
  readonly players: readonly string[];
  /** Whoever else has a shot in the file. Format 1 does not list them. */
  readonly bots: readonly string[];
  readonly counts: Readonly<
    Record<"frames" | "ticks" | "markers" | "actions" | "shots" | "events" | "inputs" | "losses", number>
  >;
};

type Timed = { readonly timeMs: number };
type Listed = Timed & { readonly id: string; readonly isShooter?: boolean };
type Named = Timed & { readonly id: string; readonly name: string };

/** Ten years, well within what a float counts exactly. */
const MAX_TIME = 3.2e11;

/** An opened file. Only its header, players and markers are inflated; the rest is read when it is needed. */
export class Replay {
  readonly info: ReplayInfo;
  /** In order of time. */
  readonly markers: readonly ReplayMarker[];
  /** A state-sync replay's actions and verdicts, all or between two times. */
  readonly actions: Between<ReplayAction>;
  readonly shots: Between<ReplayShot>;
  /** Its events, whoever heard them; what its clients sent for each tick; and what the room refused of them. */
  readonly events: Between<ReplayEvent>;
  readonly inputs: Between<ReplayInput>;
  readonly refusals: Between<ReplayRefusal>;
  /** What `recording.name` was given, by id. */
  readonly names: ReadonlyMap<string, string>;
  /** What the recording left out. There are none if `info.counts.losses` is 0. */
  readonly losses: Between<ReplayLoss>;
  private readonly ownChunks = new Map<ChunkKind, StoredChunk[]>();

  constructor(bytes: ReplayBytes) {
    if (!ArrayBuffer.isView(bytes) && !(bytes?.byteLength >= 0)) {
      throw new TypeError("A replay is opened from its bytes: pass what readFile() or response.arrayBuffer() gives.");
    }
    const file = ArrayBuffer.isView(bytes)
      ? new Uint8Array(bytes.buffer, bytes.byteOffset, bytes.byteLength)
      : new Uint8Array(bytes);
    const { format, chunks } = scanChunks(file);
    const [first] = chunks;
    if (!first) throw new ReplayError("damaged", "The replay was cut short before the end of its header.");
    if (first.kind !== "H") throw damaged(first.offset);
    const header = decoding(first, () => checkHeader(inflateJson(first)));
    for (const chunk of chunks) if ("PMNASERLFIKT".includes(chunk.kind)) decoding(chunk, () => this.add(chunk));

    if (
      [...this.chunks("P"), ...this.chunks("M"), ...this.chunks("N")].reduce((sum, { rawBytes }) => sum + rawBytes, 0) >
      MAX_INDEX_BYTES
    ) {
      throw new ReplayError(
        "too-large",
        `The replay has more than ${MAX_INDEX_BYTES >> 20} MiB of markers and players.`,
      );
    }
    const players = this.chunks("P").flatMap((chunk) => readList<Listed>(chunk, isPlayer));
    const clients = new Set(players.flatMap(({ id, isShooter }) => (isShooter ? [] : id)));
    this.markers = this.chunks("M").flatMap((chunk) => readList<ReplayMarker>(chunk, ({ name }) => isText(name)));
    const names = this.chunks("N").flatMap((chunk) =>
      readList<Named>(chunk, ({ id, name }) => isText(id) && isText(name)),
    );
    this.names = new Map(names.map(({ id, name }) => [id, name]));
    const list = <Entry extends Timed>(kind: ChunkKind, isSound: (entry: Entry) => boolean) =>
      lazily(this.chunks(kind), (chunk) => readList(chunk, isSound));
    this.actions = list("A", isAction);
    this.shots = list("S", isShot);
    this.events = list("E", isEvent);
    this.refusals = list("R", isRefusal);
    this.losses = list("L", isLoss);
    const fields = (header.kind === "state" && header.input) || [];
    this.inputs = lazily(this.chunks("I"), (chunk) =>
      decoding(chunk, () => readInputs(inflateChunk(chunk), chunk, fields)),
    );

    const count = (kind: ChunkKind) => this.chunks(kind).reduce((sum, chunk) => sum + chunk.count, 0);
    const lastMs = (kind: ChunkKind) => this.chunks(kind).at(-1)?.to ?? 0;
    const ticks = count("T");
    this.info = {
      ...header,
      format,
      complete: chunks.at(-1)?.kind === "Z",
      durationMs:
        header.kind === "rollback"
          ? ticks * (1000 / header.tickRate)
          : Math.max(lastMs("F"), lastMs("M"), lastMs("A"), lastMs("S")),
      bytes: file.length,
      players: [...clients],
      bots: [...new Set(players.map(({ id }) => id))].filter((id) => !clients.has(id)),
      counts: {
        frames: count("F"),
        ticks,
        markers: this.markers.length,
        actions: count("A"),
        shots: count("S"),
        events: count("E"),
        inputs: count("I"),
        losses: count("L"),
      },
    };
  }

  /** For the package's own players. It may change in any release. */
  chunks(kind: ChunkKind): readonly StoredChunk[] {
    return this.ownChunks.get(kind) ?? [];
  }

  private add(chunk: StoredChunk): void {
    const { kind, count, from, to } = chunk;
    const earlier = this.ownChunks.get(kind) ?? [];
    const before = earlier.at(-1)?.to ?? 0;
    expect(count > 0 && isWithin(from, before, MAX_TIME) && isWithin(to, from, MAX_TIME));
    if (kind === "F") expect(count <= MAX_FRAMES_PER_CHUNK);
    if (kind === "T") expect(count <= MAX_TICKS_PER_CHUNK && from === before + 1 && to === before + count);
    if (kind === "K") expect(Number.isInteger(from) && to === from && (from === 0) === (earlier.length === 0));
    earlier.push(chunk);
    this.ownChunks.set(kind, earlier);
  }
}

/** Opens a file to look at its details, markers and shots. Throws a `ReplayError` if it cannot be read. */
export const readReplay = (source: ReplayBytes | Replay): Replay =>
  source instanceof Replay ? source : new Replay(source);

function readList<Entry extends { readonly timeMs: number }>(
  chunk: StoredChunk,
  isSound: (entry: Entry) => boolean,
): Entry[] {
  return decoding(chunk, () => {
    const list = inflateJson(chunk) as Entry[];
    expect(Array.isArray(list) && list.length === chunk.count);
    expect(list.every((entry, i) => isWithin(entry.timeMs, list[i - 1]?.timeMs ?? chunk.from, chunk.to)));
    expect(list.every(isSound));
    return list;
  });
}

/** Only the two chunks that were last read stay in memory. A player reads at two times: its own, and its view's. */
function lazily<Entry extends Timed>(
  chunks: readonly StoredChunk[],
  read: (chunk: StoredChunk) => Entry[],
): Between<Entry> {
  let kept: { index: number; entries: Between<Entry> }[] = [];
  return function* (fromMs = -Infinity, toMs = Infinity) {
    for (let index = firstWhere(chunks, ({ to }) => to >= fromMs); chunks[index]?.from <= toMs; index++) {
      const found = kept.find((it) => it.index === index) ?? { index, entries: between(read(chunks[index])) };
      if (kept[0] !== found) kept = [found, ...kept.slice(0, 1)];
      yield* found.entries(fromMs, toMs);
    }
  };
}

const isPlayer = ({ id }: { id: string }) => isText(id);
const isTextIfGiven = (value: unknown) => value === undefined || isText(value);
const isLoss = ({ what, shooter, count = 0 }: ReplayLoss) =>
  isText(what) && isTextIfGiven(shooter) && Number.isFinite(count);

const isRefusal = ({ player, reason, count }: ReplayRefusal) =>
  isText(player) && isText(reason) && Number.isFinite(count);
const isEvent = ({ name, by, heardBy = [] }: ReplayEvent) => isText(name) && isTextIfGiven(by) && heardBy.every(isText);

const PARTS = { sphere: ["at"], capsule: ["from", "to"], box: ["at", "size", "rotation"] };

function isShape(shape: Shape): boolean {
  const parts = shape as unknown as Record<string, number[]>;
  const isWhole = (key: string) =>
    parts[key].length === (key === "rotation" ? 4 : 3) && parts[key].every(Number.isFinite);
  return PARTS[shape.kind].every(isWhole) && (shape.kind === "box" || Number.isFinite(shape.radius));
}

function isViewpoint({ shooter, view: { frame, fraction, overMs, aheadMs }, own }: Viewpoint): boolean {
  return (
    isTextIfGiven(shooter) &&
    Number.isSafeInteger(frame) &&
    isWithin(fraction, 0, 1) &&
    [overMs, aheadMs].every(Number.isFinite) &&
    own.every(([type, id, numbers]) => Number.isInteger(type) && isText(id) && numbers.every(Number.isFinite))
  );
}

const isAction = (action: ReplayAction) =>
  isViewpoint(action) && isText(action.shooter) && isText(action.name) && Number.isFinite(action.number);

function isShot(shot: ReplayShot): boolean {
  const { askedMs, grantedMs, exact, adjusted, type, id, action, query, region, halfAngle = 0 } = shot;
  const gap = shot.hit ? shot.distance : shot.missedBy;
  return (
    isViewpoint(shot) &&
    (shot.hitboxes ?? []).every((hitbox) => isText(hitbox.name) && isShape(hitbox)) &&
    (region === undefined || isShape(region)) &&
    [shot.hit, exact].every((flag) => typeof flag === "boolean") &&
    [askedMs, grantedMs, gap ?? 0, halfAngle].every(Number.isFinite) &&
    [adjusted, type, id, action?.name, query].every(isTextIfGiven) &&
    isText(shot.hit ? shot.hitbox : shot.reason)
  );
}
