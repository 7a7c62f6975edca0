import { createReadStream } from "node:fs";
import { readdir, stat } from "node:fs/promises";
import type { IncomingMessage, ServerResponse } from "node:http";
import { join } from "node:path";
import { buffer } from "node:stream/consumers";
import { pipeline } from "node:stream/promises";
import { readReplay } from "colyseus-netcode/replay";

const MAX_LISTED = 30;
/** Enough for either game's header. */
const HEAD_BYTES = 4096;
const LOOPBACK = /^(::1$|(::ffff:)?127\.)/;

/** One line of the replay page's list. */
export interface Recording {
  name: string;
  game: string;
  recordedAt: string;
  bytes: number;
}

/** Answers "/" with the newest recordings and "/NAME" with one of them, to this machine alone. */
export function offerRecordings(directory: string) {
  async function answer({ socket, url = "/" }: IncomingMessage, response: ServerResponse) {
    if (!LOOPBACK.test(socket.remoteAddress ?? "")) return response.writeHead(403).end();
    const entries = await readdir(directory, { withFileTypes: true }).catch(() => []);
    // Files are named for their time, so this is newest first. A link is not a file, and is left out.
    const files = entries.filter((entry) => entry.isFile() && entry.name.endsWith(".cnreplay"));
    const names = files
      .map(({ name }) => name)
      .sort()
      .reverse();
    if (url === "/") {
      const listed = await Promise.all(names.slice(0, MAX_LISTED).map((name) => describe(directory, name)));
      return response.writeHead(200, { "content-type": "application/json" }).end(JSON.stringify(listed.flat()));
    }
    // The address only picks among the directory's own names, and never becomes a path.
    const name = names.find((name) => url === `/${encodeURIComponent(name)}`);
    if (!name) return response.writeHead(404).end();
    response.setHeader("content-type", "application/octet-stream");
    return pipeline(createReadStream(join(directory, name)), response);
  }
  return (request: IncomingMessage, response: ServerResponse) =>
    answer(request, response).catch(() => response.destroy());
}

/** Gives nothing for a file that is no replay, or has just been deleted. */
async function describe(directory: string, name: string): Promise<Recording[]> {
  const path = join(directory, name);
  try {
    const { roomName, recordedAt } = readReplay(await buffer(createReadStream(path, { end: HEAD_BYTES }))).info;
    return [{ name, game: roomName, recordedAt, bytes: (await stat(path)).size }];
  } catch {
    return [];
  }
}
