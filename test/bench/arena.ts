// One game on each netcode, for the load and wire benchmarks: players who run, jump, aim and shoot, among drones.
import { angle, axis, button, defineNetcode, range, track } from "colyseus-netcode";
import { connectNetcode } from "colyseus-netcode/client";
import { withNetcode } from "colyseus-netcode/server";
import { seededRandom } from "../../src/base/hash.js";
import { HandRay, hitboxes } from "./body.js";
import { Predict, Room, schemaOf } from "./colyseus.js";

const TICK_MS = 1000 / 60;
const RANGE = 100;
const MUZZLE_HEIGHT = 1.2;
const HALF_WIDTH = 20;
/** One drone in this many moves. */
export const MOVING_DRONES = 50;
const POSE = ["x", "y", "z", "yaw"];
const PREDICTED = [...POSE, "vy", "pitch"];

const Body = schemaOf({ ...Object.fromEntries(PREDICTED.map((name) => [name, "float32"])), hp: "uint8" });
const State = schemaOf({ players: { map: Body }, drones: { map: Body } });
const Input = schemaOf({
  forward: "int8",
  strafe: "int8",
  yaw: "int16",
  pitch: "int16",
  jump: "boolean",
  fire: "boolean",
});
const RADIANS_A_STEP = Math.PI / 32768;

export interface Controls {
  forward: number;
  strafe: number;
  yaw: number;
  pitch: number;
  jump: boolean;
}

export interface Pilot {
  /** Runs a render frame. */
  frame(nowMs: number, controls: Controls): void;
  fire(shot: { origin: number[]; direction: number[] }): void;
}

const clamp = (value: number) => Math.max(-HALF_WIDTH, Math.min(HALF_WIDTH, value));

/** `radians` is the unit of the input's angles. */
export function walk(player, input, dt: number, radians = 1): void {
  player.yaw = input.yaw * radians;
  player.pitch = input.pitch * radians;
  player.x = clamp(player.x + input.strafe * 6 * dt);
  player.z = clamp(player.z + input.forward * 6 * dt);
  const vy = (input.jump && player.y <= 0 ? 5 : player.vy) - 10 * dt;
  const y = Math.max(0, player.y + vy * dt);
  player.y = y;
  player.vy = y > 0 ? vy : 0;
}

export const muzzleOf = ({ x, y, z }) => [x, y + MUZZLE_HEIGHT, z];
export const directionOf = ({ yaw, pitch }) => [
  Math.sin(yaw) * Math.cos(pitch),
  Math.sin(pitch),
  Math.cos(yaw) * Math.cos(pitch),
];

/** What is the same on every side. A room calls `tickWorld` once a tick and `landed` once a shot. */
const arenaOn = (Base) =>
  class extends Base {
    tally = { shots: 0, hits: 0, mismatches: 0, tickTimes: undefined as number[] | undefined };
    random = seededRandom(1);
    bodies = [];
    moving = [];

    onCreate({ drones = 0 }) {
      this.state = new State();
      const width = 5 * Math.sqrt(drones);
      for (let i = 0; i < drones; i++) {
        const drone = new Body({ x: (this.random() - 0.5) * width, z: (this.random() - 0.5) * width });
        this.state.drones.set(`d${i}`, drone);
        this.bodies.push(drone);
        if (i % MOVING_DRONES === 0) this.moving.push(drone);
      }
      this.start();
    }

    onJoin(client) {
      const player = new Body({ x: clamp(40 * this.random() - 20), z: clamp(40 * this.random() - 20) });
      this.state.players.set(client.sessionId, player);
      this.bodies.push(player);
    }

    tickWorld(dt: number) {
      this.tally.tickTimes?.push(performance.now());
      for (const drone of this.moving) {
        drone.yaw = (drone.yaw + dt) % (2 * Math.PI);
        drone.x += 3 * Math.sin(drone.yaw) * dt;
        drone.z += 3 * Math.cos(drone.yaw) * dt;
      }
    }

    landed(victim) {
      this.tally.shots++;
      if (!victim) return;
      this.tally.hits++;
      victim.hp = (victim.hp + 90) % 100;
    }
  };

const ray = new HandRay();

const testBody = (body, x, y, z, yaw) => ray.test(body, x, y, z, 0, Math.sin(yaw / 2), 0, Math.cos(yaw / 2));

function shootRewound(bodies, shooter, seen) {
  ray.aim(muzzleOf(shooter), directionOf(shooter), RANGE);
  for (const body of bodies) {
    const x = seen.value(body, "x");
    const y = seen.value(body, "y");
    const z = seen.value(body, "z");
    if (ray.isNear(x, y, z) && body !== shooter) testBody(body, x, y, z, seen.value(body, "yaw"));
  }
  return ray.entity;
}

function shootLive(bodies, shooter) {
  ray.aim(muzzleOf(shooter), directionOf(shooter), RANGE);
  for (const body of bodies) {
    const { x, y, z } = body;
    if (ray.isNear(x, y, z) && body !== shooter) testBody(body, x, y, z, body.yaw);
  }
  return ray.entity;
}

/** Returns a function that gives the number of ticks due at a time. */
function pacer() {
  let doneMs: number | undefined;
  return (nowMs: number) => {
    doneMs = Math.max(doneMs ?? nowMs, nowMs - 5 * TICK_MS);
    const due = Math.floor((nowMs - doneMs) / TICK_MS);
    doneMs += due * TICK_MS;
    return due;
  };
}

const shape = { position: ["x", "y", "z"], rotation: { yaw: "yaw" }, hitboxes };
const game = defineNetcode({
  input: { forward: axis(), strafe: axis(), yaw: angle(), pitch: range(-1.5, 1.5), jump: button() },
  entities: {
    players: track((state) => state.players, {
      ...shape,
      predict: { fields: PREDICTED, step: (player, input, { dt }) => walk(player, input, dt) },
    }),
    drones: track((state) => state.drones, shape),
  },
});
const RIFLE = { range: RANGE };

const ours = {
  Room: class extends arenaOn(withNetcode(Room, game)) {
    start() {
      this.netcode.onTick(({ dt }) => this.tickWorld(dt));
      this.netcode.onAction("fire", (_, shot, seen) => {
        const verdict = seen.confirmHitscan(shot, RIFLE);
        if (verdict.adjusted === "mismatch") this.tally.mismatches++;
        this.landed(verdict.hit && verdict.entity);
      });
    }
  },
  connect(room, options = {}) {
    const net = connectNetcode(room, game, options);
    return { net, frame: (nowMs, controls) => net.update(nowMs, controls), fire: (shot) => net.send("fire", shot) };
  },
};

const peer = {
  Room: class extends arenaOn(Room) {
    inputs = this.defineInput(Input, { sanitize: { forward: [-1, 1], strafe: [-1, 1] } });
    start() {
      const rewind = this.allowRewindState();
      rewind.attachAll(this.state.players, { fields: POSE }).attachAll(this.state.drones, { fields: POSE });
      this.setFixedTimestep(({ dt }) => {
        this.state.players.forEach((player, id) => {
          for (const input of this.inputs.get(id)) {
            walk(player, input, dt, RADIANS_A_STEP);
            if (input.fire) this.landed(shootRewound(this.bodies, player, rewind.lastSeenBy(id)));
          }
        });
        this.tickWorld(dt);
      }, 60);
    }
  },
  connect(room): Pilot {
    const input = room.input({ type: Input, mode: "reliable", renderDelay: 100 });
    const own = room.state.players?.get(room.sessionId);
    let due = pacer();
    if (own) {
      const predict = Predict.get(room, { mode: "lerp" });
      const step = ({ dt }, player, command) => walk(player, command, dt, RADIANS_A_STEP);
      predict.attachAll("players", { mode: "lerp", fields: POSE });
      predict.reconciler(own, { input, fields: PREDICTED, step });
      due = (nowMs) => predict.tick(nowMs);
    }
    let shots = 0;
    return {
      frame(nowMs, { forward, strafe, yaw, pitch, jump }) {
        for (let n = due(nowMs); n > 0; n--) {
          const angles = { yaw: Math.trunc(yaw / RADIANS_A_STEP), pitch: Math.trunc(pitch / RADIANS_A_STEP) };
          Object.assign(input.data, { forward, strafe, jump, fire: shots > 0 }, angles);
          if (shots > 0) shots--;
          input.send();
        }
      },
      fire: () => shots++,
    };
  },
};

/** Inputs as ordinary messages, and shots against the present. */
const plain = {
  Room: class extends arenaOn(Room) {
    start() {
      this.onMessage("input", ({ sessionId }, input) => {
        const player = this.state.players.get(sessionId);
        walk(player, input, TICK_MS / 1000);
        if (input.fire) this.landed(shootLive(this.bodies, player));
      });
      this.setFixedTimestep(({ dt }) => this.tickWorld(dt), 60);
    }
  },
  connect(room): Pilot {
    const due = pacer();
    let shots = 0;
    return {
      frame(nowMs, controls) {
        for (let n = due(nowMs); n > 0; n--) {
          room.send("input", { ...controls, fire: shots > 0 });
          if (shots > 0) shots--;
        }
      },
      fire: () => shots++,
    };
  },
};

export const arenas = { ours, peer, plain };
