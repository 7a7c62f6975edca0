// npm run bench:load -- [--seconds N] [--rooms N] [--json FILE]
import { setTimeout as sleep } from "node:timers/promises";
import { MOVING_DRONES } from "../arena.js";
import { mapValues, median } from "../measure.js";
import { cheaper, type Row, report, row } from "../report.js";
import { SHOTS_A_SECOND, start } from "./process.js";

const WARM_UP_MS = 8000;
const JOIN_WITHIN_MS = 60_000;
const SIDES = ["ours", "peer", "plain"];

type Crowd = { rooms: number; players: number; drones: number; sharesEyes?: boolean };

/** One server process and one of bots, both new. */
async function run(side: string, crowd: Crowd, seconds: number) {
  const limitMs = JOIN_WITHIN_MS + WARM_UP_MS + 1000 * seconds;
  const server = start("./server.ts", limitMs);
  const bots = start("./bots.ts", limitMs);
  try {
    await bots.call("play", { side, port: await server.call("listen", side), ...crowd });
    await sleep(WARM_UP_MS);
    const result = await server.call("measure", seconds);
    if (result.players !== crowd.rooms * crowd.players) throw new Error(`${side}: only ${result.players} bots stayed.`);
    return { ...result, ...(await server.call("memory", result.players)) };
  } finally {
    await Promise.all([bots.stop(), server.stop()]);
  }
}

/** The sides take turns, and each figure is the median of a side's runs. */
async function compare(sides: string[], crowd: Crowd, seconds: number, rounds: number) {
  const runs = Object.fromEntries(sides.map((side) => [side, []]));
  for (let round = 0; round < rounds; round++)
    for (const side of sides) runs[side].push(await run(side, crowd, seconds));
  const of = (measure: string, unit: string, read: (result) => number): Row =>
    row(
      measure,
      unit,
      mapValues(runs, (results) => median(results.map(read))),
    );
  return {
    cpu: of("Server CPU per player", "µs/s", ({ cpuUs }) => cpuUs),
    shots: [
      of("Shots per player", "/s", ({ shots }) => shots),
      of("Shots that hit", "%", ({ shots, hits }) => (100 * hits) / shots),
      of("Shots whose picture differed", "%", ({ shots, mismatches }) => (100 * mismatches) / shots),
    ],
    rest: [
      of("Share of a core in use", "%", ({ cpuUs, players }) => (cpuUs * players) / 10_000),
      of("Tick lateness, p99", "ms", ({ lateMs }) => lateMs),
      of("Ticks", "/s", ({ tickRate }) => tickRate),
      of("Memory in use per player", "KB", ({ retainedKb }) => retainedKb),
      of("Resident size of the process", "MB", ({ residentMb }) => residentMb),
      of("Sent by each player", "B/s", ({ up }) => up),
      of("Sent to each player", "B/s", ({ down }) => down),
    ],
  };
}

/** Real rooms, played by bots from a second process on loopback. */
export default async function benchLoad(options: { seconds?: string; rooms?: string }) {
  const seconds = Number(options.seconds ?? 8);
  const rooms = Number(options.rooms ?? 8);
  if (!(seconds >= 1 && seconds <= 600)) throw new Error("--seconds must be from 1 to 600.");
  if (!(Number.isInteger(rooms) && rooms >= 1 && rooms <= 50)) throw new Error("--rooms must be from 1 to 50.");

  const usual = await compare(SIDES, { rooms, players: 16, drones: 0 }, seconds, 3);
  const keptUp = Object.values(usual.shots[0].figures).every((shots) => shots >= 0.9 * SHOTS_A_SECOND);
  report(
    `${rooms} rooms of 16 players`,
    [cheaper(keptUp ? 1 : undefined, usual.cpu), ...usual.rest, ...usual.shots],
    [
      '"plain" has no netcode: inputs are ordinary messages, and shots are tested against the present.',
      "The server has time to spare, so ours takes a packet each tick.",
      "CPU is user and system time. Bytes include WebSocket framing. Bots aim at the newest state, not the drawn one.",
      ...(keptUp ? [] : ["The bots fell behind, so no target is judged. Use a quieter machine, or fewer --rooms."]),
    ],
  );

  const huge = await compare(
    [...SIDES, "broken"],
    { rooms: 1, players: 100, drones: 10_000, sharesEyes: true },
    seconds,
    1,
  );
  report(
    "One room of 100 players and 10,000 entities",
    [huge.cpu, ...huge.rest, ...huge.shots],
    [
      `One entity in ${MOVING_DRONES} moves. Every bot is sent the whole state, and one decodes it for all.`,
      'The others prove their pictures with that one\'s hashes. "broken" is ours with 99 bots that always differ.',
      "A side with fewer than 60 ticks a second did not keep up, so its CPU is what it could get, not what it needs.",
    ],
  );

  const streamed = await compare(["streamed", "tolerant"], { rooms: 1, players: 100, drones: 5000 }, seconds, 1);
  report(
    "One room of 100 players and 5,000 streamed entities that all move",
    [streamed.cpu, ...streamed.rest, ...streamed.shots],
    ['Each bot decodes, draws and shoots at what is within 100 m. "tolerant" has a tolerance of 0.001.'],
  );

  const duels = await compare(["rollback"], { rooms: 8 * rooms, players: 2, drones: 0 }, seconds, 1);
  report(`${8 * rooms} rollback rooms of 2 players`, [duels.cpu, ...duels.rest]);
}
