import { SnapshotInterpolation } from "@geckos.io/snapshot-interpolation";
import { connectNetcode } from "colyseus-netcode/client";
import { Predict } from "../colyseus.js";
import {
  GARBAGE_NOISE_BYTES,
  heapBytes,
  interleave,
  type Meter,
  mapValues,
  mean,
  median,
  microseconds,
} from "../measure.js";
import { atMost, cheaper, type Row, report, row } from "../report.js";
import { garbageGrowth } from "./recording.js";
import { type Crowd, FIELDS, FRAME_MS, type SideName, VARIANTS, type World, watch, withWorlds } from "./world.js";

const RENDERS_A_PATCH = 3;
const DELAY_MS = 100;

/** The count of entities drawn, then the sum of their x, then of their other fields. It keeps the reads alive. */
const drawn = new Float64Array(3);

function drawEntity({ x, y, z, qx, qy, qz, qw }): void {
  drawn[0]++;
  drawn[1] += x;
  drawn[2] += y + z + qx + qy + qz + qw;
}

/** Each returns a render frame that reads every field of every entity. */
const renderers: Record<SideName, (room, world: World) => (nowMs: number) => void> = {
  ours(room, { game, names }) {
    const net = connectNetcode(room, game);
    return (nowMs) => {
      net.update(nowMs);
      for (const name of names) net.entities[name].forEach(drawEntity);
    };
  },

  peer(room, { names }) {
    const predict = Predict.get(room, { mode: "lerp", delay: DELAY_MS });
    for (const name of names) predict.attachAll(name, { mode: "lerp", fields: FIELDS });
    const drawValues = (entity) => {
      drawn[0]++;
      drawn[1] += predict.value(entity, "x");
      drawn[2] += predict.value(entity, "y") + predict.value(entity, "z");
      drawn[2] += predict.value(entity, "qx") + predict.value(entity, "qy");
      drawn[2] += predict.value(entity, "qz") + predict.value(entity, "qw");
    };
    return (nowMs) => {
      predict.tick(nowMs);
      for (const name of names) room.state[name].forEach(drawValues);
    };
  },

  geckos(_, { room }) {
    const buffer = new SnapshotInterpolation(1000 / FRAME_MS);
    const fields = FIELDS.join(" ");
    buffer.vault.setMaxSize(20);
    let added: unknown;
    return () => {
      const newest = room.snapshots.vault.get();
      if (newest !== added) buffer.snapshot.add((added = newest));
      buffer.calcInterpolation(fields)?.state.forEach(drawEntity);
    };
  },

  plain: () => () => {},
};

/** Joins a world. Returns a function that plays one patch and its render frames, and gives their costs. */
async function joinWorld(world: World, side: string, meter: Meter) {
  const { sim, walkers } = world;
  const { room } = await sim.join();
  await sim.advanceAsync(FRAME_MS);
  const render = renderers[side](room, world);
  let costs = { frame: 0, messages: 0, decoding: 0 };
  watch(room.connection.events, "onmessage", meter, (cost) => (costs.messages += cost));
  watch(room.serializer, "patch", meter, (cost) => (costs.decoding += cost));

  function playPatch() {
    costs = { frame: 0, messages: 0, decoding: 0 };
    world.move();
    for (let i = 0; i < RENDERS_A_PATCH; i++) {
      sim.advance(i === 0 ? FRAME_MS - 32 : 16);
      drawn.fill(0);
      costs.frame += meter(() => render(sim.nowMs)) / RENDERS_A_PATCH;
    }
    return costs;
  }
  for (let i = 0; i < 12; i++) playPatch();
  const meanX = mean(walkers.map(({ entity }) => entity.x));
  if (side !== "plain" && !(drawn[0] === walkers.length && Math.abs(drawn[1] / drawn[0] / meanX - 1) < 0.1)) {
    throw new Error(`${side} drew ${drawn[0]} entities about x = ${drawn[1] / drawn[0]}, and not ${meanX}.`);
  }
  if (side === "ours" && room.serializer.decoder.triggerChanges) throw new Error("We add work to the decoder.");
  return playPatch;
}

function measure(sides: SideName[], crowd: Crowd, meter: Meter) {
  return withWorlds(sides, crowd, async (worlds) => {
    const players = {};
    for (const side of sides) players[side] = await joinWorld(worlds[side], side, meter);
    const samples = interleave(players, (playPatch) => playPatch(), { seconds: 1.5 });
    const { plain, ...drawing } = samples;
    return {
      frame: mapValues(drawing, (all) => median(all.map(({ frame }) => frame))),
      // The peer works in the decoder's callbacks, so its share shows only beside a plain client.
      patch: {
        ours: median(samples.ours.map(({ messages, decoding }) => messages - decoding)),
        peer: median(samples.peer.map(({ messages }, i) => messages - plain[i].messages)),
      },
    };
  });
}

/** The client's cost of drawing and of receiving. */
export default async function benchClient() {
  const frames: Row[] = [];
  const patches: Row[] = [];
  const garbage: Row[] = [];
  const sides: SideName[] = ["ours", "peer", "plain"];
  for (const [name, variant] of Object.entries({ entities: {}, ...VARIANTS })) {
    const isTarget = name === "entities";
    const times = isTarget ? 5 : undefined;
    const { frame, patch } = await measure(sides, { count: 1000, ...variant }, microseconds);
    // Apart, because its garbage would be collected in the others' time.
    if (isTarget) frame.geckos = (await measure([...sides, "geckos"], { count: 1000 }, microseconds)).frame.geckos;
    frames.push(cheaper(times, row(`Client frame, reading 1,000 ${name}`, "µs", frame)));
    patches.push(cheaper(times, row(`Client patch, on top of decoding, 1,000 ${name}`, "µs", patch)));

    const growth = await garbageGrowth(async (count) => {
      const { frame, patch } = await measure(sides, { count, ...variant }, heapBytes);
      return mapValues(patch, (bytes, side) => bytes + RENDERS_A_PATCH * frame[side]);
    });
    const label = `Garbage of a patch and 3 frames, for each further entity${isTarget ? "" : `, ${name}`}`;
    garbage.push(atMost(GARBAGE_NOISE_BYTES, row(label, "B", growth)));
  }
  report("The client", [...frames, ...patches, ...garbage]);
}
