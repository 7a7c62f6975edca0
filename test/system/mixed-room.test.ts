import { connectNetcode } from "colyseus-netcode/client";
import { expect, onTestFinished, test } from "vitest";
import { until } from "../compat/live.js";
import { defineMixed, mixedRoom, plainClient, predictClient } from "../support/mixed.js";
import { ping } from "../support/range.js";
import { version } from "../support/versions.js";

test("all three kinds of client move and hit in one room, over real sockets", async () => {
  const v = version("0.18");
  const game = defineMixed();
  // A target that stands still, so that no verdict depends on how busy the machine is.
  const setup = (room) => room.netcode.onTick(() => (room.state.targets.get("target").x = 0));
  const server = await v.serve({ game: mixedRoom(v, game, { setup, options: { maxRewindMs: 5000 } }) });
  const timers = [];
  onTestFinished(async () => {
    for (const timer of timers) clearInterval(timer);
    await server.close();
  });
  async function join() {
    const room = await server.join("game", { link: ping(60) });
    await until(() => room.state?.players?.has(room.sessionId));
    return room;
  }
  const joined = await join();
  const ours = { room: joined, id: joined.sessionId, net: connectNetcode(joined, game), controls: {} };
  const predicting = predictClient(await join());
  const plain = plainClient(await join());
  const players = [ours, predicting, plain];
  const [room] = server.rooms;
  const statsOf = ({ id }) => room.netcode.clientStats(id);
  timers.push(
    setInterval(() => {
      ours.net.update(performance.now(), ours.controls);
      predicting.frame(performance.now());
    }, 16),
  );
  await until(() => players.every((player) => statsOf(player).pingMs >= 55));
  await until(() => statsOf(predicting).inputs > 10 && statsOf(ours).inputs > 10);
  expect(players.map((player) => statsOf(player).kind)).toEqual(["netcode", "predict", "plain"]);

  const steer = (controls) => {
    ours.controls = { ...controls };
    predicting.controls = { ...controls };
    plain.room.send("move", controls);
  };
  // They share one spot, so each shot passes the others by starting in front of them.
  const shot = { origin: [0, 0, -1], direction: [0, 0, -1] };
  ours.net.send("fire", shot);
  for (const { room } of [predicting, plain]) room.send("fire", shot);
  await until(() => room.shots.length === 3);
  expect(players.map(({ id }) => room.shots.find(({ by }) => by === id).verdict)).toMatchObject([
    { hit: true, id: "target", exact: true },
    { hit: true, id: "target", exact: false },
    { hit: true, id: "target", exact: false },
  ]);

  steer({ move: 1, fire: true });
  await until(() => players.every((viewer) => players.every(({ id }) => viewer.room.state.players.get(id).x > 2)));
  expect(new Set(room.shots.slice(3).map(({ by }) => by)).size).toBe(3);
  expect(predicting.input.lastProcessed).toBeGreaterThan(20);
  expect(predicting.reconciled).toBeGreaterThan(0);
});
