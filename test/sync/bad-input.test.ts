import { axis, choice, defineNetcode, range, track } from "colyseus-netcode";
import { ConnectError, connectNetcode } from "colyseus-netcode/client";
import { withNetcode } from "colyseus-netcode/server";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { defineRange, rangeRoom, silenceWarnings, simulate, simulateRange, walk } from "../support/range.js";
import { version } from "../support/versions.js";

const v = version("0.16");

describe("a mistake in the definition names its cause", () => {
  const things = (spec) => () =>
    defineNetcode({ entities: { things: track((state) => state.things, { position: ["x", "y"], ...spec }) } });

  test.each([
    [things({ position: ["x"] }), /track\("things"\): position needs two or three fields/],
    [things({ fields: { hp: "lerp" } }), /"hp" must be "linear", "angle", "degrees", "hold" or/],
    [things({ fields: { x: "hold" } }), /"x" is listed twice/],
    [things({ rotation: { quaternion: ["a"] } }), /four quaternion fields/],
    [things({ predict: { fields: ["x"], step() {} } }), /predict needs an input/],
    [things({ extrapolateMs: 1001 }), /extrapolateMs must be from 0 to 1000/],
    [() => defineNetcode({ tickRate: 0, entities: {} }), /tickRate must be from 1 to 240/],
    [() => defineNetcode({ input: { move: axis }, entities: {} }), /input "move": use axis\(\)/],
    [() => range(1, 1), /two limits, lower first/],
    [() => choice([]), /1 to 256 values/],
    [
      () => withNetcode(v.Room, defineRange(), { maxRewindMs: 500, historyMs: 100 }),
      /historyMs must be from maxRewindMs \(500\)/,
    ],
    [() => withNetcode(v.Room, defineRange(), { tiers: { clamped: 150, off: 100 } }), /tiers must rise/],
    [() => withNetcode(defineRange(), v.Room), /must come from defineNetcode/],
    [() => connectNetcode(Promise.resolve(), defineRange()), /pass the room that `await client.join/],
  ])("%#: $1", (make, message) => expect(make).toThrow(message));

  test("a wrong field name stops the room's creation, and lists the right ones", async () => {
    const Room = rangeRoom(v, defineRange({ players: { rotation: { yaw: "yaww" } } }));
    await expect(v.simulate(Room)).rejects.toThrow(
      /track\("players"\): \w+ has no field "yaww". Its fields are x, y, z, vx, vy, yaw, hp\./,
    );
  });

  test("a predicted field that exists nowhere is reported by name", async () => {
    const game = defineRange({ players: { predict: { fields: ["x", "vyy"], step() {} } } });
    const { sim, room, join } = await simulateRange({ game });
    room.onUncaughtException = vi.fn();
    await join();
    sim.advance(200);
    expect(room.onUncaughtException.mock.calls[0][0].message).toMatch(/has no field "vyy" to predict/);
  });
});

test("an owner-only field that the stamp cannot carry is reported by name, and patches go on", async () => {
  const game = defineRange({ players: { predict: { fields: ["x", "coins"], step() {} } } });
  const { sim, room, join } = await simulateRange({ game });
  room.onUncaughtException = vi.fn();
  const player = await join();
  room.state.players.get(player.id).coins = 1n;
  sim.advance(500);
  expect(room.onUncaughtException.mock.lastCall[0].message).toMatch(/"coins" must be a number, string or boolean/);
  expect(player.net.entities.players.size).toBe(1);
});

test("players that are not keyed by session id, with no owner, are warned of once", async () => {
  const warnings = silenceWarnings();
  const { sim, room, join } = await simulateRange();
  const { id } = await join();
  room.state.players.set("user 7", room.state.players.get(id).clone());
  room.state.players.delete(id);
  sim.advance(30_000);
  expect(warnings).toEqual([expect.stringContaining('track("players"): inputs move nothing')]);
});

describe("a mistake in connecting names its cause", () => {
  test.each([
    [{ tickRate: 30 }, /differs from the server's in tickRate \(30 here, 60 on the server\)/],
    [{ targets: { fields: {} } }, /differs from the server's in entities.targets/],
    [{ input: { forward: axis() } }, /differs from the server's in input/],
  ])("a definition that differs by %o", async (spec, message) => {
    const { sim, join } = await simulate(v, rangeRoom(v, defineRange()), defineRange(spec));
    await join();
    expect(() => sim.advance(100)).toThrow(message);
  });

  test("a room without the mixin, which does not kick the client", async () => {
    class Plain extends v.Room {}
    const { sim, room, join } = await simulate(v, Plain, defineRange());
    const { net } = await join();
    const onError = vi.fn();
    net.on("error", onError);
    await sim.advanceAsync(5000);
    expect(onError.mock.calls).toEqual([
      [new ConnectError("no-answer", "The room does not answer. Its class must extend withNetcode(Room, ...).")],
    ]);
    expect(room.clients).toHaveLength(1);
  });
});

test("a disposed client is sent nothing more, and the room can be connected again", async () => {
  const game = defineRange();
  const { sim, room, join } = await simulateRange({ game });
  const player = await join({ link: "broadband" });
  expect(() => connectNetcode(player.connection.room, game)).toThrow(/already connected/);
  sim.advance(1000);
  player.net.dispose();
  expect(player.net.entities.players.size).toBe(0);
  expect(() => player.net.send("fire")).toThrow(/disposed/);
  sim.advance(500);
  const sendBytes = vi.spyOn(room.clients[0], "sendBytes");
  sim.advance(500);
  expect(sendBytes).not.toHaveBeenCalled();

  connectNetcode(player.connection.room, game).dispose();
  player.net = connectNetcode(player.connection.room, game);
  player.input = { forward: 1 };
  sim.advance(1000);
  expect(room.state.players.get(player.id).z).toBeGreaterThan(4);
  expect(player.net.stats.corrections).toBe(0);
});

test("a listener or a step that throws is reported by the next update, and play goes on", async () => {
  let throws = false;
  const step = (player, input, context) => {
    walk(player, input, context);
    if (throws && player.constructor === Object) throw new Error("from step");
  };
  const { sim, room, join } = await simulateRange({ game: defineRange({ step }) });
  const player = await join({ link: "mobile" });
  player.input = { forward: 1 };
  player.net.on("correction", () => null.boom);
  sim.advance(1000);
  room.state.players.get(player.id).x += 1;
  expect(() => sim.advance(500)).toThrow(TypeError);

  const errors = new Set();
  player.net.on("error", ({ message }) => errors.add(message));
  throws = true;
  sim.advance(1000);
  expect([...errors]).toEqual(["from step"]);
  expect([player.net.stats.corrections, player.net.predicted("players").x]).toEqual([1, 1]);
});

test("a time in seconds, and a step that gives NaN, are each warned of once", async () => {
  // Schema logs each NaN that it is given.
  const log = vi.spyOn(console, "log").mockImplementation(() => {});
  onTestFinished(() => log.mockRestore());
  const warnings = silenceWarnings();
  const { sim, join } = await simulateRange({ game: defineRange({ step: (player) => (player.z += player.speed) }) });
  const [player, slow] = [await join(), await join()];
  slow.paused = true;
  sim.everyFrame((nowMs) => slow.net.update(nowMs / 1000, null));
  sim.advance(10_000);
  const count = (text) => warnings.filter((warning) => warning.includes(text)).length;
  // The room and both clients run the step.
  expect([count("players.z became NaN"), count("milliseconds, not seconds"), warnings.length]).toEqual([3, 1, 4]);
  expect(player.net.entities.players.get(player.id).z).toBe(0);
});

test("input values that make no sense are counted, and the state stays finite", async () => {
  const warnings = silenceWarnings();
  const { sim, room, join } = await simulateRange();
  const player = await join();
  player.input = { forward: Number.NaN, strafe: Infinity, yaw: "left", jump: 0 };
  sim.advance(1000);
  expect(room.state.players.get(player.id).toJSON()).toMatchObject({ x: 0, y: 0, z: 0, yaw: 0 });
  expect(player.net.stats.invalidInputs).toBeGreaterThan(150);
  expect(warnings).toEqual([expect.stringContaining('input "forward" cannot be NaN')]);
});

describe("malformed messages", () => {
  const action = (text) => [2, 0, text.length, ...Buffer.from(text)];

  test.each([
    ["a cut-short input", [4, 0]],
    ["an axis out of range", [4, 0, 255]],
    ["an input with an unknown field", [128, 2, 0]],
    ["an endless number", Array(20).fill(255)],
    ["an action that is not JSON", action("{")],
    ["an action with no name", action("[1]")],
    ["an action with Infinity", action('["fire",1e999]')],
    ["an action with an endless number", [2, 0, 0x99, 3, ...Buffer.from(`["fire",${"9".repeat(400)}]`)]],
    ["an action longer than its packet", [2, 0, 100]],
  ])("%s is dropped and counted, and its sender plays on", async (_, bytes) => {
    const { sim, room, join } = await simulateRange();
    const player = await join();
    player.input = { forward: 1 };
    sim.advance(500);
    player.connection.room.sendBytes("__n", Uint8Array.from(bytes));
    sim.advance(500);
    expect(room.netcode.clientStats(player.id).refusals).toEqual({ malformed: 1 });
    expect([room.shots.length, player.net.stats.corrections]).toEqual([0, 0]);
  });
});
