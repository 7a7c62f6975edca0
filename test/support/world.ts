import { angle, axis, defineNetcode, sphere, track } from "colyseus-netcode";
import { withNetcode } from "colyseus-netcode/server";
import { expect } from "vitest";
import { clientOf, hostOf } from "./internals.js";
import { copyEntities, simulate } from "./range.js";
import { version } from "./versions.js";

export const RESOLUTION = 0.002;

/** A world with no Schema fields at all: predicted players, and monsters that the room moves. */
export function defineWorld({ mobs = {}, players = {}, stream = {}, select = (state) => state.mobs, ...rest } = {}) {
  const shape = {
    position: ["x", "y", "z"],
    rotation: { yaw: "yaw" },
    hitboxes: { body: sphere({ radius: 0.5 }) },
    stream: { resolution: RESOLUTION, ...stream },
  };
  const step = (player, input, { dt }) => {
    player.yaw = input.yaw;
    player.x += input.strafe * 6 * dt;
    player.z += input.forward * 6 * dt;
  };
  return defineNetcode({
    input: { forward: axis(), strafe: axis(), yaw: angle() },
    entities: {
      players: track((state) => state.players, { ...shape, predict: { fields: ["x", "z", "yaw"], step }, ...players }),
      mobs: track(select, { ...shape, fields: { hp: "hold" }, ...mobs }),
    },
    ...rest,
  });
}

/** Starts a world in virtual time. Every "fire" is kept in `room.shots`, with the picture that it was judged on. */
export async function simulateWorld({
  v = version("0.16"),
  game = defineWorld(),
  world = { mobs: new Map(), move: (_tick) => {} },
  options = {},
  setup = (_room) => {},
  seed = 1,
} = {}) {
  const State = v.defineSchema({ round: "uint8" });
  class World extends withNetcode(v.Room, game, options) {
    shots = [];

    onCreate() {
      this.setState(Object.assign(new State(), { players: new Map(), mobs: world.mobs }));
      this.netcode.onTick((tick) => world.move(tick));
      this.netcode.onAction("fire", (client, shot, seen) => {
        const verdict = seen.confirmHitscan(shot, { range: 500, types: ["mobs"], filter: ({ id }) => id === shot.at });
        this.shots.push({ shot, verdict, entities: copyEntities(seen.entities, client.sessionId) });
      });
      setup(this);
    }

    onJoin(client, { x = 0 } = {}) {
      this.state.players.set(client.sessionId, { x, y: 0, z: 0, yaw: 0 });
    }

    async onLeave(client, how) {
      if (how === true || how === 4000 || !(await this.allowReconnection(client, 60).then(Boolean, () => false))) {
        this.state.players.delete(client.sessionId);
      }
    }
  }
  return { ...(await simulate(v, World, game, seed)), world };
}

/** Calls `visit` with each monster in each frame that a client decodes, beside the server's values for that frame. */
export function watchDecoded({ room, world }, { net }, visit) {
  const truths = new Map();
  hostOf(room).events.on("frame", ({ timeMs }) => truths.set(timeMs, structuredClone(world.mobs)));
  clientOf(net).hooks.on("stamp", (_, { timeMs }) => {
    const truth = truths.get(timeMs);
    truths.delete(timeMs);
    for (const { id, entity } of truth ? clientOf(net).stream.receiver.history.tables[1].current : []) {
      visit(entity, truth.get(id), id);
    }
  });
}

/** Shoots at the very edge of a monster as drawn, and notes in `fired` what was on screen. */
function grazeMob({ net, id, fired }, at) {
  const own = net.entities.players.get(id);
  const mob = net.entities.mobs.get(at);
  if (!own || !mob) return;
  const [x, z] = [mob.x - own.x, mob.z - own.z];
  const aside = 0.49 / Math.hypot(x, z);
  net.send("fire", { origin: [own.x, own.y, own.z], direction: [x + z * aside, mob.y - own.y, z - x * aside], at });
  fired.push(copyEntities(net.entities, id));
}

/** Grazes one monster after another, every so many render frames. */
export function grazeEach(player, frames) {
  let frame = 0;
  player.onFrame = () => {
    if (++frame % frames > 0) return;
    const ids = [...player.net.entities.mobs.keys()];
    grazeMob(player, ids[frame % ids.length]);
  };
}

export function expectExactShots(room, player, least) {
  expect(room.shots.length).toBeGreaterThanOrEqual(least);
  for (const [i, { verdict, entities }] of room.shots.entries()) {
    expect(verdict).toMatchObject({ hit: true, exact: true });
    expect(entities).toEqual(player.fired[i]);
  }
}
