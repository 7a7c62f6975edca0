import {
  GARBAGE_NOISE_BYTES,
  heapBytes,
  interleave,
  type Meter,
  mapValues,
  median,
  microseconds,
  retainedBytes,
} from "../measure.js";
import { atMost, cheaper, type Row, report, row } from "../report.js";
import { type Crowd, openWorld, REWIND_MS, type SideName, VARIANTS, watch, withWorlds } from "./world.js";

const SIDES: SideName[] = ["ours", "peer", "geckos", "plain"];
/** Entities times frames, for each side. */
const LEAST_RECORDED = 900_000;

/** What `broadcastPatch` costs outside the encoder, beyond the same in a room with no netcode. */
function perFrame(crowd: Crowd, meter: Meter) {
  return withWorlds(SIDES, crowd, (worlds) => {
    let total = 0;
    for (const { room } of Object.values(worlds)) {
      watch(room, "broadcastPatch", meter, (cost) => (total += cost));
      watch(room.colyseusOwn, "applyPatches", meter, (cost) => (total -= cost));
    }
    const samples = interleave(
      worlds,
      (world) => {
        total = 0;
        world.frame();
        return total;
      },
      // By count too, or on a busy machine the compiler would still be at work when the warm-up ends.
      { seconds: 1.5, leastRounds: meter === microseconds ? LEAST_RECORDED / crowd.count : undefined },
    );
    const { plain, ...sides } = mapValues(samples, median);
    return mapValues(sides, (cost) => cost - plain);
  });
}

async function retainedPerEntity(side: SideName, historyMs?: number): Promise<number> {
  const count = 10_000;
  const { sim } = await openWorld(side, { count, historyMs });
  const open = retainedBytes();
  await sim.dispose();
  return open / count;
}

async function historyBytes(side: SideName, historyMs?: number): Promise<number> {
  const plain = await retainedPerEntity("plain");
  return (await retainedPerEntity(side, historyMs)) - plain;
}

/** Bytes for each further entity, from the garbage of a small crowd and a large one. */
export async function garbageGrowth(measure: (count: number) => Promise<Record<string, number>>) {
  const few = await measure(100);
  const many = await measure(2100);
  return mapValues(few, (bytes, side) => Math.round((many[side] - bytes) / 20) / 100 + 0);
}

/** The server's cost of keeping history. */
export default async function benchRecording() {
  const rows: Row[] = [];
  const time = async (times: number | undefined, name: string, crowd: Crowd) =>
    rows.push(cheaper(times, row(`Recording a frame, ${name}`, "µs", await perFrame(crowd, microseconds))));
  const garbage = async (name: string, variant = {}) => {
    const figures = await garbageGrowth((count) => perFrame({ count, ...variant }, heapBytes));
    return atMost(GARBAGE_NOISE_BYTES, row(`Garbage of recording, for each further entity${name}`, "B", figures));
  };

  for (const count of [100, 1000, 10_000]) {
    await time(count === 100 ? 2 : 3, `${count.toLocaleString("en")} entities`, { count });
  }
  const garbageRows = [await garbage("")];
  for (const [name, variant] of Object.entries(VARIANTS)) {
    await time(undefined, `1,000 ${name}`, { count: 1000, ...variant });
    garbageRows.push(await garbage(`, ${name}`, variant));
  }
  const history = {
    ours: await historyBytes("ours", REWIND_MS),
    peer: await historyBytes("peer"),
    geckos: await historyBytes("geckos"),
  };
  report(
    "Recording",
    [
      ...rows,
      cheaper(3, row("History per entity, 500 ms", "B", history)),
      row("History per entity, our default of 1 s", "B", { ours: await historyBytes("ours") }),
      ...garbageRows,
    ],
    ["Each figure is on top of what a room with no netcode costs."],
  );
}
