// Plays each scene at no size, its usual size and ten times that, and prints what each took as JSON.
// It needs a process of its own, since V8 counts blocks only in code that is compiled after the counting has begun.

import { Session } from "node:inspector/promises";
import { reachableBytes } from "../soak/memory.js";

const session = new Session();
session.connect();
await session.post("Profiler.enable");
await session.post("Profiler.startPreciseCoverage", { callCount: true, detailed: true });
const { SCENES } = await import("../../bench/growth/scenes.js");

const root = new URL("../../../", import.meta.url).href;
const isOurs = ({ url }) => /^(client-sdk|src\/(?!testing))/.test(url.replace(root, ""));

// A loop inside the engine has no blocks, and is where a quadratic cost likes to hide.
let scanned = 0;
for (const name of ["indexOf", "lastIndexOf", "includes", "splice", "unshift"]) {
  const real = Array.prototype[name];
  Array.prototype[name] = function (...values) {
    if (this.length > 64) scanned += name === "indexOf" ? real.apply(this, values) + 1 || this.length : this.length;
    return real.apply(this, values);
  };
}

/** Since the last call: the blocks of the package's code that ran, and the items that arrays scanned or moved. */
async function takeWork() {
  const inArrays = scanned;
  const { result } = await session.post("Profiler.takePreciseCoverage");
  const ranges = result.filter(isOurs).flatMap(({ functions }) => functions.flatMap(({ ranges }) => ranges));
  scanned = 0;
  return ranges.reduce((sum, { count }) => sum + count, inArrays);
}

async function measure(open, size) {
  const emptyBytes = await reachableBytes();
  await takeWork();
  const scene = await open(size);
  await scene.play();
  const cost = { work: await takeWork(), bytes: scene.bytes(), memory: (await reachableBytes()) - emptyBytes };
  await scene.sim.dispose();
  return cost;
}

const costs = {};
for (const [name, [usual, open]] of Object.entries(SCENES)) {
  costs[name] = [];
  for (const size of [0, usual, 10 * usual]) costs[name].push(await measure(open, size));
}
process.stdout.write(JSON.stringify(costs), () => process.exit());
