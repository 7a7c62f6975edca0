import { axis, capsule, choice, defineNetcode, dmath, ridesOn, sphere, track } from "colyseus-netcode";
import { withNetcode } from "colyseus-netcode/server";
import * as THREE from "three";

export const LIFT_SPEED = 3;
export const WALK = 4;
export const DRIVE = 12;
const POSE = { position: ["x", "y", "z"], rotation: { yaw: "yaw" } };
const PREDICTED = ["x", "y", "z", "yaw", "on"];

export function moveLift(lift, dt) {
  lift.y += lift.vy * dt;
  lift.yaw += lift.spin * dt;
}

/** Lifts that the room moves, cars that their drivers predict, and players. Cars ride on lifts, and players on both. */
export function defineRides({ isSimulated = false, shared = false, lifts = {}, players = {}, rides = true } = {}) {
  return defineNetcode({
    input: { walk: axis(), drive: axis(), board: choice(["stay", "", "lift", "car", "nothing"]) },
    entities: {
      players: track((state) => state.players, {
        ...POSE,
        parent: rides ? ridesOn(["lifts", "cars"], "on") : undefined,
        hitboxes: {
          head: sphere({ at: [0, 1.7, 0], radius: 0.01 }),
          body: capsule({ from: [0, 0.3, 0], to: [0, 1.2, 0], radius: 0.3 }),
        },
        predict: {
          fields: PREDICTED,
          step(player, { walk, board }, { dt, seen }) {
            player.x += walk * WALK * dt;
            if (board !== "stay") player.on = board;
            // All that a game can do without a parent.
            if (!rides && player.on) player.y = seen("lifts").get(player.on)?.y ?? player.y;
          },
        },
        ...players,
      }),
      cars: track((state) => state.cars, {
        ...POSE,
        owner: "driver",
        parent: shared ? undefined : ridesOn("lifts", "on"),
        hitboxes: { hull: sphere({ radius: 0.5 }) },
        predict: {
          fields: PREDICTED,
          shared,
          step(car, { drive }, { dt }) {
            car.yaw += drive * dt;
            car.x += drive * DRIVE * dmath.cos(car.yaw) * dt;
            car.z -= drive * DRIVE * dmath.sin(car.yaw) * dt;
          },
        },
      }),
      lifts: track((state) => state.lifts, {
        ...POSE,
        fields: { vy: "hold", spin: "hold" },
        simulate: isSimulated ? moveLift : undefined,
        ...lifts,
      }),
    },
  });
}

/** It has a lift that rises from the start. Every "fire" is kept in `room.shots`. */
export function ridesRoom(v, game, { spin = 0, options = {}, weapon = {}, views = false } = {}) {
  const numbers = Object.fromEntries("x y z yaw vy spin qx qy qz qw".split(" ").map((name) => [name, "float32"]));
  const Body = v.defineSchema({ ...numbers, on: "string", driver: "string" });
  const collection = () => ({ map: Body, view: views });
  const State = v.defineSchema({ players: collection(), cars: collection(), lifts: collection() });
  return class extends withNetcode(v.Room, game, options) {
    shots = [];

    onCreate() {
      this.setState(new State());
      this.add("lifts", "lift", { x: 40, vy: LIFT_SPEED, spin });
      this.netcode.onTick(({ dt }) => {
        for (const lift of this.state.lifts.values()) moveLift(lift, dt);
      });
      this.netcode.onAction("fire", (_, shot, seen) => {
        const entities = Object.entries(seen.entities).map(([type, map]) => [type, structuredClone(map)]);
        this.shots.push({ shot, verdict: seen.confirmHitscan(shot, weapon), entities: Object.fromEntries(entities) });
      });
    }

    onJoin({ sessionId }) {
      this.add("players", sessionId, { x: 42, z: 3 * this.state.players.size });
    }

    add(type, id, values) {
      return this.state[type].set(id, new Body(values)).get(id);
    }
  };
}

/** Where a drawn rider is on its drawn parent, by three.js. */
export function seatOf(rider, parent) {
  const turn = "qw" in parent ? new THREE.Quaternion(parent.qx, parent.qy, parent.qz, parent.qw) : yawTurn(parent.yaw);
  return new THREE.Vector3().copy(rider).sub(parent).applyQuaternion(turn.normalize().invert());
}

const yawTurn = (yaw) => new THREE.Quaternion().setFromAxisAngle(new THREE.Vector3(0, 1, 0), yaw);

/** From one drawn player's eyes to another's head. */
export const shotAt = (from, at) => ({
  origin: [from.x, from.y + 1.7, from.z],
  direction: [at.x - from.x, at.y - from.y, at.z - from.z],
});
