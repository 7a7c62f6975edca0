import { constants, mkdirSync, openSync, writeSync } from "node:fs";
import { dirname } from "node:path";
import type { Writable } from "node:stream";
import { finished } from "node:stream/promises";
import { clearTimeout as clearRealTimeout, setTimeout as setRealTimeout } from "node:timers";
import { promisify } from "node:util";
import { deflateRaw, deflateRawSync } from "node:zlib";
import { type ChunkLabel, maxChunkBytes, packChunk, preamble } from "../format/container.js";

/**
 * What went wrong with a recording:
 * - `slow`: the sink has not taken a chunk for 5 s. Recording goes on, into memory.
 * - `overflow`: too much is waiting, or one chunk or the file is too large. The recording has stopped.
 * - `failed`: the sink gave an error, such as a full disk, or never finished. The recording has stopped.
 * - `markers`: the file has all the markers that it can hold. Recording goes on without more.
 * - `budget`: a client has sent more than its share, or too many have joined. Recording goes on without the excess.
 */
export type RecordingFault = "slow" | "overflow" | "failed" | "markers" | "budget";

const MAX_WAITING_BYTES = 64 * 1024 * 1024;
const SLOW_MS = 5000;
/** A process that was itself stalled has not yet heard from a healthy sink, so it gets this much more real time. */
const GRACE_MS = 250;
/** A stuck sink must not keep a room from closing, or a server from shutting down. */
const CLOSE_PATIENCE_MS = 10_000;

const levelFor = (raw: Uint8Array) => ({ level: raw.length > 65_536 ? 1 : 6 });

/** Raw while it has a label, and after that as the file holds it. */
interface Chunk {
  label: ChunkLabel | undefined;
  bytes: Uint8Array;
}

/** Compresses chunks on Node's thread pool, and writes them to a stream in order. */
export class Sink {
  /** Bytes that the stream has taken, and bytes on their way to it. */
  writtenBytes = 0;
  waitingBytes = 0;
  /** False once it takes no more chunks. */
  isOpen = true;
  private stream: Writable | undefined;
  /** What follows `writtenBytes`, in order. */
  private readonly unwritten = new Set<Chunk>();
  private packing: Promise<unknown> = Promise.resolve();
  private writing: Promise<unknown>;
  /** The step that the stream has not yet finished. */
  private busy: { isTimed: boolean } | undefined;
  private isSlow = false;
  private hasFailed = false;
  private abandon = () => {};

  constructor(
    open: () => Promise<Writable>,
    private readonly report: (fault: RecordingFault, message: string, cause?: unknown) => void,
  ) {
    const first = { label: undefined, bytes: preamble() };
    this.unwritten.add(first);
    this.writing = this.attempt(async () => {
      this.stream = (await open()).on("error", (error) => this.fail(error));
      await this.write(first);
    });
  }

  /** Takes `raw` over. */
  add(label: ChunkLabel, raw: Uint8Array): void {
    if (!this.isOpen) return;
    const isTooLarge = raw.length > maxChunkBytes(label.kind);
    if (isTooLarge || this.waitingBytes > MAX_WAITING_BYTES) {
      this.isOpen = false;
      const cause = isTooLarge ? "one chunk is too large" : `${MAX_WAITING_BYTES >> 20} MiB are waiting for the sink`;
      this.report("overflow", `The recording has stopped, because ${cause}.`);
      return;
    }
    const chunk: Chunk = { label, bytes: raw };
    this.unwritten.add(chunk);
    this.waitingBytes += raw.length;
    const packed = this.packing.then(() => this.pack(chunk, label)).catch((error) => this.fail(error));
    this.packing = packed;
    this.writing = this.writing.then(async () => {
      await packed;
      await this.attempt(() => this.write(chunk));
      this.waitingBytes -= chunk.bytes.length;
    });
  }

  /** Call every few seconds. A sink is timed by the real clock, even in a match that runs in virtual time. */
  checkPace(): void {
    const { busy } = this;
    if (!busy || busy.isTimed || this.isSlow) return;
    busy.isTimed = true;
    const judge = () => {
      if (this.busy !== busy || this.hasFailed) return;
      this.isSlow = true;
      this.report("slow", `The recording's sink has taken nothing for ${SLOW_MS / 1000} s.`);
    };
    // Each wait starts once the event loop has turned, since a stall of this process is no fault of the sink's.
    const after = (ms: number, then: () => void) => setRealTimeout(() => setRealTimeout(then, ms).unref()).unref();
    after(SLOW_MS, () => after(GRACE_MS, judge));
  }

  /** Writes what is waiting and ends the stream. It never rejects. */
  async close(): Promise<void> {
    this.isOpen = false;
    await this.packing;
    let seenBytes = this.writtenBytes;
    const watchdog = setRealTimeout(() => {
      if (seenBytes === this.writtenBytes) this.fail(new Error(`it took nothing for ${CLOSE_PATIENCE_MS / 1000} s`));
      else watchdog.refresh();
      seenBytes = this.writtenBytes;
    }, CLOSE_PATIENCE_MS);
    await this.writing;
    await this.attempt(() => finished((this.stream as Writable).end(), { readable: false }));
    clearRealTimeout(watchdog);
  }

  /** For a process that is exiting. A write that is under way puts the same bytes in the same place. */
  writeRestTo(path: string): void {
    if (this.unwritten.size === 0) return;
    const rest = Buffer.concat(
      Array.from(this.unwritten, ({ label, bytes }) =>
        label ? packChunk(label, bytes.length, deflateRawSync(bytes, levelFor(bytes))) : bytes,
      ),
    );
    mkdirSync(dirname(path), { recursive: true });
    writeSync(openSync(path, constants.O_WRONLY | constants.O_CREAT), rest, 0, rest.length, this.writtenBytes);
  }

  private async pack(chunk: Chunk, label: ChunkLabel): Promise<void> {
    const raw = chunk.bytes;
    chunk.bytes = packChunk(label, raw.length, await promisify(deflateRaw)(raw, levelFor(raw)));
    chunk.label = undefined;
    this.waitingBytes += chunk.bytes.length - raw.length;
  }

  private async write(chunk: Chunk): Promise<void> {
    const { bytes } = chunk;
    await new Promise<void>((resolve, reject) => {
      this.stream?.write(bytes, (error) => (error ? reject(error) : resolve()));
    });
    this.writtenBytes += bytes.length;
    this.unwritten.delete(chunk);
    if (this.waitingBytes <= bytes.length) this.isSlow = false;
  }

  /** Settles when the step does, or when the sink fails, since a broken stream may never call back. */
  private async attempt(step: () => Promise<unknown>): Promise<void> {
    if (this.hasFailed) return;
    this.busy = { isTimed: false };
    await new Promise<unknown>((resolve) => {
      this.abandon = () => resolve(undefined);
      step().then(resolve, (error) => this.fail(error));
    });
    this.busy = undefined;
  }

  private fail(error: unknown): void {
    if (this.hasFailed) return;
    this.hasFailed = true;
    this.isOpen = false;
    this.unwritten.clear();
    this.abandon();
    this.stream?.destroy();
    const cause = String((error as Error)?.message ?? error).replace(/\.$/, "");
    this.report("failed", `The recording has stopped, because its sink failed: ${cause}.`, error);
  }
}
