import { axis, box, button, capsule, defineNetcode, sphere, track } from "colyseus-netcode";
import { withNetcode } from "colyseus-netcode/server";
import { namedRandom } from "../../src/testing/link.js";

export const SPEED = 6;
export const JUMP_SPEED = 5;
const GIRTH = 0.4;
const CELL = 4;

/** Walls as plain figures: a middle, a heading, a length, a thickness and a height. About one to each 40 m². */
export function scatteredWalls(count, seed = 1) {
  const random = namedRandom(seed, "walls");
  const side = Math.sqrt(40 * count);
  const walls = Array.from({ length: count }, () => ({
    u: side * random(),
    v: side * random(),
    angle: Math.PI * random(),
    length: 2 + 6 * random(),
    thickness: 0.2 + 0.4 * random(),
    height: random() < 0.2 ? 1 + random() : 3 + 2 * random(),
  }));
  return { walls, side };
}

/** Rooms of 8 m by 8 m, built of pieces 2 m long, of which one in six is left out as a doorway. */
export function roomWalls(count, seed = 1) {
  const random = namedRandom(seed, "rooms");
  const rooms = Math.ceil(Math.sqrt(count / (8 * (5 / 6))));
  const walls = [];
  for (let i = 0; i < 8 * rooms * rooms && walls.length < count; i++) {
    if (random() < 1 / 6) continue;
    const [u, v, along] = [8 * ((i >> 3) % rooms), 8 * Math.floor((i >> 3) / rooms), 2 * (i % 4) + 1];
    const place = i & 4 ? { u: u + along, v, angle: 0 } : { u, v: v + along, angle: Math.PI / 2 };
    walls.push({ ...place, length: 2, thickness: 0.3, height: 4 });
  }
  return { walls, side: 8 * rooms };
}

const local = ({ u, v, angle }, x, y) => [
  (x - u) * Math.cos(angle) + (y - v) * Math.sin(angle),
  (y - v) * Math.cos(angle) - (x - u) * Math.sin(angle),
];

/** Whether no wall is between two points `[u, v, height]`. It shares no code with the package. */
export function isClear(walls, from, to) {
  return !walls.some((wall) => {
    const start = [...local(wall, from[0], from[1]), from[2] - wall.height / 2];
    const end = [...local(wall, to[0], to[1]), to[2] - wall.height / 2];
    let [enters, leaves] = [0, 1];
    for (const [k, size] of [wall.length, wall.thickness, wall.height].entries()) {
      const shares = [-size / 2, size / 2].map((side) => (side - start[k]) / (end[k] - start[k]));
      enters = Math.max(enters, Math.min(...shares));
      leaves = Math.min(leaves, Math.max(...shares));
    }
    return enters <= leaves;
  });
}

/**
 * Players who run, and in 3D jump, among walls that stop them. Bots change their way at random. In 3D, `y` is up and
 * `z` is the second level axis. The `clock` entity's x is the room's time, so a client can tell the moment that it draws.
 */
export function walledWorld(
  v,
  { walls, side },
  { dimensions = 3, streamed = true, bots = 0, sight = {}, seed = 1 } = {},
) {
  const deep = dimensions === 3;
  const across = deep ? "z" : "y";
  const cells = new Map();
  const cellOf = (u, v) => 4096 * Math.floor(u / CELL) + Math.floor(v / CELL);
  const isFree = (u, v) => {
    const key = cellOf(u, v);
    const isNear = (wall) => Math.hypot(wall.u - u, wall.v - v) < wall.length / 2 + 2 * CELL;
    if (!cells.has(key)) cells.set(key, walls.filter(isNear));
    const touches = (wall) => {
      const [along, aside] = local(wall, u, v);
      return Math.abs(along) < wall.length / 2 + GIRTH && Math.abs(aside) < wall.thickness / 2 + GIRTH;
    };
    return Math.min(u, v) > 0 && Math.max(u, v) < side && !cells.get(key).some(touches);
  };
  const step = (player, input, { dt }) => {
    const pace = (SPEED * dt) / Math.max(1, Math.hypot(input.u, input.v));
    if (isFree(player.x + input.u * pace, player[across])) player.x += input.u * pace;
    if (isFree(player.x, player[across] + input.v * pace)) player[across] += input.v * pace;
    if (!deep) return;
    player.vy = input.jump && player.y <= 0 ? JUMP_SPEED : player.y <= 0 ? 0 : player.vy - 12 * dt;
    player.y = Math.max(0, player.y + player.vy * dt);
  };
  const position = deep ? ["x", "y", "z"] : ["x", "y"];
  const stream = streamed ? { stream: { resolution: 0.002 } } : {};
  const body = deep ? capsule({ from: [0, GIRTH, 0], to: [0, 1.4, 0], radius: GIRTH }) : sphere({ radius: GIRTH });
  const game = defineNetcode({
    input: { u: axis(), v: axis(), jump: button() },
    entities: {
      players: track((state) => state.players, {
        position,
        hitboxes: { body },
        predict: { fields: [...position, "vy"], step },
        ...stream,
      }),
      clock: track((state) => state.clock, { position, teleportDistance: 1e9, stream: { resolution: 0.01 } }),
    },
  });
  const shapes = walls.map(({ u, v, angle, length, thickness, height }) =>
    deep
      ? box({
          at: [u, height / 2, v],
          size: [length, height, thickness],
          rotation: [0, -Math.sin(angle / 2), 0, Math.cos(angle / 2)],
        })
      : box({ at: [u, v], size: [length, thickness], rotation: angle }),
  );

  const random = namedRandom(seed, "players");
  /** Gives a player's input for each tick or render frame: full speed, or now and then a rest. */
  const pilot = () => {
    let input = { u: 0, v: 0, jump: false };
    return () => {
      if (random() > 1 / 40) return input;
      const [heading, pace] = [2 * Math.PI * random(), random() < 0.2 ? 0 : 1];
      return (input = { u: pace * Math.cos(heading), v: pace * Math.sin(heading), jump: random() < 0.2 });
    };
  };
  const Player = v.defineSchema({ x: "float64", y: "float64", z: "float64", vy: "float64" });
  const State = v.defineSchema(streamed ? { round: "uint8" } : { players: { map: Player, view: true } });
  const lineOfSight = sight && { speed: SPEED, verticalSpeed: JUMP_SPEED, types: ["players"], ...sight };
  const views = streamed ? {} : { StateView: v.schema.StateView, radius: Infinity };
  class World extends withNetcode(v.Room, game, { interest: { ...views, lineOfSight: lineOfSight || undefined } }) {
    onCreate() {
      const clock = { x: 0, y: 0, z: 0 };
      this.setState(
        Object.assign(new State(), { clock: new Map([["now", clock]]) }, streamed && { players: new Map() }),
      );
      this.netcode.hits.setWalls({ shapes });
      const pilots = Array.from({ length: bots }, (_, i) => [this.add(`bot ${i}`), pilot()]);
      this.netcode.onTick((tick) => {
        clock.x = this.netcode.nowMs;
        for (const [bot, next] of pilots) step(bot, next(), tick);
      });
    }
    onJoin(client, { at }) {
      this.add(client.sessionId, at);
    }
    add(id, at?) {
      let [u, w] = at ?? [-1, -1];
      while (!at && !isFree(u, w)) [u, w] = [side * random(), side * random()];
      const values = { x: u, y: 0, z: 0, vy: 0, [across]: w };
      return this.state.players.set(id, streamed ? values : new Player(values)).get(id);
    }
  }

  /** Whether an eye can see any of nine points on a body's outline. */
  const canSee = (own, other) => {
    const [du, dv] = [other.x - own.x, other[across] - own[across]];
    const scale = GIRTH / Math.hypot(du, dv);
    const eye = [own.x, own[across], deep ? own.y + 1.65 : 0.5];
    const heights = deep ? [0.4, 1.4, 1.8].map((height) => other.y + height) : [0.5];
    const near = walls.filter(
      (wall) => Math.abs((wall.u - own.x) * dv - (wall.v - own[across]) * du) * (scale / GIRTH) < wall.length / 2 + 1,
    );
    return [0, -scale, scale].some((aside) =>
      heights.some((height) => isClear(near, eye, [other.x + aside * dv, other[across] - aside * du, height])),
    );
  };

  /** Gives a function for each render frame, which adds to `tally` what a client lacks and has. */
  const watch = (room, net, id, tally, stride = 1) => {
    let had = new Set();
    let frames = 0;
    const lackedAtMs = new Map();
    return (nowMs) => {
      const { players, clock } = net.entities;
      const own = players.get(id);
      if (!own || !clock.has("now") || ++frames % stride > 0) return;
      for (const [other, body] of room.netcode.seenAt(clock.get("now").x).entities.players) {
        if (other === id) continue;
        const [isSeen, isSent] = [canSee(own, body), players.has(other)];
        tally[isSeen ? (isSent ? "seen" : "late") : isSent ? "leaked" : "hidden"]++;
        if (isSent && !had.has(other)) tally.arrivals++;
        if (!isSent && had.has(other))
          tally.shortestStayMs = Math.min(tally.shortestStayMs, nowMs - lackedAtMs.get(other));
        if (!isSent || !lackedAtMs.has(other)) lackedAtMs.set(other, isSent ? -Infinity : nowMs);
      }
      had = new Set(players.keys());
    };
  };
  return { game, World, shapes, pilot, watch };
}

/** Counts of pairs in render frames. `late` were in sight and not sent; `leaked` were sent and not in sight. */
export const newTally = () => ({ seen: 0, late: 0, leaked: 0, hidden: 0, arrivals: 0, shortestStayMs: Infinity });
