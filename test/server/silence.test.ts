import { axis, defineSimulation } from "colyseus-netcode";
import { connectNetcode, connectRollback } from "colyseus-netcode/client";
import { withRollback } from "colyseus-netcode/server";
import { describe, expect, onTestFinished, test } from "vitest";
import { defineRange, NO_INPUTS, rangeRoom } from "../support/range.js";
import { versions } from "../support/versions.js";

const counter = defineSimulation({ version: "1", input: { add: axis() }, init: () => ({ sum: 0 }), step() {} });
const stateSync = (spec, setup?) => (v) => {
  const game = defineRange(spec);
  return [rangeRoom(v, game, { setup }), (room) => connectNetcode(room, game)];
};
const rollback = (options) => (v) => [withRollback(v.Room, counter, options), (room) => connectRollback(room, counter)];

const ROOMS = [
  ["state sync", stateSync({}), "connected"],
  ["state sync with no inputs or patches", stateSync(NO_INPUTS, (room) => room.setPatchRate(0)), "connected"],
  ["a rollback match", rollback({}), "running"],
  ["a rollback lobby", rollback({ holdStart: true }), "waiting"],
];

async function open(v, make) {
  const [Room, connect] = make(v);
  const sim = await v.simulate(Room);
  onTestFinished(() => sim.dispose());
  const player = await sim.join({ link: "mobile" });
  const client = connect(player.room);
  const page = { hidden: false };
  sim.everyFrame((nowMs) => page.hidden || client.update(nowMs));
  return { sim, player, client, page };
}

describe.each(versions)("on Colyseus $name", (v) => {
  describe.each(ROOMS)("in %s", (_, make, usual) => {
    async function listen() {
      const opened = await open(v, make);
      const heard = { client: [], server: [] };
      opened.sim.advance(1000);
      opened.client.on("status", (status) => heard.client.push(status));
      opened.sim.room.netcode.on("status", (_, status) => heard.server.push(status));
      return { ...opened, heard };
    }

    test("both sides notice a silent network within 3 s, and its return", async () => {
      const { sim, player, client, heard } = await listen();
      player.stall(6000);
      sim.advance(3000);
      expect([heard, client.status]).toEqual([{ client: ["silent"], server: ["silent"] }, "silent"]);
      expect(sim.room.netcode.clientStats(player.room.sessionId).silent).toBe(true);
      if ("connected" in client) expect([client.connected, client.stats.pingMs > 2500]).toEqual([false, true]);
      sim.advance(4000);
      expect([heard.client.at(-1), heard.server, client.status]).toEqual([usual, ["silent", "connected"], usual]);
      expect(sim.room.netcode.clientStats(player.room.sessionId).silent).toBe(false);
    });

    test("the client notices a frozen server, which blames no client", async () => {
      const { sim, heard } = await listen();
      sim.stallServer(6000);
      sim.advance(3000);
      expect(heard.client).toEqual(["silent"]);
      sim.advance(4000);
      expect([heard.client.at(-1), heard.server]).toEqual([usual, []]);
    });

    test("a quiet room, a hidden tab and a short stall are no silence", async () => {
      const { sim, player, page, heard } = await listen();
      sim.advance(5000);
      player.stall(1000);
      sim.advance(2000);
      page.hidden = true;
      sim.advance(8000);
      page.hidden = false;
      sim.advance(1000);
      expect([heard.client.includes("silent"), heard.server]).toEqual([false, []]);
    });
  });

  test("a rollback room that closes before a client's first world stops that client", async () => {
    const { sim, client } = await open(v, rollback({}));
    void sim.room.disconnect();
    await sim.advanceAsync(1000);
    expect(client.status).toBe("stopped");
  });
});

test("starting a match that is running says to stop it first", async () => {
  const { sim } = await open(versions[1], rollback({ holdStart: true }));
  sim.room.netcode.start();
  expect(() => sim.room.netcode.start()).toThrow("already running. Call stop() first");
});
