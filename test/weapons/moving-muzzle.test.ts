import { expect, test } from "vitest";
import { defineRange, fireAtTarget, simulateRange } from "../support/range.js";

test("a shot straight after a predicted teleport stands", async () => {
  const step = (player, { jump }) => jump && (player.x = player.x > 0 ? 0 : 10);
  const { sim, room, join } = await simulateRange({ game: defineRange({ step }) });
  room.addTarget("target");
  const player = await join({ link: "broadband" });
  for (let blink = 0; blink < 12; blink++) {
    sim.advance(1217);
    player.input = { jump: true };
    player.onFrame = () => {
      player.input = {};
      player.onFrame = () => {};
      fireAtTarget(player);
    };
  }
  sim.advance(500);
  expect(room.shots.map(({ verdict }) => verdict.reason)).toEqual(Array(12).fill(undefined));
});

test("a client that sends its own pose may fire from a little ahead of the last one, and no further", async () => {
  const { sim, room, join } = await simulateRange({
    game: defineRange({ input: undefined, players: { predict: undefined, teleportDistance: 100 } }),
  });
  room.onMessage("pose", (client, x) => (room.state.players.get(client.sessionId).x = x));
  const player = await join();
  const x = () => 0.08 * sim.nowMs;
  sim.everyFrame(() => player.connection.room.send("pose", x()), { fps: 10 });
  sim.advance(1000);
  for (let shot = 0; shot < 20; shot++) {
    sim.advance(37);
    for (const ahead of [0, 40]) player.net.send("fire", { origin: [x() + ahead, 1, 0], direction: [0, 1, 0] });
  }
  sim.advance(100);
  expect(room.shots.map(({ verdict }) => verdict.reason)).toEqual(Array(20).fill(["missed", "bad-origin"]).flat());
});
