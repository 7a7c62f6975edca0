import { median } from "../measure.js";
import { report, row } from "../report.js";
import { SCENES } from "./scenes.js";

/** CPU time includes the compiler's threads, which are at work for most of the earlier rounds. */
const ROUNDS = 45;
const KEPT_ROUNDS = 15;

async function cpuMs(open, size) {
  const scene = await open(size);
  const before = process.cpuUsage();
  await scene.play();
  const { user, system } = process.cpuUsage(before);
  await scene.sim.dispose();
  return (user + system) / 1000;
}

export default async function run() {
  const rows = [];
  for (const [name, [usual, open]] of Object.entries(SCENES)) {
    const [small, large] = [[], []];
    for (let round = 0; round < ROUNDS; round++) {
      small.push(await cpuMs(open, usual));
      large.push(await cpuMs(open, 10 * usual));
    }
    const [once, tenfold] = [small, large].map((samples) => median(samples.slice(-KEPT_ROUNDS)));
    rows.push(row(`${usual} ${name}`, "ms", { usual: once, tenfold, times: tenfold / once }));
  }
  report("Ten times the usual size", rows, [
    "CPU of a room, its clients and Colyseus, for a second of play in virtual time. A replay is recorded, and played through.",
  ]);
}
