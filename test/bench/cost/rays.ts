import { seededRandom } from "../../../src/base/hash.js";
import { HandRay } from "../body.js";
import { GARBAGE_NOISE_BYTES, heapBytes, interleave, mapValues, mean, median, microseconds } from "../measure.js";
import { atMost, cheaper, type Row, report, row } from "../report.js";
import { type Crowd, VARIANTS, type World, withWorlds } from "./world.js";

const RANGE = 100;
const OPTIONS = { range: RANGE };
const SHOTGUN = { range: 30, pellets: 12, halfAngle: 0.08 };
const TARGETS = { 16: 5, 100: 10, 1000: 40, 10000: 200 };
/** An index is built in some frames only, so a sample is the mean of several. */
const FRAMES_A_SAMPLE = 4;

type Shot = { origin: number[]; direction: number[]; agoMs: number };
type Found = { hitbox: string; distance: number } | undefined;

const ray = new HandRay();

const casters: Record<string, (world: World) => (shot: Shot) => Found> = {
  ours:
    ({ room: { netcode } }) =>
    (shot) =>
      netcode.seenAt(netcode.nowMs - shot.agoMs).raycast(shot, OPTIONS),

  peer:
    ({ room: { rewind }, walkers }) =>
    (shot) => {
      const seen = rewind.at(rewind.lastRecordedAt - shot.agoMs);
      ray.aim(shot.origin, shot.direction, RANGE);
      for (let i = 0; i < walkers.length; i++) {
        const { entity } = walkers[i];
        // Each value is a search of that entity's history, so most are rejected on two of them.
        const x = seen.value(entity, "x");
        const z = seen.value(entity, "z");
        if (!ray.isBeside(x, z)) continue;
        const y = seen.value(entity, "y");
        if (!ray.isNear(x, y, z)) continue;
        const qx = seen.value(entity, "qx");
        const qy = seen.value(entity, "qy");
        ray.test(entity, x, y, z, qx, qy, seen.value(entity, "qz"), seen.value(entity, "qw"));
      }
      return ray.entity ? ray : undefined;
    },

  // It pairs entities by their place, which is its best case and holds only while none comes or goes.
  geckos:
    ({ room: { snapshots } }) =>
    (shot) => {
      const time = Date.now() - shot.agoMs;
      const { older, newer } = snapshots.vault.get(time);
      const t = (time - older.time) / (newer.time - older.time);
      ray.aim(shot.origin, shot.direction, RANGE);
      for (let i = 0; i < older.state.length; i++) {
        const a = older.state[i];
        const b = newer.state[i];
        const x = a.x + (b.x - a.x) * t;
        const y = a.y + (b.y - a.y) * t;
        const z = a.z + (b.z - a.z) * t;
        if (!ray.isNear(x, y, z)) continue;
        const qx = a.qx + (b.qx - a.qx) * t;
        const qy = a.qy + (b.qy - a.qy) * t;
        ray.test(a, x, y, z, qx, qy, a.qz + (b.qz - a.qz) * t, a.qw + (b.qw - a.qw) * t);
      }
      return ray.entity ? ray : undefined;
    },
};

const isVector = (value: unknown) => Array.isArray(value) && value.length === 3 && value.every(Number.isFinite);

/** A shot as a client sends it, judged. With no `confirm` call, the peer checks its numbers and finds the point by hand. */
const judges: typeof casters = {
  ours:
    ({ room: { netcode } }) =>
    (shot) =>
      netcode.seenAt(netcode.nowMs - shot.agoMs).confirmHitscan(shot, OPTIONS),

  peer(world) {
    const cast = casters.peer(world);
    return ({ origin, direction: given, agoMs }) => {
      if (!isVector(origin) || !isVector(given)) return undefined;
      const length = Math.sqrt(given[0] ** 2 + given[1] ** 2 + given[2] ** 2);
      const direction = given.map((part) => part / length);
      if (length === 0 || !cast({ origin, direction, agoMs })) return undefined;
      const { entity, hitbox, distance } = ray;
      return { entity, hitbox, distance, point: origin.map((part, axis) => part + direction[axis] * distance) };
    };
  },
};

/** Nearly level rays from anywhere in the crowd, 100 to 300 ms back. Each side gets the same ones. */
function shooter({ width }: World, height: number): () => Shot {
  const random = seededRandom(7);
  return () => {
    const yaw = random() * 2 * Math.PI;
    const pitch = (random() - 0.5) * 0.02;
    return {
      origin: [random() * width, height + random(), random() * width],
      direction: [Math.sin(yaw) * Math.cos(pitch), Math.sin(pitch), Math.cos(yaw) * Math.cos(pitch)],
      agoMs: 100 + 200 * random(),
    };
  };
}

function checkAgreement(worlds: Record<string, World>, calls = casters): void {
  const answers = mapValues(worlds, (world, side) => {
    world.frame();
    const shots = Array.from({ length: 300 }, shooter(world, 0.5));
    const cast = calls[side](world);
    return shots.map((shot) => ({ ...cast(shot) }));
  });
  if (!answers.ours.some(({ hitbox }) => hitbox)) throw new Error("No ray hit anything.");
  for (const [side, found] of Object.entries(answers)) {
    found.forEach(({ hitbox, distance = 0 }, i) => {
      const ours = answers.ours[i];
      if (hitbox === ours.hitbox && Math.abs(distance - (ours.distance ?? 0)) < 1e-4) return;
      throw new Error(`Ray ${i}: ${side} hit ${hitbox} at ${distance}, and we hit ${ours.hitbox} at ${ours.distance}.`);
    });
  }
}

function perRay(
  worlds: Record<string, World>,
  perFrame: number,
  { meter = microseconds, height = 0.5, calls = casters } = {},
) {
  const sides = mapValues(worlds, (world, side) => ({
    world,
    cast: calls[side](world),
    aim: shooter(world, height),
  }));
  const samples = interleave(
    sides,
    ({ world, cast, aim }) => {
      const costs = Array.from({ length: FRAMES_A_SAMPLE }, () => {
        world.frame();
        const shots = Array.from({ length: perFrame }, aim);
        const total = meter(() => {
          for (const shot of shots) cast(shot);
        });
        return (total - meter(() => {})) / shots.length;
      });
      return mean(costs);
    },
    { seconds: 1.5, leastRounds: 9 },
  );
  return mapValues(samples, median);
}

/** What each kind of verdict costs in bare rays. The three take turns in one room. */
function verdictRows(world: World, count: number): Row[] {
  const { netcode } = world.room;
  const shotgun = (shot: Shot) => netcode.seenAt(netcode.nowMs - shot.agoMs).confirmShotgun(shot, SHOTGUN);
  const calls = { bare: casters.ours, hitscan: judges.ours, shotgun: () => shotgun };
  const costs = perRay({ bare: world, hitscan: world, shotgun: world }, 100, { calls });
  const inRays = (name: string, cost: number) => row(`${name}, ${count} entities`, "rays", { ours: cost / costs.bare });
  return [
    row(`confirmShotgun, 100 a frame, ${count} entities`, "µs", { ours: costs.shotgun }),
    atMost(2, inRays("confirmHitscan in bare rays", costs.hitscan)),
    atMost(SHOTGUN.pellets, inRays("confirmShotgun in bare rays", costs.shotgun)),
  ];
}

function measure<Result>(crowd: Crowd, use: (worlds: Record<string, World>) => Result) {
  // The peer holds a newcomer at its first position and forgets those who left, so with churn the answers differ.
  return withWorlds(crowd.churn ? ["ours", "peer"] : ["ours", "peer", "geckos"], crowd, (worlds) => {
    if (!crowd.churn) checkAgreement(worlds);
    return use(worlds);
  });
}

/** The nearest hitbox along a rewound ray. */
export default async function benchRays() {
  const many: Row[] = [];
  const single: Row[] = [];
  const judged: Row[] = [];
  const garbage: Row[] = [];
  for (const [size, times] of Object.entries(TARGETS)) {
    const count = Number(size);
    const entities = `${count.toLocaleString("en")} entities`;
    await measure({ count }, (worlds) => {
      many.push(cheaper(times, row(`Ray, 100 a frame, ${entities}`, "µs", perRay(worlds, 100))));
      single.push(cheaper(count >= 100 ? 10 : undefined, row(`Ray, 1 a frame, ${entities}`, "µs", perRay(worlds, 1))));
      const pair = { ours: worlds.ours, peer: worlds.peer };
      checkAgreement(pair, judges);
      judged.push(
        cheaper(undefined, row(`confirmHitscan, 100 a frame, ${entities}`, "µs", perRay(pair, 100, { calls: judges }))),
      );
      if (count === 100) judged.push(...verdictRows(worlds.ours, count));
      if (count !== 100 && count !== 10_000) return;
      garbage.push(
        row(`Garbage of a ray that misses, ${entities}`, "B", perRay(worlds, 10, { meter: heapBytes, height: 5 })),
      );
    });
  }
  for (const [name, variant] of Object.entries(VARIANTS)) {
    const figures = await measure({ count: 1000, ...variant }, (worlds) => perRay(worlds, 100));
    many.push(cheaper(undefined, row(`Ray, 100 a frame, 1,000 ${name}`, "µs", figures)));
  }
  const [few, crowded] = garbage;
  const growth = mapValues(few.figures, (bytes, side) => Math.round((crowded.figures[side] - bytes) / 99) / 100 + 0);
  report(
    "Rewound rays",
    [
      ...many,
      ...single,
      ...judged,
      ...garbage,
      atMost(GARBAGE_NOISE_BYTES, row("Garbage of a ray, for each further entity", "B", growth)),
    ],
    [
      `Rays are ${RANGE} m long. Ours go through seenAt(t).raycast, and building the index is counted.`,
      "The peer and geckos's vault feed a hand-written sphere and box test. All sides found the same hits.",
      "Beside confirmHitscan, the peer also checks the shot's numbers and finds the point. Neither has a muzzle to check.",
      `A shotgun has ${SHOTGUN.pellets} pellets and a range of ${SHOTGUN.range} m. Each miss, and each pellet's, also finds the gap to the nearest entity.`,
    ],
  );
}
