import { angle, axis, box, button, defineNetcode, sphere, track } from "colyseus-netcode";
import { connectNetcode } from "colyseus-netcode/client";
import { withNetcode } from "colyseus-netcode/server";
import { onTestFinished, vi } from "vitest";
import { version } from "./versions.js";

export const LINKS = ["clean", "broadband", "mobile", "lossy", "lopsided"];
export const SPEED = 6;

export function walk(player, input, { dt }) {
  player.yaw = input.yaw;
  player.x += input.strafe * SPEED * dt;
  player.z += input.forward * SPEED * dt;
  if (input.jump && player.y <= 0) player.vy = 5;
  player.vy -= 10 * dt;
  player.y += player.vy * dt;
  if (player.y <= 0) player.y = player.vy = 0;
}

/** A shooting range: predicted players, and targets that the room moves. `players` and `targets` add to their tracks. */
export function defineRange({ players = {}, targets = {}, step = walk, ...rest } = {}) {
  const shape = {
    position: ["x", "y", "z"],
    rotation: { yaw: "yaw" },
    hitboxes: {
      head: sphere({ at: [0, 1.65, 0], radius: 0.15 }),
      body: box({ at: [0, 0.75, 0], size: [0.6, 1.5, 0.4] }),
    },
  };
  return defineNetcode({
    input: { forward: axis(), strafe: axis(), yaw: angle(), jump: button() },
    entities: {
      players: track((state) => state.players, {
        ...shape,
        predict: { fields: ["x", "y", "z", "vy", "yaw"], step },
        ...players,
      }),
      targets: track((state) => state.targets, { ...shape, fields: { hp: "hold", vx: "hold" }, ...targets }),
    },
    ...rest,
  });
}

/** The room for a range. `setup(room)` runs in `onCreate`. Every "fire" is kept in `room.shots`. */
export function rangeRoom(v, game, { options = {}, setup = (_room) => {} } = {}) {
  const Body = v.defineSchema({
    x: "number",
    y: "number",
    z: "number",
    vx: "number",
    vy: "number",
    yaw: "number",
    hp: "uint8",
  });
  const State = v.defineSchema({ players: { map: Body }, targets: { map: Body } });
  return class extends withNetcode(v.Room, game, options) {
    shots = [];

    onCreate() {
      this.setState(new State());
      this.netcode.onAction("fire", (client, shot, seen) => {
        const verdict = seen.confirmHitscan(shot, { range: 100 });
        this.shots.push({
          by: client.sessionId,
          shot,
          verdict,
          entities: copyEntities(seen.entities, client.sessionId),
        });
      });
      setup(this);
    }

    onJoin(client) {
      this.state.players.set(client.sessionId, new Body({ x: 3 * this.state.players.size }));
    }

    async onLeave(client, how) {
      const consented = how === true || how === 4000;
      if (consented || !(await this.allowReconnection(client, 60).then(Boolean, () => false))) {
        this.state.players.delete(client.sessionId);
      }
    }

    addTarget(id, values = {}) {
      return this.state.targets.set(id, new Body({ z: -10, hp: 100, ...values })).get(id);
    }
  };
}

/** Every entity but the viewer's own, as plain data. */
export function copyEntities(entities, viewer) {
  const copy = (map) =>
    Object.fromEntries([...map].filter(([id]) => id !== viewer).map(([id, e]) => [id, structuredClone(e)]));
  return Object.fromEntries(Object.entries(entities).map(([type, map]) => [type, copy(map)]));
}

/** Strafes a target at full speed, turning about every 200 to 600 ms. */
export function strafe(room, target) {
  let direction = 1;
  let turns = 0;
  let leftMs = 0;
  room.netcode.onTick(({ dt }) => {
    if ((leftMs -= dt * 1000) <= 0) {
      leftMs = 200 + ((++turns * 173) % 400);
      direction = -direction;
    }
    target.x += direction * SPEED * dt;
    target.yaw += dt;
  });
}

/** Shoots from the player's eyes at the head of "target" as drawn, and notes in `fired` what was on screen. */
export function fireAtTarget(player, extra = {}) {
  const { net, id, fired } = player;
  const own = net.entities.players.get(id);
  const target = net.entities.targets.get("target");
  if (!own || !target) return;
  const origin = [own.x, own.y + 1.65, own.z];
  const direction = [target.x - own.x, target.y - own.y, target.z - own.z];
  net.send("fire", { origin, direction, index: fired.length, ...extra });
  fired.push(copyEntities(net.entities, id));
}

/** Starts a room in virtual time, until the test ends. `join` gives a client with a render loop. */
export async function simulate(v, Room, game, seed = 1) {
  const sim = await v.simulate(Room, { seed });
  onTestFinished(() => sim.dispose());
  async function join({ link = "clean", fps = 60, driftPpm = 0, options = {}, joinOptions = {} } = {}) {
    const connection = await sim.join({ link, options: joinOptions });
    const player = {
      connection,
      id: connection.room.sessionId,
      net: connectNetcode(connection.room, game, options),
      input: {},
      fired: [],
      paused: false,
      stopLoop: () => {},
      /** Runs after each update. */
      onFrame: (_nowMs) => {},
      /** Where the room is new, as on 0.15 and 0.16, so is the netcode. */
      async reconnect() {
        const before = connection.room;
        await connection.reconnect();
        if (connection.room !== before) player.net = connectNetcode(connection.room, game, options);
      },
    };
    player.stopLoop = sim.everyFrame(
      (nowMs) => {
        if (player.paused) return;
        player.net.update(nowMs, player.input);
        player.onFrame(nowMs);
      },
      { fps, driftPpm },
    );
    return player;
  }
  return { sim, room: sim.room, join };
}

export function simulateRange({ v = version("0.16"), game = defineRange(), seed = 1, ...roomOptions } = {}) {
  return simulate(v, rangeRoom(v, game, roomOptions), game, seed);
}

/** Until the test ends. Returns the list of what was not printed. */
export function silenceWarnings() {
  const warnings = [];
  const warn = vi.spyOn(console, "warn").mockImplementation((text) => warnings.push(text));
  onTestFinished(() => warn.mockRestore());
  return warnings;
}

/** A link with this round trip. `figures` add to both directions. */
export const ping = (pingMs, figures = {}) => ({
  up: { delayMs: pingMs / 2, ...figures },
  down: { delayMs: pingMs / 2, ...figures },
});

export function fireEvery(player, frames) {
  let frame = 0;
  player.onFrame = () => ++frame % frames === 0 && fireAtTarget(player);
}

export const withTarget = (room) => strafe(room, room.addTarget("target"));

export const NO_INPUTS = { input: undefined, players: { predict: undefined } };
