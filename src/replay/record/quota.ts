// Keeps the replays in a directory under a size, by deleting the oldest.

import { type FileHandle, lstat, open, readdir, rm } from "node:fs/promises";
import { dirname, join } from "node:path";
import { Writable } from "node:stream";

/** Only files that a recording named are counted or deleted. To keep one, rename it. */
const RECORDED = /^\d{4}-\d\d-\d\dT\d\d-\d\d-\d\dZ-[\da-f]{12}\.cnreplay$/;
/** The last chunk of a closed file: its head, and an empty payload. */
const END_BYTES = 39;
/** A file without that chunk may be another process's, until it has been left alone for this long. */
const ABANDONED_MS = 10 * 60_000;
/** The directory is read again each time that this share of its size has been written. */
const RECOUNT_SHARE = 0.01;

/** What this process writes to one directory. Writes take turns, so that a count misses none. */
class Quota {
  readonly openPaths = new Set<string>();
  private turn: Promise<unknown> = Promise.resolve();
  private usedBytes = 0;
  private uncountedBytes = Infinity;

  constructor(private readonly directory: string) {}

  write(file: FileHandle, bytes: Uint8Array, maxBytes: number): Promise<void> {
    const written = this.turn.then(async () => {
      const isStale = this.uncountedBytes > maxBytes * RECOUNT_SHARE;
      if (isStale || this.usedBytes + bytes.length > maxBytes) await this.prune(maxBytes, bytes.length);
      if (this.usedBytes + bytes.length > maxBytes) {
        throw new Error(`the matches that are being recorded fill record.maxBytes (${maxBytes}); raise it`);
      }
      this.usedBytes += bytes.length;
      this.uncountedBytes += bytes.length;
      await file.appendFile(bytes);
    });
    this.turn = written.catch(() => {});
    return written;
  }

  private async prune(maxBytes: number, wantedBytes: number): Promise<void> {
    const names = (await readdir(this.directory)).filter((name) => RECORDED.test(name));
    const found = await Promise.all(
      names.map(async (name) => {
        const path = join(this.directory, name);
        const stats = await lstat(path).catch(() => undefined);
        return stats?.isFile() ? [{ path, size: stats.size, mtimeMs: stats.mtimeMs }] : [];
      }),
    );
    // A name has only the second in which a file began, and a long match ends after later ones.
    const files = found.flat().sort((a, b) => a.mtimeMs - b.mtimeMs || (a.path < b.path ? -1 : 1));
    this.usedBytes = files.reduce((sum, { size }) => sum + size, 0);
    this.uncountedBytes = 0;
    for (const { path, size, mtimeMs } of files) {
      if (this.usedBytes + wantedBytes <= maxBytes * (1 - RECOUNT_SHARE)) return;
      if (this.openPaths.has(path)) continue;
      if (Date.now() - mtimeMs < ABANDONED_MS && !(await isClosed(path, size))) continue;
      await rm(path, { force: true });
      this.usedBytes -= size;
    }
  }
}

async function isClosed(path: string, size: number): Promise<boolean> {
  const file = await open(path).catch(() => undefined);
  if (!file) return true;
  try {
    const { buffer } = await file.read(Buffer.alloc(END_BYTES), 0, END_BYTES, Math.max(0, size - END_BYTES));
    return buffer[0] === "Z".charCodeAt(0) && buffer.subarray(5, 29).every((byte) => byte === 0);
  } finally {
    await file.close();
  }
}

const quotas = /* @__PURE__ */ new Map<string, Quota>();

/** A new file, which makes room for itself before each write. */
export async function openWithin(path: string, maxBytes: number): Promise<Writable> {
  const directory = dirname(path);
  const file = await open(path, "wx");
  const quota = quotas.get(directory) ?? new Quota(directory);
  quotas.set(directory, quota);
  quota.openPaths.add(path);
  return new Writable({
    write: (bytes, _, done) => void quota.write(file, bytes, maxBytes).then(() => done(), done),
    final: (done) => void file.sync().then(() => done(), done),
    destroy(error, done) {
      quota.openPaths.delete(path);
      if (quota.openPaths.size === 0) quotas.delete(directory);
      file.close().then(() => done(error), done);
    },
  });
}
