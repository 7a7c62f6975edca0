import * as server from "colyseus";
import * as sdk from "colyseus.js";
import { connectNetcode, drawnQueries } from "colyseus-netcode/client";
import { simulateRoom } from "colyseus-netcode/testing";
import { expect, onTestFinished, test, vi } from "vitest";
import { aimOf, defineSwarm } from "./game.js";
import { walls } from "./map.js";
import { SchemaSwarmRoom, SwarmRoom } from "./room.js";

async function play(isStreamed: boolean) {
  // The same swarm in every run.
  let seed = 1;
  const random = vi.spyOn(Math, "random").mockImplementation(() => (seed = (seed * 48271) % 0x7fffffff) / 0x7fffffff);
  onTestFinished(() => random.mockRestore());
  class ThinRoom extends (isStreamed ? SwarmRoom : SchemaSwarmRoom) {
    mobCount = 1500;
  }
  const sim = await simulateRoom(ThinRoom, { server, sdk });
  onTestFinished(() => sim.dispose());
  const player = await sim.join({ link: "broadband" });
  const net = connectNetcode(player.room, defineSwarm(isStreamed));
  sim.everyFrame((nowMs) => net.update(nowMs));
  /** Sets the panel's switches, and gives the bytes of the second after they have taken effect. */
  const bytesWith = (switches: { priority: boolean; lineOfSight: boolean }) => {
    net.send("priority", switches.priority);
    net.send("lineOfSight", switches.lineOfSight);
    sim.advance(1200);
    const before = player.bytes.down;
    sim.advance(1000);
    return player.bytes.down - before;
  };
  return { sim, net, bytesWith };
}

test("streaming, priority and line of sight each save bytes", async () => {
  const schema = await play(false);
  const plain = schema.bytesWith({ priority: false, lineOfSight: false });
  await schema.sim.dispose();
  const { bytesWith } = await play(true);
  const streamed = bytesWith({ priority: false, lineOfSight: false });
  const prioritised = bytesWith({ priority: true, lineOfSight: false });
  expect(streamed).toBeLessThan(plain / 5);
  expect(prioritised).toBeLessThan(0.9 * streamed);
  expect(bytesWith({ priority: true, lineOfSight: true })).toBeLessThan(prioritised);
});

test("a shot at a mob, as it is drawn, is judged on the same picture", async () => {
  const { sim, net } = await play(true);
  const verdicts: unknown[] = [];
  sim.room.netcode.hits.onVerdict((verdict) => verdict.shooter === net.room.sessionId && verdicts.push(verdict));
  sim.advance(1000);
  const own = net.entities.players.get(net.room.sessionId);
  if (!own) throw new Error("The player should be in the game.");
  const aims = [...net.entities.mobs.values()].map(({ x, y }) => aimOf(own, Math.atan2(y - own.y, x - own.x)));
  const aim = aims.find((ray) => drawnQueries(net, walls).raycast(ray, { range: 20, types: ["mobs"] }));
  if (!aim) throw new Error("A mob should be in sight.");
  net.send("fire", aim);
  sim.advance(300);
  expect(verdicts).toMatchObject([{ exact: true, type: "mobs" }]);
});
