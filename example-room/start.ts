import { resolve } from "node:path";
import { DemoArenaRoom } from "./arena/demo-room.js";
import { DuelRoom } from "./duel/room.js";
import { serve } from "./serve.js";
import { SchemaSwarmRoom, SwarmRoom } from "./swarm/room.js";
import { localDatagrams } from "./udp.js";

function fail(message: string): never {
  console.error(message);
  process.exit(1);
}

const host = process.env.HOST || undefined;
const port = Number(process.env.PORT || 2567);
if (!Number.isInteger(port) || port < 0 || port > 65535) {
  fail(`PORT is "${process.env.PORT}". Give a whole number from 0 to 65535.`);
}

// Datagrams are an extra, and only for this machine's own browsers.
const datagrams = host
  ? undefined
  : await localDatagrams().catch((error: Error) => {
      console.log(`The panel will offer no datagrams. ${error.message}`);
      return undefined;
    });

// The rooms record only here, so tests leave no files.
const replays = resolve(process.env.REPLAYS || "replays");
const record = { directory: replays, maxBytes: 500e6 };
class RecordedArenaRoom extends DemoArenaRoom {
  static netcodeOptions = { record, datagrams };
}
class RecordedDuelRoom extends DuelRoom {
  static netcodeOptions = { record, datagrams };
}

const server = await serve({ port, host, replays, hasDatagrams: !!datagrams }, (colyseus) => {
  colyseus.define("arena", RecordedArenaRoom);
  colyseus.define("duel", RecordedDuelRoom);
  colyseus.define("swarm", SwarmRoom);
  colyseus.define("schema-swarm", SchemaSwarmRoom);
}).catch((error: Error) => fail(`Cannot serve the game: ${error.message}. Try another HOST or PORT.`));

for (const url of server.urls) {
  console.log(`Arena          ${url}\nRollback duel  ${url}duel.html`);
  console.log(`Swarm          ${url}swarm.html\nReplays        ${url}replay.html`);
}
console.log(`Matches are recorded in ${replays}. Press Ctrl-C to stop.`);

let closing: Promise<void> | undefined;
for (const signal of ["SIGINT", "SIGTERM"]) {
  process.on(signal, () => (closing ??= server.close().then(() => process.exit(0))));
}
