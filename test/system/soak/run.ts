// Plays each kind of room over loopback sockets, in rounds, and exits with 1 at the first fault.

import { mkdtempSync, readdirSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { parseArgs } from "node:util";
import { readReplay, verifyReplay } from "colyseus-netcode/replay";
import { startProxy } from "colyseus-netcode/testing";
import { seededRandom } from "../../../src/base/hash.js";
import { LoopbackConnection } from "../../datagrams/loopback-connection.js";
import { pickFrom } from "../../support/mutate.js";
import { version } from "../../support/versions.js";
import { Crowd, clientAt, until } from "./crowd.js";
import { defineGames } from "./games.js";
import { growthBytes, reachableBytes } from "./memory.js";
import { startServer } from "./server-process.js";
import { VANDALS } from "./vandals.js";

const TICK_RATE = 20;
const KINDS = ["range", "pitch", "duel"];
/** Each vandal then visits two kinds of room, and the trend of memory has two samples in each third. */
const LEAST_ROUNDS = 6;
/** A slow machine may need more play to see all that is counted, or to end its warm-up. A real fault outlasts this. */
const MOST_EXTRA_ROUNDS = 12;
/** Above what a short run's last warm-up adds. It is the same for any length, so a longer run finds a slower leak. */
const MOST_GROWTH_BYTES = 1024 * 1024;
const LONG_STALLS = { delayMs: 20, stallMs: 1200, stallEveryMs: 4000 };
const LOSSY_LINKS = ["weak", "poor", "patchy"];
const LINKS = [...LOSSY_LINKS, "clean", "mobile", "lossy", "lopsided", { up: LONG_STALLS, down: LONG_STALLS }];

const { values } = parseArgs({
  options: { seconds: { type: "string", default: "30" }, seed: { type: "string", default: "1" } },
});
const [seconds, seed] = [Number(values.seconds), Number(values.seed)];
if (!(seconds > 0 && Number.isInteger(seed))) throw new Error("Usage: npm run soak -- [--seconds 30] [--seed 1]");

const scratch = mkdtempSync(join(tmpdir(), "soak-"));
const sites = [];
process.on("exit", () => {
  for (const { server } of sites) server.kill();
  rmSync(scratch, { recursive: true, force: true, maxRetries: 5 });
});
process.on("SIGINT", () => process.exit(130));
process.on("SIGTERM", () => process.exit(143));
process.on("uncaughtException", (error) => fail(error.stack));

function fail(text) {
  console.error(`The soak failed: ${text}`);
  process.exit(1);
}

// Node decodes a file's source map, and keeps it, when a stack first passes through that file.
process.setSourceMapsEnabled(false);
globalThis.RTCPeerConnection = LoopbackConnection;

const games = defineGames(TICK_RATE);
const crowd = new Crowd(games, fail);

/** A server, with a room of each kind and a resident in it who stays for the whole run. */
async function open(name) {
  const v = version(name);
  const directory = join(scratch, name);
  const options = { name, tickRate: TICK_RATE, directory, hasDatagrams: name === "0.18" };
  const server = await startServer(options, (text) => fail(`on ${name}, ${text}`));
  // They last for the whole run, because Node's fetch keeps a pool for every port that it has ever called.
  const proxies = await Promise.all(
    [1, 2, 3, 4, 5, 6, 7].map((n) => startProxy({ target: server.port, link: "clean", seed: seed + n })),
  );
  const site = { v, server, proxies, directory, residents: {}, samples: [], random: seededRandom(seed) };
  sites.push(site);
  for (const kind of KINDS) site.residents[kind] = await crowd.join(clientAt(v, server.port), kind);
}

async function dropAndReturn({ server }, player) {
  const before = player.reconnections;
  await server.ask("drop", player.room.sessionId);
  await until("a dropped client is back", () => player.reconnections > before);
}

/** A guest comes over a bad link, plays, is dropped with actions in flight, plays again and leaves. */
async function visit(site, proxy, { kind, link, roomId = undefined, role = kind, forcesLane = false }) {
  proxy.setLink(link);
  const player = await crowd.join(clientAt(site.v, proxy.port), kind, roomId, role);
  const play = async () => {
    if (forcesLane) await crowd.openLane(player);
    await crowd.play(player, 6);
  };
  await play();
  await dropAndReturn(site, player);
  await play();
  await crowd.leave(player);
  if (LOSSY_LINKS.includes(link)) crowd.counts.lossyVisits++;
}

/** Once the guests have gone and the residents have closed their lanes, nothing of any lane may remain. */
async function closeLanes({ server, residents }) {
  for (const { netcode } of Object.values(residents)) netcode.secondLane = false;
  for (const what of ["sockets", "channels", "secrets"]) {
    await until(`second lanes hold no ${what} (a leak)`, async () => (await server.ask("heldByLanes"))[what] === 0);
  }
  for (const { netcode } of Object.values(residents)) netcode.secondLane = "auto";
}

async function playRound(site, round) {
  const { v, server, residents, random } = site;
  const roomIdOf = (kind) => residents[kind].room.roomId;
  const kind = KINDS[round % KINDS.length];
  const guest = (kind, role = kind) => ({ kind, role, roomId: roomIdOf(kind), link: pickFrom(LINKS, random) });
  const guests = [
    { ...guest(kind), link: pickFrom(LOSSY_LINKS, random), forcesLane: true },
    ...KINDS.filter((other) => other !== kind).map((other) => guest(other)),
    { kind, link: "clean", forcesLane: true },
    guest("duel", "spectator"),
    guest(KINDS[round % 2], "plain"),
    ...(v.name === "0.18" ? [guest(KINDS[(round + 1) % 2], "predict")] : []),
  ];
  // It runs through the vandals and the mishaps at another pace than through the kinds, so each meets each.
  const turn = (round + Math.floor(round / KINDS.length)) % VANDALS.length;
  const disturb = async () => {
    await crowd.openLane(residents[kind]);
    await crowd.play(residents[kind], 5);
    if (round % 4 < 2) await server.ask("rematch", roomIdOf("duel"));
    if (turn === 0) await server.ask("stall", 200 + random() * 1200);
    if (turn === 1) await dropAndReturn(site, residents[kind]);
    await crowd.play(residents[kind], 5);
  };
  await Promise.all([
    ...guests.map((each, index) => visit(site, site.proxies[index], each)),
    VANDALS[turn]({
      v,
      games,
      server,
      kind,
      roomId: roomIdOf(kind),
      random: seededRandom(seed + round),
    }),
    disturb(),
  ]);
  await until("the guest's own room is gone", async () => (await server.ask("rooms")).length === KINDS.length);
  await closeLanes(site);
  site.samples.push(await server.ask("memory"));
}

/** What a process has counted, and the samples of its memory. */
async function ledgers() {
  const ofServer = async ({ v, server, samples }) => [`the ${v.name} server`, await server.ask("counts"), samples];
  return [["the clients", crowd.counts, clientSamples], ...(await Promise.all(sites.map(ofServer)))];
}

/** What has never happened, and memory that grows. */
async function shortfalls() {
  const found = [];
  for (const [who, counts, samples] of await ledgers()) {
    for (const [name, count] of Object.entries(counts)) if (count === 0) found.push(`${who} had no ${name}`);
    if (growthBytes(samples) <= MOST_GROWTH_BYTES) continue;
    found.push(`growing memory in ${who}: ${samples.map((bytes) => bytes >> 10)} KiB`);
  }
  return found;
}

/** Every file is whole, every match simulates to the same hashes, and no shot is missing. */
function checkRecordings({ directory }, counts) {
  const files = readdirSync(directory);
  const matches = counts.rooms + counts.rematches;
  if (files.length !== matches) fail(`${matches} matches left ${files.length} recordings`);
  let shots = 0;
  for (const file of files) {
    const replay = readReplay(readFileSync(join(directory, file)));
    const { complete, kind, durationMs } = replay.info;
    if (!complete) fail(`${file} was never finished`);
    if (kind === "state") shots += replay.shots(0, durationMs).length;
    else if (!verifyReplay(replay, games.duel).ok) fail(`a desync: ${file} does not simulate to its own hashes`);
  }
  if (shots < counts.shots) fail(`the recordings hold ${shots} of ${counts.shots} shots`);
}

await Promise.all(["0.16", "0.18"].map(open));
const startMs = performance.now();
const clientSamples = [];
let rounds = 0;
async function playEverywhere() {
  await Promise.all(sites.map((site) => playRound(site, rounds)));
  // For each join, Schema makes the state's classes anew in the client, and it caches them for ever.
  for (const { v } of sites) v.schema.TypeContext.cachedContexts.clear();
  clientSamples.push(await reachableBytes());
  rounds++;
}
while (rounds < LEAST_ROUNDS || performance.now() - startMs < seconds * 1000) await playEverywhere();
for (let extra = 0, found; (found = await shortfalls()).length > 0; extra++) {
  if (extra === MOST_EXTRA_ROUNDS) fail(found.join("; "));
  console.log(`Another round, since so far: ${found.join("; ")}`);
  await playEverywhere();
}
await Promise.all([...crowd.players].map((player) => crowd.leave(player)));
crowd.close();

console.log(`${rounds} rounds in ${Math.round((performance.now() - startMs) / 1000)} s`);
for (const [who, counts, samples] of await ledgers()) {
  const [last, growth] = [samples.at(-1), growthBytes(samples)].map((bytes) => Math.round(bytes / 1024));
  console.log(`${who}: ${last} KiB reachable, with a trend of ${growth} KiB over the last third`);
  console.log(`  ${JSON.stringify(counts)}`);
}
for (const site of sites) {
  const { server } = site;
  await until("every player has left", async () => (await server.ask("rooms")).length === 0);
  const counts = await server.ask("counts");
  await server.finish();
  checkRecordings(site, counts);
}
console.log("The soak passed.");
process.exit(0);
