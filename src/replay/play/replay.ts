import { type ChunkKind, MAX_INDEX_BYTES, type StoredChunk, scanChunks } from "../format/container.js";
import { damaged, decoding, expect, ReplayError } from "../format/error.js";
import { checkHeader, isText, isWithin, type ReplayHeader } from "../format/header.js";
import { inflateJson } from "../format/inflate.js";
import {
  type Between,
  between,
  firstWhere,
  type ReplayAction,
  type ReplayLoss,
  type ReplayMarker,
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
  readonly counts: Readonly<Record<"frames" | "ticks" | "markers" | "actions" | "shots" | "losses", number>>;
};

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
    for (const chunk of chunks) if ("PMASLFKT".includes(chunk.kind)) decoding(chunk, () => this.add(chunk));

    if ([...this.chunks("P"), ...this.chunks("M")].reduce((sum, { rawBytes }) => sum + rawBytes, 0) > MAX_INDEX_BYTES) {
      throw new ReplayError(
        "too-large",
        `The replay has more than ${MAX_INDEX_BYTES >> 20} MiB of markers and players.`,
      );
    }
    const players = this.chunks("P").flatMap((chunk) => readList<{ timeMs: number; id: string }>(chunk, isPlayer));
    this.markers = this.chunks("M").flatMap((chunk) => readList<ReplayMarker>(chunk, ({ name }) => isText(name)));
    this.actions = lazily(this.chunks("A"), isAction);
    this.shots = lazily(this.chunks("S"), isShot);
    this.losses = lazily(this.chunks("L"), isLoss);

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
      players: [...new Set(players.map(({ id }) => id))],
      counts: {
        frames: count("F"),
        ticks,
        markers: this.markers.length,
        actions: count("A"),
        shots: count("S"),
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

/** Only the chunk that was last read stays in memory. */
function lazily<Entry extends { readonly timeMs: number }>(
  chunks: readonly StoredChunk[],
  isSound: (entry: Entry) => boolean,
): Between<Entry> {
  let kept: { index: number; entries: Between<Entry> } | undefined;
  return function* (fromMs = -Infinity, toMs = Infinity) {
    for (let index = firstWhere(chunks, ({ to }) => to >= fromMs); chunks[index]?.from <= toMs; index++) {
      if (kept?.index !== index) kept = { index, entries: between(readList(chunks[index], isSound)) };
      yield* kept.entries(fromMs, toMs);
    }
  };
}

const isPlayer = ({ id }: { id: string }) => isText(id);
const isTextIfGiven = (value: unknown) => value === undefined || isText(value);
const isLoss = ({ what, shooter, count = 0 }: ReplayLoss) =>
  isText(what) && isTextIfGiven(shooter) && Number.isFinite(count);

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
  const { askedMs, grantedMs, exact, adjusted, type, id, action } = shot;
  const gap = shot.hit ? shot.distance : shot.missedBy;
  return (
    isViewpoint(shot) &&
    [shot.hit, exact].every((flag) => typeof flag === "boolean") &&
    [askedMs, grantedMs, gap ?? 0].every(Number.isFinite) &&
    [adjusted, type, id, action?.name].every(isTextIfGiven) &&
    isText(shot.hit ? shot.hitbox : shot.reason)
  );
}
