import { axis, box, defineNetcode, projectileAt, track } from "colyseus-netcode";
import { connectNetcode, drawnQueries } from "colyseus-netcode/client";
import { withNetcode } from "colyseus-netcode/server";
import { describe, expect, onTestFinished, test } from "vitest";
import { clientOf } from "../support/internals.js";
import { version } from "../support/versions.js";
import { from10, humanoid, openRange } from "./range.js";

const walls = { shapes: [box({ at: [1.5, 1, 5], size: [0.5, 2, 0.2] })] };
const ARROW = { speed: 8, gravity: [0, -0.5, 0] };
const SHOTGUN = { pellets: 8, halfAngle: 0.05 };

/** A client with no prediction stands 10 from a target that sways, and each action's result is kept. */
async function connect(link = "mobile", on?) {
  const types = { players: { rotation: { yaw: "yaw" }, hitboxes: humanoid } };
  const range = await openRange(types, { on, options: { maxRewindMs: 500 } });
  const { sim, netcode, game, add } = range;
  const target = add("target");
  netcode.hits.setWalls(walls);
  netcode.onTick(({ tick }) => Object.assign(target, { x: 2 * Math.sin(tick / 30), yaw: (tick / 20) % (2 * Math.PI) }));
  const results = [];
  netcode.onAction("fire", (_, shot, seen) => results.push(seen.confirmHitscan(shot)));
  netcode.onAction("spray", (_, shot, seen) => results.push(seen.confirmShotgun(shot, SHOTGUN)));
  netcode.onAction("loose", (_, shot, seen) => seen.launch(shot, ARROW));
  netcode.onAction("lob", (_, shot, seen) => seen.launch(shot, { speed: 900 }));
  netcode.onAction("struck", (_, claim, seen) => results.push(seen.confirmProjectile(claim, "loose")));
  const join = async () => {
    const { room } = await sim.join({ link });
    add(room.sessionId, { z: 10 });
    const net = connectNetcode(room, game);
    sim.everyFrame((nowMs) => net.update(nowMs));
    return net;
  };
  const net = await join();
  const drawn = drawnQueries(net, walls);
  expect(drawn.raycast(from10(0, 1))).toBeUndefined();
  sim.advance(2000);
  const refusals = () => netcode.clientStats(net.room.sessionId).refusals;
  return { ...range, net, drawn, results, refusals, join };
}

test.each([
  ["clean", "0.15"],
  ["broadband", "0.16"],
  ["mobile", "0.17"],
  ["lossy", "0.16"],
  ["lopsided", "0.18"],
])("with no prediction, every hit marker is the server's verdict: %s, on %s", async (link, on) => {
  const { sim, net, drawn, results, refusals } = await connect(link, on);
  const markers = [];
  for (let i = 0; i < 200; i++) {
    sim.advance(37);
    const shot = from10(net.entities.players.get("target").x + 0.4 * Math.sin(i), 1 + 0.8 * Math.cos(7 * i));
    markers.push(drawn.raycast(shot));
    net.send("fire", shot);
  }
  sim.advance(1000);
  const summary = (hit) => (hit?.hitbox ? [hit.id, hit.hitbox, hit.point, hit.normal, hit.distance] : undefined);
  expect(results.every(({ exact }) => exact)).toBe(true);
  expect(results.map(summary)).toEqual(markers.map(summary));
  expect(new Set(results.map(({ hitbox, reason }) => hitbox ?? reason))).toEqual(
    new Set(["head", "body", "missed", "blocked"]),
  );
  expect(refusals()).toEqual({});
});

test("both sides derive one spread, and nothing that the client sends changes it", async () => {
  const patterns = [];
  for (const cheats of [false, true]) {
    const { sim, net, drawn, results } = await connect();
    const foreseen = [1, 2, 3].map((i) => {
      for (let k = 0; cheats && k < i; k++) net.send("loose", from10(0, 1));
      sim.advance(cheats ? 71 : 50);
      return drawn.spread([0, 0, -1], net.send("spray", { ...from10(0, 1), seed: cheats ? i : 0 }), SHOTGUN);
    });
    sim.advance(500);
    expect(results.map(({ pellets }) => pellets.map(({ ray }) => ray.direction))).toEqual(foreseen);
    expect(foreseen[0]).not.toEqual(foreseen[1]);
    patterns.push(foreseen);
    await sim.dispose();
  }
  expect(patterns[1]).toEqual(patterns[0]);
});

test("malformed shots and far muzzles are refused and counted", async () => {
  const { sim, net, results, refusals } = await connect();
  const broken = [
    null,
    "bang",
    [],
    { origin: [0, 1, 10] },
    { origin: [Number.NaN, 1, 10], direction: [0, 0, 1] },
    { origin: [0, 1, 10], direction: [0, 0, 0] },
    { origin: ["0", 1, 10], direction: [0, 0, 1] },
  ];
  for (const shot of [...broken, from10(10, 1)]) net.send("fire", shot);
  sim.advance(500);
  expect(results.map(({ reason }) => reason)).toEqual([...broken.map(() => "bad-shot"), "bad-origin"]);
  expect(results.every(({ grantedMs }) => grantedMs > 100)).toBe(true);
  expect(refusals()).toEqual({ "bad-shot": broken.length, "bad-origin": 1 });
});

test.each(["clean", "broadband", "mobile", "lossy", "lopsided"])(
  "a predicted sprinter's own muzzle is never refused: %s",
  async (link) => {
    const step = (player, input, { dt }) => {
      player.x += 40 * input.run * dt;
    };
    const types = { players: { hitboxes: humanoid, predict: { fields: ["x"], step } } };
    const { sim, netcode, game, add } = await openRange(types, { definition: { input: { run: axis() } } });
    const reasons = [];
    netcode.onAction("fire", (_, shot, seen) => reasons.push(seen.confirmHitscan(shot, { muzzle: 2 }).reason));
    const { room } = await sim.join({ link });
    add(room.sessionId, { z: 10 });
    const net = connectNetcode(room, game);
    sim.everyFrame((nowMs) => net.update(nowMs, { run: Math.sin(nowMs / 300) > 0 ? 1 : -1 }), { fps: 144 });
    sim.advance(1000);
    for (let i = 0; i < 200; i++) {
      sim.advance(41);
      net.send("fire", from10(net.entities.players.get(room.sessionId).x, 1.65));
    }
    sim.advance(1000);
    expect(reasons).toEqual(Array(200).fill("missed"));
  },
);

test("a player who has been dead for longer than history is no spectator", async () => {
  const { sim, state, net, results, refusals } = await connect();
  state.players.delete(net.room.sessionId);
  sim.advance(3000);
  net.send("fire", from10(0, 1));
  sim.advance(500);
  expect(results).toMatchObject([{ reason: "shooter-gone" }]);
  expect(refusals()).toEqual({});
});

describe("a client that has never had an entity", () => {
  async function watch(spec = {}) {
    const range = await openRange({ players: { hitboxes: humanoid, ...spec } });
    const { sim, netcode, game, add } = range;
    add("target");
    let verdict = { hit: false, reason: "unsent" };
    netcode.onAction("fire", (_, { shot, options }, seen) => (verdict = seen.confirmHitscan(shot, options)));
    const join = async () => {
      const { room } = await sim.join({ link: "clean" });
      const net = connectNetcode(room, game);
      sim.everyFrame((nowMs) => net.update(nowMs));
      const fire = (shot = from10(0, 1), options = {}) => {
        sim.advance(300);
        net.send("fire", { shot, options });
        sim.advance(100);
        return verdict.hit ? "hit" : verdict.reason;
      };
      return { id: room.sessionId, room, fire };
    };
    return { ...range, spectator: await join(), player: await join() };
  }

  test("shoots from anywhere only until some client has had one", async () => {
    const { sim, state, netcode, add, spectator, player } = await watch();
    expect(spectator.fire()).toBe("hit");
    add(player.id, { x: 50 });
    sim.advance(100);
    state.players.delete(player.id);
    player.room.leave();
    await sim.advanceAsync(3000);
    expect(spectator.fire()).toBe("bad-origin");
    expect(netcode.clientStats(spectator.id).refusals).toEqual({ "bad-origin": 1 });
  });

  test("is trusted with muzzle: false and by seenAt, as a bot is, but not at its own render time", async () => {
    const { netcode, add, look, spectator, player } = await watch();
    add(player.id, { x: 50 });
    expect(spectator.fire(from10(0, 1), { muzzle: false })).toBe("hit");
    expect(look(spectator.id).confirmHitscan(from10(0, 1)).hit).toBe(true);
    expect(look("bot").confirmHitscan(from10(0, 1)).hit).toBe(true);
    expect(netcode.seenAtRenderTime(0, spectator.id).confirmHitscan(from10(0, 1)).reason).toBe("bad-origin");
  });

  test("shoots from what an owner field hands it, with no prediction, and never hits that", async () => {
    const { sim, add, spectator, player } = await watch({ owner: "owner" });
    const turret = add("turret", { z: 9 });
    add(spectator.id, { x: 1, z: 10 });
    sim.advance(200);
    turret.owner = player.id;
    expect(spectator.fire()).toBe("bad-origin");
    expect(player.fire({ origin: [0, 1, 30], direction: [0, 0, -1] })).toBe("bad-origin");
    expect(player.fire()).toBe("hit");
    expect(player.fire({ origin: [0, 1, 8], direction: [0, 0, 1] })).toBe("missed");
  });
});

describe("a claimed projectile", () => {
  /** Looses an arrow that needs more than a second, and flies it on the client until it strikes or passes. */
  function loose({ sim, net, drawn }, x) {
    const shot = from10(x, 1.3);
    const action = net.send("loose", shot);
    const startMs = clientOf(net).picture.timeMs;
    for (let from = shot.origin; from[2] > -1; ) {
      sim.advance(1000 / 60);
      const to = projectileAt(shot, ARROW, clientOf(net).picture.timeMs - startMs);
      const direction = to.map((n, i) => n - from[i]);
      const hit = drawn.raycast({ origin: from, direction }, { range: Math.hypot(...direction) });
      if (hit) return { projectile: action.number, target: hit.id };
      from = to;
    }
    return { projectile: action.number };
  }

  function strike(range) {
    for (;;) {
      const claim = loose(range, -1.9);
      if (claim.target) return claim;
    }
  }

  test("is confirmed once, and only for its shooter", async () => {
    const range = await connect();
    const { sim, net, results, refusals, state } = range;
    const other = await range.join();
    state.players.get(other.room.sessionId).x = 50;
    const claim = strike(range);
    other.send("struck", claim);
    sim.advance(200);
    net.send("struck", claim);
    net.send("struck", claim);
    sim.advance(500);
    expect(results).toMatchObject([
      { reason: "bad-claim" },
      { hit: true, id: "target", hitbox: "body" },
      { reason: "bad-claim" },
    ]);
    expect(refusals()).toEqual({ "bad-claim": 1 });
  });

  test("is refused for a path that missed, never flew, has not arrived, was another weapon's, or was saved for later", async () => {
    const range = await connect();
    const { sim, net, results, add } = range;
    add("still", { x: -4 });
    sim.advance(500);
    net.send("struck", { ...loose(range, -5), target: "still" });
    net.send("struck", { projectile: 999, target: "still", ...from10(-4, 1) });
    net.send("struck", { projectile: net.send("loose", from10(-4, 1.3)).number, target: "still" });
    net.send("struck", { projectile: net.send("lob", from10(-4, 1.3)).number, target: "still" });
    const saved = loose(range, -4);
    sim.advance(1500);
    net.send("struck", saved);
    sim.advance(500);
    expect(saved.target).toBe("still");
    expect(results).toMatchObject([
      { reason: "missed", missedBy: expect.closeTo(0.7) },
      { reason: "bad-claim" },
      { reason: "missed" },
      { reason: "bad-claim" },
      { reason: "bad-claim" },
    ]);
  });
});

test("an entity that is hidden from the shooter is neither hit nor named", async () => {
  const colyseus = version("0.16");
  const Player = colyseus.defineSchema({ x: "number", y: "number", z: "number" });
  const State = colyseus.defineSchema({ players: { map: Player, view: true } });
  const game = defineNetcode({
    entities: { players: track((state) => state.players, { position: ["x", "y", "z"], hitboxes: humanoid }) },
  });
  const results = [];
  class Fog extends withNetcode(colyseus.Room, game) {
    state = new State();
    onCreate() {
      this.state.players.set("lurker", new Player());
      this.state.players.set("shown", new Player({ x: 100 }));
      this.netcode.onAction("fire", (_, shot, seen) => {
        results.push(seen.confirmHitscan(shot), seen.confirmMelee(shot, { range: 20, halfAngle: 1 }));
      });
    }
    onJoin(client) {
      client.view = new colyseus.schema.StateView();
      client.view.add(this.state.players.get("shown"));
    }
  }
  const sim = await colyseus.simulate(Fog);
  onTestFinished(() => sim.dispose());
  const net = connectNetcode((await sim.join()).room, game);
  sim.everyFrame((nowMs) => net.update(nowMs));
  sim.advance(1000);
  for (const target of ["lurker", "nobody", undefined]) net.send("fire", { ...from10(0, 1), target });
  net.send("fire", from10(0.5, 1));
  net.send("fire", from10(100, 1));
  sim.advance(200);
  expect(results[0]).toEqual(results[2]);
  expect(results.filter(({ hit }) => hit)).toHaveLength(2);
  expect(JSON.stringify(results)).not.toContain("lurker");
});
