import { setTimeout as sleep } from "node:timers/promises";
import { mapValues } from "../measure.js";
import { cheaper, report, row } from "../report.js";
import { start } from "./process.js";

const PLAYERS = 16;
const FIRST_ROOMS = 24;
const ROOMS_A_STEP = 4;
const WARM_UP_MS = 10_000;
const SETTLE_MS = 2000;
const SECONDS = 4;
const LIMIT_MS = 600_000;
/** Two ticks. The peer's loop is a tick late at times even when it is idle. */
const LATE_MS = 1000 / 30;
const LEAST_RATE = 59;
const PLAYERS_A_CORE = 750;

const isOnTime = ({ lateMs, tickRate }) => lateMs <= LATE_MS && tickRate >= LEAST_RATE;

/** Adds rooms to one process until its ticks run late twice running. Gives what it measured at each size that held. */
async function fill(side: string) {
  const [server, bots] = [start("./server.ts", LIMIT_MS), start("./bots.ts", LIMIT_MS)];
  const measure = async () => {
    const [result, fps] = await Promise.all([server.call("measure", SECONDS), bots.call("measure", SECONDS)]);
    return { ...result, fps };
  };
  try {
    const port = await server.call("listen", side);
    const held = [];
    for (let rooms = FIRST_ROOMS; ; rooms = ROOMS_A_STEP) {
      await bots.call("play", { side, port, rooms, players: PLAYERS, drones: 0, sharesEyes: true });
      await sleep(held.length > 0 ? SETTLE_MS : WARM_UP_MS);
      let result = await measure();
      if (!isOnTime(result) || result.fps < LEAST_RATE) result = await measure();
      if (!isOnTime(result) || result.fps < LEAST_RATE) return { held, isLimitedByBots: isOnTime(result) };
      held.push(result);
    }
  } finally {
    await Promise.all([bots.stop(), server.stop()]);
  }
}

/** How many players one server process holds, in rooms of 16. */
export default async function benchCapacity() {
  const sides = { ours: await fill("ours"), peer: await fill("peer") };
  const steps = Math.min(sides.ours.held.length, sides.peer.held.length);
  if (steps === 0) throw new Error(`Not even ${FIRST_ROOMS} rooms were held. Use a quieter machine.`);
  const of = (measure: string, unit: string, step: number, read: (result) => number) =>
    row(
      measure,
      unit,
      mapValues(sides, ({ held }) => read(held.at(step))),
    );
  const most = of("Players that one process holds", "", -1, ({ players }) => players);
  const both = sides.ours.held[steps - 1].players;
  report(
    "Capacity, in rooms of 16 players",
    [
      { ...most, target: `≥ ${PLAYERS_A_CORE}`, met: most.figures.ours >= PLAYERS_A_CORE },
      of("Share of a core in use then", "%", -1, ({ cpuUs, players }) => (cpuUs * players) / 10_000),
      of("Tick lateness then, p99", "ms", -1, ({ lateMs }) => lateMs),
      of("Inputs in a packet then", "", -1, ({ inputsPerPacket }) => inputsPerPacket),
      of("Shots per player then", "/s", -1, ({ shots }) => shots),
      of("Shots whose picture differed then", "%", -1, ({ shots, mismatches }) => (100 * mismatches) / shots),
      cheaper(
        1,
        of(`Server CPU per player, with ${both} players`, "µs/s", steps - 1, ({ cpuUs }) => cpuUs),
      ),
    ],
    [
      `Rooms are added ${ROOMS_A_STEP} at a time, until ticks are over ${Math.round(LATE_MS)} ms late at p99, or fewer than ${LEAST_RATE} a second.`,
      "One bot in each room decodes the state for all, so that one process can play them.",
      ...Object.entries(sides).flatMap(([side, { isLimitedByBots }]) =>
        isLimitedByBots ? [`For "${side}", the bots fell behind before the server did, so it holds more.`] : [],
      ),
    ],
  );
}
