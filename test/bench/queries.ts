import { box, defineNetcode, posed, track } from "colyseus-netcode";
import { withNetcode } from "colyseus-netcode/server";
import { seededRandom } from "../../src/base/hash.js";
import { rewindOf } from "../support/internals.js";
import { version } from "../support/versions.js";
import { median, microseconds } from "./measure.js";
import { type Figures, report, row } from "./report.js";

// Virtual time replaces `performance.now`, but not this.
const realNs = process.hrtime.bigint;
const FRAME_MS = 50;
const SECONDS_A_CELL = 0.08;
const FIELDS = ["x", "y", "z", "qx", "qy", "qz", "qw"];

const limbsAt = (lean) =>
  Object.fromEntries(
    Array.from({ length: 16 }, (_, i) => [
      `limb${i}`,
      box({
        at: [0.25 * (i % 2) - 0.125 + lean, 0.11 + 0.22 * (i >> 1), 0],
        size: [0.24, 0.22, 0.3],
        rotation: [0, i / 40, 0, 1],
      }),
    ]),
  );

/** A real room with `count` walkers of 16 turned boxes each, `spacing` apart on average. */
async function openWorld(count, spacing, kind = "fixed") {
  const colyseus = version("0.16");
  const Walker = colyseus.defineSchema(Object.fromEntries(FIELDS.map((name) => [name, "float32"])));
  const State = colyseus.defineSchema({ walkers: { map: Walker } });
  const limbs = limbsAt(0);
  const hitboxes =
    kind === "posed"
      ? posed({ reach: 2 }, ({ qy }) => ({ ...limbs, limb15: box({ at: [qy / 4, 1.6, 0], size: [0.2, 0.2, 0.2] }) }))
      : limbs;
  const spec = { position: FIELDS.slice(0, 3), rotation: { quaternion: FIELDS.slice(3) }, hitboxes };
  const game = defineNetcode({ entities: { walkers: track((state) => state.walkers, spec) } });
  class World extends withNetcode(colyseus.Room, game) {
    onCreate() {
      this.autoDispose = false;
      this.setState(new State());
    }
  }
  colyseus.schema.Encoder.BUFFER_SIZE = Math.max(colyseus.schema.Encoder.BUFFER_SIZE, count * 100);
  const sim = await colyseus.simulate(World);
  const { netcode, state } = sim.room;
  const random = seededRandom(count);
  const side = Math.sqrt(count) * spacing;
  const spot = (y) => [random() * side, y, random() * side];
  const walkers = Array.from({ length: count }, (_, i) => {
    const [x, y, z] = spot(0);
    state.walkers.set(`w${i}`, new Walker({ x, y, z }));
    return { walker: state.walkers.get(`w${i}`), heading: random() * 7 };
  });
  if (kind === "walled") {
    netcode.hits.setWalls({
      shapes: Array.from({ length: count }, () =>
        box({ at: spot(1), size: [2, 2, 0.3], rotation: [0, random(), 0, 1] }),
      ),
    });
  }
  const names = Object.keys(limbs);
  const sway = [0, 0, 0];
  if (kind === "animated") {
    netcode.hits.animate("walkers", (walker, place) => {
      sway[0] = walker.qy / 10;
      for (const name of names) place(name, sway);
    });
  }
  const frame = () => {
    for (const each of walkers) {
      const heading = (each.heading += 0.2);
      each.walker.x += 0.25 * Math.sin(heading);
      each.walker.z += 0.25 * Math.cos(heading);
      each.walker.qy = Math.sin(heading / 2);
      each.walker.qw = Math.cos(heading / 2);
    }
    sim.advance(FRAME_MS);
  };
  for (let i = 0; i < 8; i++) frame();
  const aim = () => {
    const heading = random() * 2 * Math.PI;
    return {
      origin: spot(0.2 + 1.4 * random()),
      direction: [Math.sin(heading), 0, Math.cos(heading)],
      agoMs: 100 + 200 * random(),
    };
  };
  return { sim, netcode, frame, aim };
}

const lift = ({ origin, direction }) => ({ origin: [origin[0], 1.85, origin[2]], direction });

const QUERIES = {
  "raycast, 10 m": (seen, aim) => seen.raycast(aim, { range: 10 }),
  "raycast, endless": (seen, aim) => seen.raycast(aim),
  "raycast, endless, just overhead": (seen, aim) => seen.raycast(lift(aim)),
  "raycastAll, 100 m": (seen, aim) => seen.raycastAll(aim, { range: 100 }),
  "sweepSphere, 100 m": (seen, aim) => seen.sweepSphere(aim, { range: 100, radius: 0.2 }),
  "overlapSphere, 5 m": (seen, aim) => seen.overlapSphere({ at: aim.origin, radius: 5 }),
  "overlapBox, 4 m": (seen, aim) => seen.overlapBox({ at: aim.origin, size: [4, 1, 2], rotation: [0, 1, 0, 2] }),
  "overlapCone, 3 m": (seen, aim) => seen.overlapCone(aim, { range: 3, halfAngle: 0.7 }),
  "confirmHitscan, 100 m": (seen, aim) => seen.confirmHitscan(aim, { range: 100 }),
  "confirmHitscan, just overhead": (seen, aim) => seen.confirmHitscan(lift(aim), { range: 100 }),
  "confirmShotgun, 12 pellets": (seen, aim) => seen.confirmShotgun(aim, { range: 30, pellets: 12, halfAngle: 0.08 }),
  "projectile, 100 ms of flight": (seen, aim) => {
    const rocket = seen.launch(aim, { speed: 30, gravity: [0, -9.8, 0] });
    // Flown by hand, because the room would fly it during a frame, which is not timed.
    rocket.claim(undefined, rewindOf(seen).picture.timeMs + 100);
  },
};

/** Microseconds a call, over frames of 100 calls that look 100 to 300 ms back. Indexing is counted. */
function time({ netcode, frame, aim }, query, perFrame = 100) {
  const samples = [];
  const start = realNs();
  while (samples.length < 12 || Number(realNs() - start) < SECONDS_A_CELL * 1e9) {
    frame();
    const aims = Array.from({ length: perFrame }, aim);
    const { nowMs } = netcode;
    const total = microseconds(() => {
      for (const each of aims) query(netcode.seenAt(nowMs - each.agoMs), each);
    });
    samples.push(total / perFrame);
  }
  return median(samples.slice(4));
}

async function table(title, worlds, queries) {
  const rows = {};
  for (const [column, ...shape] of worlds) {
    const world = await openWorld(...shape);
    for (const [name, query] of Object.entries(queries)) (rows[name] ??= {})[column] = time(world, query);
    await world.sim.dispose();
  }
  const lines = Object.entries(rows).map(([name, figures]) => row(name, "µs", figures as Figures));
  if (title) report(title, lines);
}

/** Times every hit query through `seenAt`, on sparse and crowded worlds. */
export default async function benchQueries() {
  // The first table only warms the compiler.
  await table("", [["", 100, 5]], QUERIES);
  await table(
    "Hit queries, by entities and the metres between them",
    [
      [16, 5],
      [100, 5],
      [1000, 50],
      [1000, 5],
      [1000, 1],
      [10_000, 5],
    ].map(([count, spacing]) => [`${count} at ${spacing}`, count, spacing]),
    QUERIES,
  );
  await table(
    "The same on 100 entities 5 m apart, by kind of hitbox, and among 100 walls",
    ["fixed", "posed", "animated", "walled"].map((kind) => [kind, 100, 5, kind]),
    QUERIES,
  );
}
