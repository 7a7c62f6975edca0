import { setTimeout as sleep } from "node:timers/promises";
import { connectNetcode } from "colyseus-netcode/client";
import { describe, test, vi } from "vitest";
import { defineRange, fireAtTarget, LINKS, rangeRoom, SPEED, strafe } from "../support/range.js";
import { version } from "../support/versions.js";

const SHOTS = 100;

// A busy machine stalls both ends at once, and a long stall rightly costs exactness. So these tests
// hold the server to what it says of each shot, and virtual time proves that it says "exact".
describe.each(["0.16", "0.18"])("over real sockets on Colyseus %s", (name) => {
  async function start(link, onTestFinished) {
    const v = version(name);
    const game = defineRange();
    const served = await v.serve({
      range: rangeRoom(v, game, { setup: (room) => strafe(room, room.addTarget("target")) }),
    });
    onTestFinished(() => served.close());
    const clientRoom = await served.join("range", { link });
    const player = { net: connectNetcode(clientRoom, game), id: clientRoom.sessionId, fired: [] };
    return { room: served.rooms[0], player };
  }

  test.concurrent.for(LINKS)(
    "on %s, shots arrive once, in order, as drawn",
    async (link, { expect, onTestFinished }) => {
      const { room, player } = await start(link, onTestFinished);
      let steps = 0;
      room.netcode.onInput(() => steps++);
      let neutralSteps;
      for (let frame = 0; room.shots.length < SHOTS; frame++) {
        player.net.update(performance.now(), { strafe: Math.sin(frame / 20), jump: frame % 60 === 0, yaw: frame / 40 });
        if (frame % 2 === 0 && player.fired.length < SHOTS) fireAtTarget(player);
        const { inputs } = room.netcode.clientStats(player.id) ?? {};
        if (inputs > 0) neutralSteps ??= steps - inputs;
        await sleep(16);
      }

      expect(room.shots.map(({ shot }) => shot.index)).toEqual(player.fired.map((_, index) => index));
      const exact = room.shots.filter(({ verdict }) => verdict.exact);
      expect(exact.length).toBeGreaterThan(0);
      for (const { shot, entities, verdict } of exact) {
        expect(entities).toEqual(player.fired[shot.index]);
        expect(verdict.hitbox).toBe("head");
      }
      const { inputs, refusals } = room.netcode.clientStats(player.id);
      const outsideForces = steps - inputs - neutralSteps + (refusals["skipped-input"] ?? 0) * 2;
      expect(player.net.stats.corrections).toBeLessThanOrEqual(outsideForces);
    },
  );

  test.concurrent.for(LINKS)(
    "on %s, a tenfold clock gives no extra speed",
    async (link, { expect, onTestFinished }) => {
      const { room, player } = await start(link, onTestFinished);
      const timer = setInterval(() => player.net.update(10 * performance.now(), { forward: 1 }), 8);
      onTestFinished(() => clearInterval(timer));
      await vi.waitUntil(() => room.state.players.get(player.id).z > 10, { timeout: 60_000 });
      const ticks = room.netcode.stats().tickMs.count;
      expect(room.state.players.get(player.id).z).toBeLessThanOrEqual((SPEED * ticks) / 60 + 0.01);
    },
  );
});
