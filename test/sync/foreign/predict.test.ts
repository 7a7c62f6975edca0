import { angle, choice, integer, range } from "colyseus-netcode";
import { inputSchema } from "colyseus-netcode/server";
import { expect, test } from "vitest";
import { defineMixed, mixedRoom, simulateMixed } from "../../support/mixed.js";
import { ping, SPEED, silenceWarnings } from "../../support/range.js";
import { version } from "../../support/versions.js";

const v = version("0.18");

function wander(sim, player) {
  let frame = 0;
  sim.everyFrame((nowMs) => {
    Object.assign(player.controls, { move: Math.sin(nowMs / 300), jump: ++frame % 90 < 5 });
    if (frame % 10 === 0) player.controls.fire = true;
  });
}

const errorsOf = ({ shots }, { fired }) => shots.map(({ x }, index) => Math.abs(x - fired[index]));

test.each(["clean", "broadband", "mobile", "lopsided"])(
  "on %s, a Predict client has no corrections, and its shots are judged at its render time",
  async (link) => {
    const { sim, room, joinPredict } = await simulateMixed();
    const player = await joinPredict({ link });
    sim.advance(2000);
    wander(sim, player);
    sim.advance(8000);
    expect(player.reconciled).toBeGreaterThan(150);
    expect(player.corrections).toBe(0);
    expect(room.shots.length).toBeGreaterThan(40);
    expect(errorsOf(room, player).toSorted((a, b) => a - b)[room.shots.length >> 1]).toBeLessThan(0.01);
    expect(new Set(room.shots.map(({ verdict }) => verdict.adjusted))).toEqual(new Set(["estimated"]));
    expect(room.netcode.clientStats(player.id)).toMatchObject({ kind: "predict", refusals: {} });
  },
);

test("stalls in either direction cost an honest render time nothing", async () => {
  const { sim, room, joinPredict } = await simulateMixed();
  const player = await joinPredict({ link: "broadband" });
  wander(sim, player);
  for (const direction of ["up", "down", "up", "down"]) {
    sim.advance(2000);
    player.connection.stall(200, direction);
  }
  sim.advance(2000);
  expect(room.netcode.clientStats(player.id).refusals).toEqual({});
  expect(player.corrections).toBe(0);
});

test.each([
  ["a lossy link", { link: "lossy" }],
  ["a poor link", { link: "poor" }],
  ["a patchy link", { link: "patchy" }],
  ["12 render frames a second", { link: "mobile", fps: 12 }],
  ["20 ticks a second", { link: "broadband" }, { tickRate: 20 }],
  ["5 patches a second", { link: "broadband" }, {}, ({ room }) => (room.patchRate = 200)],
  ["a stall of the server", { link: "broadband" }, {}, ({ sim }) => sim.stallServer(300)],
  ["a faster route", { link: ping(300) }, {}, (_, { connection }) => connection.setLink(ping(20))],
  ["a slower route", { link: ping(20) }, {}, (_, { connection }) => connection.setLink(ping(300))],
  ["a standing backlog", { link: ping(20) }, {}, (_, { input }) => Array.from({ length: 12 }, () => input.send())],
])("an honest render time is not doubted with %s", async (_, client, game = {}, change = () => {}) => {
  silenceWarnings();
  const match = await simulateMixed({ game: defineMixed(game) });
  const player = await match.joinPredict(client);
  wander(match.sim, player);
  match.sim.advance(4000);
  change(match, player);
  match.sim.advance(15_000);
  expect(match.room.shots.length).toBeGreaterThan(80);
  expect(match.room.shots.filter(({ verdict }) => verdict.adjusted === "latency")).toEqual([]);
});

test.each([30, 62.5])("a client is told of %d ticks a second, with no warning", async (tickRate) => {
  const warnings = silenceWarnings();
  const { joinPredict } = await simulateMixed({ game: defineMixed({ tickRate }) });
  const { input } = await joinPredict({ link: ping(20) });
  expect([input.tickRate, warnings]).toEqual([tickRate, []]);
});

test("a client that answers no pings has the ping that its render times show", async () => {
  const { sim, room, joinPredict } = await simulateMixed();
  const player = await joinPredict({ link: ping(20), delay: 400 });
  room.clients[0].ref.ping = () => {};
  sim.advance(5000);
  expect(room.netcode.clientStats(player.id)).toMatchObject({ pingMs: expect.closeTo(420, -2), tier: "clamped" });
});

test("a flood of inputs gains no speed, and all of it is acknowledged", async () => {
  silenceWarnings();
  const { sim, joinPredict, bodyOf } = await simulateMixed();
  const player = await joinPredict();
  player.stopLoop();
  player.input.data.move = 50;
  const stop = sim.everyFrame(
    () => {
      player.input.send();
      player.room.send("move", { move: 1 });
    },
    { fps: 600 },
  );
  sim.advance(1000);
  const { x } = bodyOf(player);
  sim.advance(3000);
  expect(bodyOf(player).x - x).toBeCloseTo(3 * SPEED, 6);
  stop();
  sim.advance(500);
  expect(player.input.pendingCount).toBe(0);
});

test("a render time that the client's latency does not explain is moved up, even for one shot", async () => {
  const { sim, room, joinPredict } = await simulateMixed();
  const player = await joinPredict({ link: ping(20) });
  sim.advance(3000);
  const { clock } = player.room;
  const { serverNow } = clock;
  clock.serverNow = () => serverNow.call(clock) - 330;
  player.input.data.fire = true;
  player.input.send();
  clock.serverNow = serverNow;
  sim.advance(200);
  const [{ verdict }] = room.shots;
  expect(verdict.adjusted).toBe("latency");
  expect(verdict.askedMs).toBeGreaterThan(430);
  expect(verdict.grantedMs).toBeLessThan(230);
  expect(room.netcode.clientStats(player.id).refusals).toEqual({ "stale-view": 1 });
});

test("a longer delay is honoured where the room declares it", async () => {
  const game = defineMixed();
  const options = { otherClients: { input: inputSchema(game, v.schema), delayMs: 250 } };
  const { sim, room, joinPredict } = await simulateMixed({ game, options });
  const player = await joinPredict({ link: ping(20), delay: 250 });
  sim.advance(2000);
  wander(sim, player);
  sim.advance(2000);
  expect(Math.max(...errorsOf(room, player))).toBeLessThan(0.01);
});

test("seenBy has the render time of the input being stepped, or of the one before a message", async () => {
  const seen = [];
  const setup = ({ netcode }) =>
    netcode.onInput((client, { fire }) => fire && seen.push(netcode.seenBy(client).entities.targets.get("target").x));
  const { sim, room, joinPredict } = await simulateMixed({ setup });
  const player = await joinPredict({ link: ping(100), delay: 60 });
  sim.advance(3000);
  player.controls.fire = true;
  sim.advance(500);
  expect(seen).toEqual([room.shots[0].x]);
  player.input.send();
  player.room.send("fire", {});
  const drawnX = player.drawnX();
  sim.advance(200);
  expect(room.shots[1].x).toBeCloseTo(drawnX, 1);
});

test("a Predict client that stops sending in the air falls", async () => {
  const { sim, joinPredict, bodyOf } = await simulateMixed();
  const player = await joinPredict();
  player.controls.jump = true;
  sim.advance(400);
  player.stopLoop();
  expect(bodyOf(player).y).toBeGreaterThan(0.5);
  sim.advance(1500);
  expect(bodyOf(player).y).toBe(0);
});

test("acknowledgements start afresh after a reconnection", async () => {
  const { sim, joinPredict, bodyOf } = await simulateMixed();
  const player = await joinPredict({ link: "broadband" });
  player.room.reconnection.minUptime = 0;
  sim.advance(1000);
  player.connection.drop();
  await sim.advanceAsync(100);
  await player.connection.reconnect();
  await sim.advanceAsync(1000);
  const { corrections } = player;
  player.controls.move = 1;
  sim.advance(2000);
  expect(bodyOf(player).x).toBeGreaterThan(1.8 * SPEED);
  expect(player.input.pendingCount).toBeGreaterThan(0);
  expect(player.input.pendingCount).toBeLessThan(12);
  expect(player.corrections).toBe(corrections);
});

test("with shared prediction, a Predict client on a steady link has no corrections", async () => {
  const { sim, joinPredict } = await simulateMixed({ game: defineMixed({ predict: { shared: true } }) });
  const player = await joinPredict({ link: ping(80) });
  sim.advance(1000);
  wander(sim, player);
  sim.advance(4000);
  expect(player.reconciled).toBeGreaterThan(80);
  expect(player.corrections).toBe(0);
});

test("each kind of field arrives as it was set, within the definition's limits", async () => {
  const input = { yaw: angle(), pitch: range(-1, 2), slot: integer(1, 9), gun: choice(["fist", "bow"]) };
  const { sim, room, joinPredict } = await simulateMixed({ game: defineMixed({ input }) });
  const player = await joinPredict();
  const applied = (controls) => {
    player.controls = controls;
    sim.advance(100);
    return room.applied.at(-1);
  };
  expect(applied({})).toMatchObject({ move: 0, yaw: 0, slot: 1, gun: "fist" });
  const fair = { move: 0.3, yaw: -3.1, pitch: 1.234567, slot: 4 };
  expect(applied({ ...fair, gun: 1 })).toMatchObject({ ...fair, gun: "bow" });
  const held = applied({ move: 1.001, yaw: 7, pitch: -5, slot: 99, gun: 2 });
  expect(held).toMatchObject({ move: 1, pitch: -1, slot: 9, gun: "fist" });
  expect(held.yaw).toBeCloseTo(7 - 2 * Math.PI, 3);
  expect(applied({ move: Infinity }).move).toBe(0);
  expect(room.netcode.clientStats(player.id).refusals["invalid-input"]).toBeGreaterThan(0);
});

test("a game's own input class works, and what it lacks is neutral", async () => {
  const warnings = silenceWarnings();
  const Input = v.defineSchema({ move: "int8", emote: "string" });
  const { sim, room, joinPlain } = await simulateMixed({ options: { otherClients: { input: Input } } });
  const input = (await joinPlain()).room.input({ type: Input });
  input.data.move = -1;
  sim.everyFrame(() => input.send());
  sim.advance(500);
  expect(room.applied.at(-1)).toEqual({ by: expect.any(String), move: -1, jump: false, fire: false });
  expect(warnings).toEqual([expect.stringContaining("lacks jump, fire")]);
});

test("mistakes are named", async () => {
  const game = defineMixed();
  const withInput = (input) => ({ options: { otherClients: { input } } });
  expect(() => inputSchema(game, v.schema.schema)).toThrow("{ schema, t }");
  expect(() => mixedRoom(v, game, withInput({}))).toThrow("must be a Schema class");
  expect(() => mixedRoom(v, game, withInput(v.defineSchema({ dx: "int8" })))).toThrow("(move, jump, fire)");
  const setup = (room) => room.defineInput(inputSchema(game, v.schema));
  await expect(simulateMixed({ setup })).rejects.toThrow("Remove the room's own call");
  await expect(simulateMixed({ setup, options: { otherClients: true } })).rejects.toThrow("otherClients: { input }");
  silenceWarnings();
  const old = version("0.17");
  await expect(simulateMixed({ v: old, ...withInput(old.defineSchema({ move: "int8" })) })).rejects.toThrow(
    "needs Colyseus 0.18",
  );
});
