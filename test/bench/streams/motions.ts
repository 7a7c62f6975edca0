// Kinds of motion to send. Each has plain entities by id, which `tick` moves on by a 60th of a second.
import RAPIER from "@dimforge/rapier3d-deterministic-compat";
import { ArenaRoom } from "../../../example-room/arena/room.js";
import { seededRandom } from "../../../src/base/hash.js";
import { version } from "../../support/versions.js";
import { wanderers } from "../../support/wanderers.js";
import { walk } from "../arena.js";
import { hands } from "../hands.js";

export const SECONDS = 20;
const DT = 1 / 60;
const AIMING = { rotation: { yaw: "yaw" }, fields: { pitch: "angle" } };
const byId = (entities) => new Map(entities.map((entity, i) => [`entity ${i}`, entity]));

function players() {
  const bodies = Array.from({ length: 32 }, () => ({ x: 0, y: 0, z: 0, vy: 0, yaw: 0, pitch: 0 }));
  const controls = bodies.map((_, i) => hands(i + 1));
  return { shape: AIMING, entities: byId(bodies), tick: () => bodies.map((body, i) => walk(body, controls[i](), DT)) };
}

function monsters() {
  const { mobs, move } = wanderers(200, 60, 7, 0);
  return { shape: { rotation: { yaw: "yaw" } }, entities: mobs, tick: () => move({ dt: DT }) };
}

/** Each is thrown up with a spin, tumbles until it has all but stopped, and is thrown again by this chance in a tick. */
async function cubes(chance: number) {
  await RAPIER.init();
  const random = seededRandom(3);
  const spread = (size: number) => size * (random() - 0.5);
  const world = new RAPIER.World({ x: 0, y: -10, z: 0 });
  world.createCollider(RAPIER.ColliderDesc.cuboid(50, 1, 50).setTranslation(0, -1, 0));
  const bodies = Array.from({ length: 100 }, () => {
    const body = world.createRigidBody(RAPIER.RigidBodyDesc.dynamic().setTranslation(spread(30), 3, spread(30)));
    world.createCollider(RAPIER.ColliderDesc.cuboid(0.5, 0.5, 0.5).setRestitution(0.3), body);
    return body;
  });
  const poses = bodies.map(() => ({}));
  function tick() {
    world.step();
    bodies.forEach((body, i) => {
      if (Math.hypot(...Object.values(body.linvel())) < 0.05 && random() < chance) {
        body.setLinvel({ x: spread(6), y: 4 + 4 * random(), z: spread(6) }, true);
        body.setAngvel({ x: spread(8), y: spread(8), z: spread(8) }, true);
      }
      const { x: qx, y: qy, z: qz, w: qw } = body.rotation();
      Object.assign(poses[i], body.translation(), { qx, qy, qz, qw });
    });
  }
  return { shape: { rotation: { quaternion: ["qx", "qy", "qz", "qw"] } }, entities: byId(poses), tick };
}

let recording: Promise<object[][]> | undefined;

/** The example's three bots, fighting for three minutes. */
async function recordBots() {
  const sim = await version("0.16").simulate(ArenaRoom);
  const tracks = [[], [], []];
  sim.room.netcode.onTick(() => {
    for (const [i, track] of tracks.entries()) {
      // On a lift, the state has a bot relative to it. The dead stay where they fell.
      const { x, y, z, yaw, pitch } = sim.room.netcode.inWorld(sim.room.state.players.get(`bot ${i}`)) ?? track.at(-1);
      track.push({ x, y, z, yaw, pitch });
    }
  });
  sim.room.autoDispose = false;
  await sim.advanceAsync(9 * SECONDS * 1000);
  await sim.dispose();
  return tracks;
}

/** Eight stretches of each bot's play, at once. */
async function bots() {
  const tracks = await (recording ??= recordBots());
  const poses = Array.from({ length: 8 * tracks.length }, () => ({}));
  let ticks = 0;
  function tick() {
    ticks++;
    for (const [i, pose] of poses.entries()) Object.assign(pose, tracks[i >> 3][(i % 8) * SECONDS * 60 + ticks]);
  }
  return { shape: AIMING, entities: byId(poses), tick };
}

export const motions = {
  "Players who strafe, jump and aim": { make: players, target: 3.7 },
  "The arena's recorded bots": { make: bots, target: 3.7 },
  "Wandering monsters": { make: monsters, target: 1.6 },
  "Tumbling Rapier cubes": { make: () => cubes(1 / 120), target: 2.8 },
  "The same, thrown again at once": { make: () => cubes(1), target: undefined },
};
