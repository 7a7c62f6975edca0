import { defineNetcode, typed } from "colyseus-netcode";
import { build } from "esbuild";
import { expect, test } from "vitest";
import * as z from "zod";
import { defineRange, simulateRange, walk } from "../support/range.js";

const actions = { fire: typed(), equip: z.object({ slot: z.number().default(3) }) };

test("a declared action reaches its handler parsed, and one that does not fit is refused", async () => {
  const got = [];
  const { sim, room, join } = await simulateRange({
    game: defineRange({ actions }),
    setup: ({ netcode }) => netcode.onAction("equip", (_, payload) => got.push(payload)),
  });
  const { net } = await join();
  sim.advance(300);
  const sent = [{ slot: 1, extra: true }, {}, { slot: "1" }, undefined].map((payload) => net.send("equip", payload));
  net.send("fire", "anything");
  sim.advance(300);
  expect(got).toEqual([{ slot: 1 }, { slot: 3 }]);
  expect(sent.map(({ status }) => status)).toEqual(["done", "done", "invalid-action", "invalid-action"]);
  expect(room.shots.map(({ shot }) => shot)).toEqual(["anything"]);
});

test("a schema that only the room knows checks an action that is declared by type", async () => {
  const { sim, join } = await simulateRange({
    game: defineRange({ actions: { fire: typed(), equip: typed() } }),
    setup: ({ netcode }) => netcode.onAction("equip", () => {}, { schema: z.number() }),
  });
  const { net } = await join();
  const sent = [net.send("equip", 1), net.send("equip", "1")];
  sim.advance(500);
  expect(sent.map(({ status }) => status)).toEqual(["done", "invalid-action"]);
});

test("a name that is not declared throws, and the error lists those that are", async () => {
  const { room, join } = await simulateRange({ game: defineRange({ actions, events: { hurt: typed() } }) });
  const { net } = await join();
  expect(() => net.send("eqiup")).toThrow('"eqiup" is not among the actions of defineNetcode, which are: fire, equip.');
  expect(() => room.netcode.onAction("toString", () => {})).toThrow("not among the actions");
  expect(() => room.netcode.emit("hrut")).toThrow("not among the events");
  expect(() => defineNetcode({ events: { hurt: {} }, entities: {} })).toThrow("events.hurt must be a Standard Schema");
});

test("an event is parsed on the server, and one that does not fit is not sent", async () => {
  const events = { hurt: z.object({ damage: z.number() }), slow: z.string().refine(async () => true) };
  const { sim, room, join } = await simulateRange({ game: defineRange({ events }) });
  const { net } = await join();
  const got = [];
  net.on("event", (...values) => got.push(values));
  sim.advance(300);
  room.netcode.emit("hurt", { damage: 5, secret: 1 });
  expect(() => room.netcode.emit("hurt", { damage: "5" })).toThrow(/emit\("hurt"\).*data\.damage: /);
  expect(() => room.netcode.emit("slow", "")).toThrow("asynchronous");
  sim.advance(500);
  expect(got).toEqual([["hurt", { damage: 5 }]]);
});

test("an effect that does not fit is reported by the room, and the prediction still holds", async () => {
  const step = (player, input, context) => {
    if (input.jump && player.y <= 0) context.effect("jump", { height: "high" });
    walk(player, input, context);
  };
  const { sim, room, join } = await simulateRange({
    game: defineRange({ step, effects: { jump: z.object({ height: z.number() }) } }),
  });
  const errors = [];
  room.onUncaughtException = (error) => errors.push(error.message);
  const player = await join();
  const confirmed = [];
  player.net.on("effectConfirmed", ({ data }) => confirmed.push(data));
  sim.advance(500);
  player.input = { jump: true };
  sim.advance(500);
  expect(errors).toEqual([expect.stringMatching(/effect\("jump"\).*data\.height/)]);
  expect(confirmed).toEqual([{ height: "high" }]);
  expect(player.net.stats.corrections).toBe(0);
});

test("the arena's page, whose messages are declared by type, has no validator", async () => {
  const entryPoints = ["example-room/arena/web/main.ts"];
  const external = ["three", "colyseus.js"];
  const { metafile } = await build({
    entryPoints,
    external,
    bundle: true,
    format: "esm",
    write: false,
    metafile: true,
  });
  const files = Object.keys(metafile.inputs);
  expect(files).toContain("example-room/arena/game.ts");
  expect(files.filter((file) => /zod|standard-schema/.test(file))).toEqual([]);
});
