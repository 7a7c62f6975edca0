import { expect, it } from "vitest";
import { arena, duel } from "./fixtures.js";

/** A room whose server notes each input that differs from the one before. */
async function noting(options = {}, joining = {}) {
  const heard = [];
  const game = duel(options);
  const room = await arena(game);
  const client = await room.join({ link: "broadband", ...joining });
  room.sim.advance(2000);
  room.server.on("tick", ({ inputs }) => {
    const { move, guard, attack } = game.codec.decode(inputs[0]);
    const text = `${move}${guard ? " guard" : ""}${attack ? " attack" : ""}`;
    if (text !== heard.at(-1)) heard.push(text);
  });
  return { ...room, client, heard };
}

it.each([
  ["60 Hz", 60, {}],
  ["20 Hz", 20, {}],
  ["lockstep", 60, { maxPredictionTicks: 0 }],
])("loses no press on a lossy link: %s", async (_, tickRate, options) => {
  const { sim, server, client, finish } = await noting({ tickRate }, { link: "lossy", ...options });
  let [frame, taps] = [0, 0];
  client.input = () => ({ attack: ++frame % 7 === 0 && ++taps > 0 });
  sim.advance(30_000);
  client.input = {};
  sim.advance(1000);
  finish();
  const { lateInputs, refusals } = server.clientStats(client.id);
  expect([server.world.players[client.id].attacks, refusals, lateInputs > 10]).toEqual([taps, {}, true]);
  expect([client.match.world, client.match.stats.desyncs]).toEqual([server.world, 0]);
});

it("plays a stalled combination in order, each press with its own stick, and then catches up", async () => {
  const { sim, server, client, heard } = await noting();
  client.player.stall(220, "up");
  for (const input of [{ guard: true }, {}, { guard: true }, { move: -1, attack: true }, { move: 1 }]) {
    client.input = input;
    sim.advance(34);
  }
  sim.advance(300);
  expect(heard).toEqual(["0", "0 guard", "0", "0 guard", "-1 attack", "1"]);
  expect(server.clientStats(client.id).queuedInputs).toBeLessThan(4);
});

it("lets go of the controls a second after a tab is hidden, and takes them up again", async () => {
  const { sim, client, heard } = await noting({}, { input: { move: 1, guard: true } });
  client.hidden = true;
  sim.advance(1000);
  expect(heard).toEqual(["1 guard"]);
  sim.advance(200);
  expect(heard).toEqual(["1 guard", "0"]);
  client.hidden = false;
  sim.advance(200);
  expect(heard).toEqual(["1 guard", "0", "1 guard"]);
});

it("gives statistics as plain copies, and keeps the counts of a client that has left", async () => {
  const { sim, server, client } = await noting();
  client.player.stall(500, "up");
  sim.advance(1000);
  const [stats, { tick }] = [server.stats(), server];
  const { refusals } = server.clientStats(client.player.room);
  client.player.stall(500, "up");
  sim.advance(1000);
  expect(JSON.parse(JSON.stringify(stats))).toEqual(stats);
  expect(stats).toMatchObject({ tickMs: { count: tick }, refusals, desyncs: 0 });
  expect(stats.clients[client.id]).toMatchObject({ connected: true, refusals, lateInputs: 15, snapshots: 1 });
  await client.player.leave();
  sim.advance(500);
  expect([server.stats().clients, server.clientStats(client.id)]).toEqual([{}, undefined]);
  expect(server.stats().refusals["late-input"]).toBeGreaterThan(refusals["late-input"]);
});
