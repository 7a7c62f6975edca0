import { createRequire } from "node:module";
import { connectNetcode, connectRollback } from "colyseus-netcode/client";
import { withRollback } from "colyseus-netcode/server";
import { beforeAll, describe, expect, onTestFinished, test, vi } from "vitest";
import { live, until, watchConsole } from "../compat/live.js";
import { MODELS } from "../compat/models.js";
import { duel } from "../rollback/fixtures.js";
import { defineRange, rangeRoom, withTarget } from "../support/range.js";
import { describeVersion, versions } from "../support/versions.js";
import { installed } from "./installed.js";

const range = defineRange();
const fight = duel();

describe.each([
  ["state sync", (v) => rangeRoom(v, range), (room) => connectNetcode(room, range), { strafe: 1 }],
  ["rollback", (v) => withRollback(v.Room, fight), (room) => connectRollback(room, fight), { move: 1 }],
])("IdleKickPlugin, in %s", (_, makeRoom, connect, held) => {
  test("keeps those who move or fire, and kicks those who give neutral inputs or none", async () => {
    const v = describeVersion("0.18", await import(installed("plugins/index.ts")));
    const { IdleKickPlugin } = await import(installed("plugins/node_modules/colyseus/build/plugins/idle-kick.mjs"));
    class Strict extends makeRoom(v) {
      plugins = v.core.definePlugins({ idle: new IdleKickPlugin({ timeoutMs: 2000 }) });
      onLeave() {}
    }
    const sim = await v.simulate(Strict);
    onTestFinished(() => sim.dispose());
    let frame = 0;
    const PLAYERS = {
      moves: (side, nowMs) => side.update(nowMs, held),
      fires(side, nowMs) {
        const attack = ++frame % 60 === 0;
        side.update(nowMs, side.send ? {} : { attack });
        if (attack) side.send?.("fire", {});
      },
      rests: (side, nowMs) => side.update(nowMs, {}),
      "has a hidden tab": () => {},
    };
    const kicked = [];
    for (const [name, play] of Object.entries(PLAYERS)) {
      const { room } = await sim.join({ link: "broadband" });
      const side = connect(room);
      room.onLeave((_code, reason) => kicked.push(`${name}: ${reason}`));
      sim.everyFrame((nowMs) => play(side, nowMs));
    }
    await sim.advanceAsync(8000);
    expect(kicked.sort()).toEqual(["has a hidden tab: kicked", "rests: kicked"]);
  });
});

describe.each(versions)("waitForNextMessage of @colyseus/testing on $name", (v) => {
  beforeAll(async () => {
    const path = installed("newest", `v${v.name.slice(2)}`, "node_modules/@colyseus/testing/build/Room.ext");
    if (v.name < "0.17") createRequire(import.meta.url)(path);
    else await import(`${path}.mjs`);
  });

  function waitOnBothSides(server, client) {
    const heard = {};
    server.onMessage("ask", (asker) => asker.send("answer", 7));
    client.onMessage("answer", () => {});
    server.waitForNextMessage().then(() => (heard.server = true));
    client.waitForNextMessage().then((message) => (heard.client = message));
    return heard;
  }

  test.each(MODELS)("in $model, waits for the game's own message on both sides", async ({ open, held }) => {
    const { sim, client, player } = await open(v);
    client.input = held;
    await sim.advanceAsync(500);
    const heard = waitOnBothSides(sim.room, player.room);
    await sim.advanceAsync(3000);
    expect(heard).toEqual({});
    player.room.send("ask");
    await sim.advanceAsync(200);
    expect(heard).toEqual({ server: true, client: ["answer", 7] });
  });

  test.each([0, 40])("and with simulateLatency(%i), which alone turns the socket's pings off", async (latencyMs) => {
    watchConsole();
    const match = await live(v, rangeRoom(v, range, { setup: withTarget }), range);
    match.server.colyseus.simulateLatency(latencyMs);
    onTestFinished(() => match.server.colyseus.simulateLatency(0));
    const player = await match.join();
    const ping = vi.spyOn(match.room.clients[0].ref, "ping");
    await match.expectExact(player, 3);
    const heard = waitOnBothSides(match.room, player.room);
    await match.expectExact(player, 60);
    expect([heard, ping.mock.calls.some(([bytes]) => bytes?.length === 2)]).toEqual([{}, latencyMs === 0]);
    player.room.send("ask");
    await until(() => heard.server && heard.client);
  });
});
