// One large world on each netcode: players among monsters that all wander, each sent what is within a radius.
import { angle, axis, button, defineNetcode, range, track } from "colyseus-netcode";
import { connectNetcode } from "colyseus-netcode/client";
import { withNetcode } from "colyseus-netcode/server";
import { seededRandom } from "../../../src/base/hash.js";
import { schema } from "../../compat/v18/index.js";
import { wanderers } from "../../support/wanderers.js";
import { hitboxes } from "../body.js";
import { Room, schemaOf } from "../colyseus.js";

export const RADIUS = 100;
/** 5,000 monsters fill a square of 1,000 m. */
const sideFor = (count: number) => 1000 * Math.sqrt(count / 5000);

/** Players start anywhere but at the edge, so each sees a full circle. */
function placer(count: number) {
  const random = seededRandom(1);
  const coordinate = () => (random() - 0.5) * (sideFor(count) - 2 * RADIUS);
  return () => ({ x: coordinate(), y: 0, z: coordinate(), yaw: 0 });
}

export function streamedCrowd(tolerance: number) {
  const shape = {
    position: ["x", "y", "z"],
    rotation: { yaw: "yaw" },
    hitboxes,
    stream: { resolution: 0.002, tolerance },
  };
  function step(player, input, { dt }) {
    player.yaw = input.yaw;
    player.x += input.strafe * 6 * dt;
    player.z += input.forward * 6 * dt;
  }
  const game = defineNetcode({
    input: { forward: axis(), strafe: axis(), yaw: angle(), pitch: range(-1.5, 1.5), jump: button() },
    entities: {
      players: track((state) => state.players, { ...shape, predict: { fields: ["x", "z", "yaw"], step } }),
      mobs: track((state) => state.mobs, shape),
    },
  });
  const State = schemaOf({ round: "uint8" });
  class Crowd extends withNetcode(Room, game, { interest: { radius: RADIUS } }) {
    tally = { shots: 0, hits: 0, mismatches: 0, tickTimes: undefined as number[] | undefined };

    onCreate({ drones }) {
      const { mobs, move } = wanderers(drones, sideFor(drones), 3, 0);
      this.place = placer(drones);
      this.state = Object.assign(new State(), { players: new Map(), mobs });
      this.netcode.onTick((tick) => {
        this.tally.tickTimes?.push(performance.now());
        move(tick);
      });
      this.netcode.onAction("fire", (_, shot, seen) => {
        const verdict = seen.confirmHitscan(shot, { range: RADIUS });
        this.tally.shots++;
        if (verdict.hit) this.tally.hits++;
        if (verdict.adjusted === "mismatch") this.tally.mismatches++;
      });
    }

    onJoin(client) {
      this.state.players.set(client.sessionId, this.place());
    }
  }
  return {
    Room: Crowd,
    isStreamed: true,
    connect(room) {
      const net = connectNetcode(room, game);
      return { net, frame: (nowMs, controls) => net.update(nowMs, controls), fire: (shot) => net.send("fire", shot) };
    },
  };
}

/** The peer at its cheapest: 16-bit fields, which are 8 to 24 times coarser, a grid for views, no rewind, and still players. */
export function schemaCrowd(count: number) {
  const { t, StateView } = schema;
  const coordinate = () => t.quantized({ min: -0.55 * sideFor(count), max: 0.55 * sideFor(count) });
  const Mob = schema.schema({ x: coordinate(), y: coordinate(), z: coordinate(), yaw: t.angle() });
  const State = schemaOf({ mobs: { map: Mob, view: true } });
  const cellOf = (x: number, z: number) => Math.floor(x / RADIUS) * 4096 + Math.floor(z / RADIUS);
  class Crowd extends Room {
    onCreate({ drones }) {
      const { mobs, move } = wanderers(drones, sideFor(drones), 3, 0);
      this.place = placer(drones);
      this.mobs = [...mobs.values()];
      this.state = new State();
      for (const [id, mob] of mobs) this.state.mobs.set(id, (mob.mirror = new Mob()));
      this.setFixedTimestep(move, 60);
    }

    onJoin(client) {
      client.view = new StateView();
      client.userData = { ...this.place(), seen: new Set() };
    }

    onBeforePatch() {
      const cells = new Map();
      for (const mob of this.mobs) {
        const { mirror, x, y, z, yaw } = mob;
        Object.assign(mirror, { x, y, z, yaw });
        (cells.get(cellOf(x, z)) ?? cells.set(cellOf(x, z), []).get(cellOf(x, z))).push(mob);
      }
      for (const { view, userData } of this.clients) {
        const { x, z, seen } = userData;
        const isWithin = (mob, radius: number) => (mob.x - x) ** 2 + (mob.z - z) ** 2 <= radius * radius;
        for (const mob of seen) if (!isWithin(mob, 1.1 * RADIUS) && seen.delete(mob)) view.remove(mob.mirror);
        for (let i = 0; i < 9; i++) {
          for (const mob of cells.get(cellOf(x + ((i % 3) - 1) * RADIUS, z + (Math.floor(i / 3) - 1) * RADIUS)) ?? []) {
            if (isWithin(mob, RADIUS) && !seen.has(mob) && seen.add(mob)) view.add(mob.mirror);
          }
        }
      }
    }
  }
  return { Room: Crowd, connect: undefined };
}
