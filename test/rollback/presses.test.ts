import { describe, expect, it } from "vitest";
import { arena, collect, duel } from "./fixtures.js";

/** A player who taps both buttons every eighth render frame, and a count of the presses that ran. */
async function tapping(options = {}) {
  const extra = (world, inputs) => {
    const guard = [...inputs.values()][0]?.guard;
    world.guards = (world.guards ?? 0) + (guard && !world.wasGuarding ? 1 : 0);
    world.wasGuarding = guard;
  };
  const room = await arena(duel({ extra }));
  const client = await room.join({ link: "broadband", ...options });
  const lost = collect(client.match, "pressLost");
  room.sim.advance(2000);
  let [frame, taps] = [0, 0];
  client.input = () => ({
    attack: ++frame % 8 === 0 && ++taps > 0,
    guard: frame % 8 === 0 || (frame % 8 < 3 && taps > 0),
  });
  const count = () => {
    client.input = {};
    room.sim.advance(3000);
    const { players, guards } = room.server.world;
    const reported = (button) => lost.filter(({ name }) => name === button).length;
    return { taps, ran: [players[client.id].attacks, guards], lost: [reported("attack"), reported("guard")] };
  };
  return { ...room, client, count };
}

describe.each([
  ["rollback", {}],
  ["lockstep", { maxPredictionTicks: 0 }],
])("an overloaded server, in %s,", (_, options) => {
  it.each([17.5, 20, 33])("with ticks of %f ms slows evenly, loses no press, and recovers", async (costMs) => {
    const { sim, server, client, count } = await tapping(options);
    const { match } = client;
    const overload = server.on("tick", () => sim.stallServer(costMs));
    sim.advance(3000);
    const before = { ...match.stats, tick: match.tick };
    let longestQueue = 0;
    client.onFrame = () => (longestQueue = Math.max(longestQueue, server.clientStats(client.id).queuedInputs));
    sim.advance(27_000);
    // A timer takes up to a millisecond more.
    expect(match.tick - before.tick).toBeGreaterThan(27_000 / (costMs + 1.2));
    expect(Math.abs(match.tick - server.tick)).toBeLessThan(8);
    expect(match.stats.starvedFrames - before.starvedFrames).toBeLessThan(30);
    expect(longestQueue).toBeLessThan(8);
    overload();
    sim.advance(2000);
    const { tick } = match;
    sim.advance(2000);
    expect(Math.abs(match.tick - tick - 120)).toBeLessThanOrEqual(2);
    const { taps, ran, lost } = count();
    expect([ran, lost, server.stats().refusals]).toEqual([[taps, taps], [0, 0], {}]);
  });
});

describe("a press is run or reported", () => {
  it.each([
    ["the uplink stalls for 600 ms", ({ client }) => client.player.stall(600, "up"), true],
    ["the downlink stalls for 3 s", ({ client }) => client.player.stall(3000, "down"), true],
    ["the server stalls for 200 ms", ({ sim }) => sim.stallServer(200), false],
    ["the server stalls for 1.5 s", ({ sim }) => sim.stallServer(1500), undefined],
    ["the server stalls for 5 s", ({ sim }) => sim.stallServer(5000), undefined],
  ])("when %s", async (_, trouble, losesSome) => {
    const room = await tapping();
    room.sim.advance(1000);
    trouble(room);
    room.sim.advance(9000);
    const { taps, ran, lost } = room.count();
    expect([ran[0] + lost[0], ran[1] + lost[1]]).toEqual([taps, taps]);
    expect(room.client.match.stats.lostPresses).toBe(lost[0] + lost[1]);
    if (losesSome !== undefined) expect(lost[0] > 0).toBe(losesSome);
  });

  describe.each(["up", "down", "both"])("when the link stalls (%s)", (direction) => {
    it.each(["stops", "gives way to the next"])("and the match %s meanwhile", async (end) => {
      const { sim, server, client, count } = await tapping();
      sim.advance(1000);
      client.player.stall(3000, direction);
      sim.advance(2500);
      server.stop();
      const { players, guards } = server.world;
      const ran = [players[client.id].attacks, guards];
      client.input = {};
      if (end !== "stops") server.start();
      const { taps, lost } = count();
      expect([ran[0] + lost[0], ran[1] + lost[1]]).toEqual([taps, taps]);
      if (end !== "stops") expect(server.world.players[client.id].attacks).toBe(0);
    });
  });

  it("when it is made in the render frame that learns of the stop", async () => {
    const { sim, server, client } = await tapping();
    Object.assign(client, { hidden: true, input: { attack: true } });
    server.stop();
    sim.advance(500);
    client.hidden = false;
    sim.advance(500);
    expect(client.match.stats.lostPresses).toBe(1);
  });

  it("when the match stops with one on its way, and none is reported of a spectator or after the stop", async () => {
    const { sim, server, join, client } = await tapping();
    const watcher = await join({ spectate: true, input: () => ({ attack: sim.nowMs % 100 < 50 }) });
    client.input = {};
    sim.advance(1000);
    client.input = { attack: true };
    sim.advance(17);
    server.stop();
    sim.advance(500);
    client.input = { guard: true };
    sim.advance(1000);
    expect([client.match.stats.lostPresses, watcher.match.stats.lostPresses]).toEqual([1, 0]);
  });
});
