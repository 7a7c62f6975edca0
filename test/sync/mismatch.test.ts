import { defineNetcode, track } from "colyseus-netcode";
import { withNetcode } from "colyseus-netcode/server";
import { describe, expect, test, vi } from "vitest";
import { Search } from "../../src/sync/proof/search.js";
import { forge } from "../support/forge.js";
import { clientOf } from "../support/internals.js";
import { Looks } from "../support/looks.js";
import { defineRange, fireEvery, silenceWarnings, simulate, simulateRange, withTarget } from "../support/range.js";
import { version, versions } from "../support/versions.js";
import { silenceSchema, startWorld } from "./edits.js";

const HARMS = {
  different: (state) => (state.red.get("victim").x = 99),
  missing: (state) => state.red.$items.delete("victim"),
  extra: (state) => state.red.$items.set("ghost", state.red.get("victim")),
};

describe.each(versions)("on $name", (v) => {
  const cases = Object.keys(HARMS).flatMap((kind) => ["no", "own"].map((hiding) => [kind, hiding]));

  test.each(cases)("an entity that is %s on a client is named and repaired, with %s hiding", async (kind, hiding) => {
    silenceSchema();
    const world = await startWorld(v, hiding);
    const { sim, room, looks } = world;
    const [player, bystander] = [await world.enter(), await world.enter()];
    for (const key of ["victim", ...Array(12).keys()]) {
      room.state.red.set(`${key}`, world.unit());
      for (const each of [player, bystander]) world.show(each, room.state.red.get(`${key}`));
    }
    const stop = room.netcode.onTick(() => (room.state.red.get("victim").y += 0.25));
    sim.advance(500);
    player.connection.room.onStateChange(HARMS[kind]);
    sim.advance(700);
    const repaired = looks.all.length;
    sim.advance(1200);
    stop();
    sim.advance(400);

    const adjusted = looks.all.filter((look) => look.adjusted);
    expect(new Set(adjusted.map((look) => `${look.adjusted} ${look.by}`))).toEqual(new Set([`mismatch ${player.id}`]));
    expect(looks.all.slice(repaired).filter((look) => look.adjusted)).toEqual([]);
    for (const { rewound, drawn } of looks.exact) expect(rewound).toEqual(drawn);
    world.expectDrawnAsDue(player);
    const id = kind === "extra" ? "ghost" : "victim";
    expect(world.mismatches).toEqual([{ type: "red", id, kind, cause: expect.stringContaining("room.state") }]);
  });

  test("a selector that throws between rounds gives no entities, is reported once, and recovers", async () => {
    const Unit = v.defineSchema({ x: "number", y: "number" });
    const Level = v.defineSchema({ players: { map: Unit } });
    const State = v.defineSchema({ level: Level });
    const game = defineNetcode({ entities: { players: track((s) => s.level.players, { position: ["x", "y"] }) } });
    class Rounds extends withNetcode(v.Room, game) {
      onCreate() {
        this.setState(new State());
      }
      onUncaughtException() {}
    }
    const { sim, room, join } = await simulate(v, Rounds, game);
    const looks = new Looks(room);
    const { net } = looks.follow(await join({ link: "broadband" }));
    const errors = [];
    net.on("error", (error) => errors.push(error));
    for (let round = 0; round < 3; round++) {
      room.state.level ??= new Level();
      room.state.level.players.set(`round ${round}`, new Unit({ x: round }));
      sim.advance(500);
      expect([...net.entities.players.keys()]).toEqual([`round ${round}`]);
      room.state.level = undefined;
      sim.advance(200);
      expect([net.entities.players.size, net.status, errors.length]).toEqual([0, "connected", round + 1]);
    }
    looks.expectRewoundAsDrawn();
  });
});

test("a client that never shoots is repaired too, and the log names one entity", async () => {
  const warnings = silenceWarnings();
  const world = await startWorld(version("0.16"), "no");
  const { sim, room } = world;
  const player = Object.assign(await world.enter(), { onFrame() {} });
  room.stopListening();
  for (let i = 0; i < 300; i++) room.state.red.set(`unit ${i}`, world.unit(i));
  sim.advance(500);
  for (const unit of player.connection.room.state.red.values()) if (unit.x % 3 === 0) unit.y = 7;
  sim.advance(2000);
  world.expectDrawnAsDue(player);
  expect(warnings).toEqual([expect.stringMatching(/had other values for red "unit \d+".*changes room\.state/)]);
});

test("a player whom their own state lacks is drawn from repairs, and predicted again once it has them", async () => {
  const warnings = silenceWarnings();
  const { sim, room, join } = await simulateRange({ game: defineRange() });
  const player = await join();
  const { net, id, connection } = player;
  const live = room.state.players.get(id);
  Object.assign(live, { y: 0, z: 0, vy: 0, yaw: 0 });
  sim.advance(500);
  const { $items } = connection.room.state.players;
  const decoded = $items.get(id);
  $items.delete(id);
  player.input = { strafe: 1, jump: true };
  sim.advance(2500);
  expect(warnings.filter((text) => text.includes("NaN"))).toEqual([]);
  expect(net.predicted("players")).toBeUndefined();
  expect(Math.abs(net.entities.players.get(id).x - live.x)).toBeLessThan(1);

  $items.set(id, decoded);
  sim.advance(1000);
  expect(net.predicted("players").x).toBeGreaterThanOrEqual(live.x);
  expect(net.stats.corrections).toBe(0);
});

test("a repair keeps scaled and held fields bit for bit", async () => {
  silenceWarnings();
  const { sim, room, join } = await simulateRange({ game: defineRange({ targets: { scale: 0.013 } }) });
  const looks = new Looks(room);
  const player = looks.follow(await join());
  for (let i = 0; i < 20; i++) room.addTarget(`${i}`, { x: i * 1.37, y: i * 1e7 + 0.123, z: i, vx: -i / 3 });
  sim.advance(300);
  player.connection.room.state.targets.$items.clear();
  sim.advance(1500);
  expect(player.net.entities.targets.size).toBe(20);
  const { adjusted, rewound, drawn } = looks.all.at(-3);
  expect([adjusted, rewound]).toEqual([undefined, drawn]);
});

describe("a client that lies about what it holds", () => {
  test("is tested against the same picture, and only loses `exact`", async () => {
    silenceWarnings();
    const game = defineRange();
    const { sim, room, join } = await simulateRange({ game, setup: withTarget });
    const player = await join({ link: "broadband" });
    forge(player, game, (record) => [{ ...record, digest: 1 }]);
    fireEvery(player, 5);
    sim.advance(3000);
    expect(room.shots.length).toBeGreaterThan(25);
    for (const { verdict, shot, entities } of room.shots) {
      expect(verdict).toMatchObject({ hit: true, exact: false, adjusted: "mismatch" });
      expect(entities).toEqual(player.fired[shot.index]);
    }
  });

  test.each([
    ["to lack everything", () => []],
    [
      "to have a hidden entity, and many others",
      (round) => ["secret", ...Array(100).keys()].map((id) => [1, id === "secret" ? id : `${round}\n${id}`, 0]),
    ],
  ])("and claims %s gains few bytes, one line of the log and nothing hidden", async (_, entitiesIn) => {
    const warnings = silenceWarnings();
    const world = await startWorld(version("0.16"), "own");
    const { sim, room } = world;
    const [liar, honest] = [await world.enter(), await world.enter()];
    room.stopListening();
    let round = 0;
    const lies = () => [
      { kind: "mismatch" },
      { kind: "listing", listing: [[...Array(75).keys()], entitiesIn(round++)] },
    ];
    forge(liar, world.game, (record) => (record.kind === "listing" ? [] : [record, ...lies()]));
    const repairs = [];
    clientOf(liar.net).hooks.on("stamp", ({ extras }) => repairs.push(...(extras?.repairs ?? [])));
    room.state.blue.set("secret", world.unit(12345));
    for (let i = 0; i < 300; i++) {
      room.state.blue.set(`unit ${i}`, world.unit());
      for (const player of [liar, honest]) world.show(player, room.state.blue.get(`unit ${i}`));
    }
    room.netcode.onTick(({ tick }) => {
      if (tick % 3 === 0) for (const unit of room.state.blue.values()) unit.y += 0.5;
    });
    for (const player of [liar, honest])
      player.onFrame = () => player.net.stats.renderFrames % 6 || player.net.send("noop");
    room.netcode.onAction("noop", () => {});
    sim.advance(10_000);

    const gained = liar.connection.bytes.down - honest.connection.bytes.down;
    expect(gained).toBeGreaterThan(10 * 8000);
    expect(gained).toBeLessThan(32_000 + 10 * 8000 + 5000);
    expect(repairs.map(([, id]) => id)).not.toContain("secret");
    expect(warnings).toHaveLength(1);
    expect(warnings[0]).not.toContain("\n");
  });
});

describe("clients that always differ", () => {
  /** The server's work in 12 s. The clients list nothing in `groups`. */
  async function workFor({ targets, clients = 1, groups = 0 }) {
    silenceWarnings();
    const game = defineRange();
    const { sim, room, join } = await simulateRange({ game });
    room.patchRate = 200;
    const players = [];
    for (let i = 0; i < clients; i++) players.push(await join({ fps: 10 }));
    const lies = [{ kind: "listing", listing: [[...Array(groups).keys()], []] }, { kind: "mismatch" }];
    let mostBegun = 0;
    for (const player of players) {
      forge(player, game, (record) =>
        record.kind === "listing" ? lies : record.kind === "pong" ? [record, lies[1]] : [record],
      );
      clientOf(player.net).hooks.on(
        "stamp",
        ({ extras }) => (mostBegun = Math.max(mostBegun, extras?.repairs?.length ?? 0)),
      );
    }
    for (let i = 0; i < targets; i++) {
      room.addTarget(`${i}`, { x: i });
      if (i % 150 === 149) room.broadcastPatch();
    }
    const deal = vi.spyOn(Search.prototype, "deal").mockClear();
    sim.advance(12_000);
    return { hashed: deal.mock.calls.length * targets, mostBegun };
  }

  test.each([4000, 12_000])("each cost the same hashing among %i entities", async (targets) => {
    const { hashed } = await workFor({ targets });
    expect(hashed).toBeGreaterThan(40_000 + 10 * 4000);
    expect(hashed).toBeLessThanOrEqual(40_000 + 12 * 4000 + targets);
  });

  test("share the search of a frame", async () => {
    const { hashed } = await workFor({ targets: 100, clients: 6 });
    expect(hashed).toBeGreaterThan(0);
    expect(hashed).toBeLessThanOrEqual(100 * (12_000 / 200));
  });

  test("are each repaired a few entities at a time", async () => {
    expect((await workFor({ targets: 2000, groups: 500 })).mostBegun).toBe(32);
  });
});
