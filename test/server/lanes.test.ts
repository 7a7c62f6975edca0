import { connectNetcode } from "colyseus-netcode/client";
import { withNetcode, withRollback } from "colyseus-netcode/server";
import { describe, expect, test, vi } from "vitest";
import { duel } from "../rollback/fixtures.js";
import { DATAGRAMS, echo, LANE_MODELS, watchDials } from "../support/lanes.js";
import { defineRange, ping, simulateRange } from "../support/range.js";
import { version, versions } from "../support/versions.js";

const [STATE_SYNC] = LANE_MODELS;
const KINDS = [
  { lane: "websocket", options: {} },
  { lane: "datagrams", options: { datagrams: DATAGRAMS } },
];
const NONE = { websocket: 0, datagrams: 0 };

/** The lane as the client and the room each see it. */
const lanes = ({ sim, player, handle }) => [
  handle().stats.lane,
  sim.room.netcode.clientStats(player.room.sessionId).lane,
];

/** The share of the next `ms` in which the client has a lane. */
function shareOpen({ sim, handle }, ms) {
  let open = 0;
  for (let passedMs = 0; passedMs < ms; passedMs += 100) {
    sim.advance(100);
    if (handle().stats.lane !== "none") open += 100;
  }
  return open / ms;
}

describe.each(LANE_MODELS)("in $model", ({ open }) => {
  describe.each(versions)("on Colyseus $name", (v) => {
    test.each(KINDS)("loss opens $lane, which keeps every message's order", async ({ lane, options }) => {
      const game = await open({ v, options });
      const { sim, player, handle, faults } = game;
      const { heard, sent, send } = echo(sim.room, player.room, (count) => (count % 50 ? 0 : (count * 7) % 3500));
      const stop = sim.everyFrame(send, { fps: 20 });
      sim.advance(20_000);
      stop();
      sim.advance(2000);
      expect(lanes(game)).toEqual([lane, lane]);
      expect(heard).toEqual({ server: sent, client: sent });
      expect([faults(), sim.room.clients.length]).toEqual([0, 1]);
      const saved = [handle().stats.savedStalls, sim.room.netcode.clientStats(player.room.sessionId).savedStalls];
      expect(saved[0]).toBeGreaterThan(10);
      expect(Math.abs(saved[0] - saved[1])).toBeLessThan(3);
    });

    test.each(KINDS)("$lane comes back after a reconnection, and goes with its client", async ({ lane, options }) => {
      const game = await open({ v, options: { ...options, secondLane: true } });
      const { sim, client, player, faults } = game;
      sim.advance(4000);
      await player.drop();
      sim.advance(100);
      expect(lanes(game)).toEqual(["none", "none"]);
      await client.reconnect();
      sim.advance(1000);
      // Shots that were fired while it was away.
      const missed = faults();
      sim.advance(5000);
      expect([...lanes(game), faults()]).toEqual([lane, lane, missed]);
      await player.leave();
      sim.advance(1000);
      const messages = { ...player.messages };
      sim.advance(3000);
      expect(player.messages).toEqual(messages);
    });
  });

  test.each(["clean", "mobile", "congested"])("%s costs no byte and no socket", async (link) => {
    const play = async (options) => {
      const { sim, player } = await open({ link, options });
      sim.advance(1000);
      const before = player.bytes.up + player.bytes.down;
      sim.advance(20_000);
      const cost = [player.bytes.up + player.bytes.down - before, { ...player.lanesDialed }];
      await sim.dispose();
      return cost;
    };
    expect(await play({ datagrams: DATAGRAMS })).toEqual([(await play({ secondLane: false }))[0], NONE]);
  });

  test.each(["up", "down"])("loss that is only %s opens a lane, which closes when the loss ends", async (direction) => {
    const game = await open({ link: { ...ping(80), [direction]: { delayMs: 40, lossPercent: 3 } } });
    game.sim.advance(15_000);
    expect(lanes(game)).toEqual(["websocket", "websocket"]);
    game.player.setLink(ping(80));
    game.sim.advance(17_000);
    expect(lanes(game)).toEqual(["none", "none"]);
    expect(shareOpen(game, 20_000)).toBe(0);
  });

  test("a server's or a page's own hitches open none", async () => {
    const { sim, client, player } = await open({ link: "broadband" });
    for (let i = 0; i < 10; i++) {
      sim.advance(1500);
      sim.stallServer(200);
    }
    sim.advance(12_000);
    for (let i = 0; i < 10; i++) {
      // A page that is busy neither draws nor reads.
      client.paused = client.hidden = true;
      player.stall(200, "down");
      sim.advance(240);
      client.paused = client.hidden = false;
      sim.advance(1500);
    }
    expect(player.lanesDialed).toEqual(NONE);
  });

  test("the client can force it on and off, and the room's false comes first", async () => {
    const game = await open({ link: "broadband" });
    for (const [wanted, lane] of [
      [true, "websocket"],
      [false, "none"],
      [true, "websocket"],
    ]) {
      game.handle().secondLane = wanted;
      game.sim.advance(1000);
      expect(lanes(game)).toEqual([lane, lane]);
    }
    expect(shareOpen(game, 30_000)).toBe(1);
    expect(() => (game.handle().secondLane = "on")).toThrow('secondLane is "on". Give "auto", true or false.');
    await game.sim.dispose();

    const { sim, player, handle } = await open({ options: { secondLane: false } });
    handle().secondLane = true;
    sim.advance(15_000);
    expect(player.lanesDialed).toEqual(NONE);
  });

  test("the WebSocket serves where UDP is blocked, and takes over when it dies", async () => {
    const game = await open({ options: { datagrams: DATAGRAMS } });
    const { sim, player, handle, faults } = game;
    const { heard, sent, send } = echo(sim.room, player.room);
    const stop = sim.everyFrame(send, { fps: 20 });
    player.block("datagrams");
    sim.advance(20_000);
    expect(lanes(game)).toEqual(["websocket", "websocket"]);

    player.block("datagrams", false);
    for (const wanted of [false, "auto"]) {
      handle().secondLane = wanted;
      sim.advance(8000);
    }
    sim.advance(8000);
    expect(lanes(game)).toEqual(["datagrams", "datagrams"]);
    player.block("datagrams");
    sim.advance(4000);
    expect(lanes(game)).toEqual(["websocket", "websocket"]);
    stop();
    sim.advance(2000);
    expect(heard).toEqual({ server: sent, client: sent });
    expect(faults()).toBe(0);
  });

  test("datagrams that die just before their connection are dialed again after it", async () => {
    const game = await open({ options: { datagrams: DATAGRAMS, secondLane: true } });
    const { sim, client, player } = game;
    sim.advance(4000);
    player.block("datagrams");
    sim.advance(4000);
    await player.drop();
    player.block("datagrams", false);
    await client.reconnect();
    sim.advance(6000);
    expect(lanes(game)).toEqual(["datagrams", "datagrams"]);
  });
});

describe("a lane that does not help", () => {
  test("is tried less and less where stalls take both lanes", async () => {
    const game = await STATE_SYNC.open({ link: "wifi" });
    expect(shareOpen(game, 60_000)).toBeGreaterThan(0.3);
    game.sim.advance(90_000);
    expect(shareOpen(game, 150_000)).toBeLessThan(0.15);
  });

  const lossy = { delayMs: 40, lossPercent: 2 };

  test.each([
    ["down", 16],
    ["up", 38],
  ])("is not tried on a line that is nearly full %s", async (direction, rateKbit) => {
    const game = await STATE_SYNC.open();
    game.handle().secondLane = false;
    game.player.setLink({ up: lossy, down: lossy, [direction]: { ...lossy, rateKbit } });
    game.sim.advance(10_000);
    game.handle().secondLane = "auto";
    game.sim.advance(60_000);
    expect(game.player.lanesDialed).toEqual(NONE);

    game.player.setLink("weak");
    game.sim.advance(120_000);
    expect(lanes(game)).toEqual(["websocket", "websocket"]);
  });

  test.each(KINDS)("is closed before it floods a line that has narrowed ($lane)", async ({ options }) => {
    const game = await STATE_SYNC.open({ options });
    game.sim.advance(10_000);
    expect(game.handle().stats.lane).not.toBe("none");
    game.player.setLink({ up: lossy, down: { ...lossy, rateKbit: 24 } });
    expect(shareOpen(game, 60_000)).toBeLessThan(0.06);
    expect(game.sim.room.netcode.clientStats(game.client.id).pingMs).toBeLessThan(250);
  });

  test.each(["up", "down"])("is not opened by the few stalls %s of BBR's probe, each 10 s", async (direction) => {
    const { sim, player } = await STATE_SYNC.open({ link: ping(80) });
    const stallMs = direction === "up" ? 90 : 160;
    for (let probe = 0; probe < 4; probe++) {
      sim.advance(10_000);
      for (let i = 0; i < 3; i++) {
        player.stall(stallMs, direction);
        sim.advance(stallMs + 40);
      }
    }
    expect(player.lanesDialed).toEqual(NONE);
  });

  test("is replaced if it falls silent, and play goes on if none can open", async () => {
    const game = await STATE_SYNC.open();
    const { sim, player, faults } = game;
    sim.advance(10_000);
    player.block("websocket");
    sim.advance(3000);
    expect(lanes(game)).toEqual(["none", "none"]);
    sim.advance(20_000);
    player.block("websocket", false);
    sim.advance(25_000);
    expect([...lanes(game), faults()]).toEqual(["websocket", "websocket", 0]);
  });
});

test("a lane saves most of the frames that loss would freeze, and the ping stays true", async () => {
  const play = async (options) => {
    const { sim, handle } = await STATE_SYNC.open({ link: "poor", options });
    sim.advance(10_000);
    const before = handle().stats.starvedFrames;
    const pings = Array.from({ length: 30 }, () => sim.advance(1000) ?? handle().stats.pingMs);
    const starved = handle().stats.starvedFrames - before;
    await sim.dispose();
    return { starved, pingMs: pings.reduce((sum, pingMs) => sum + pingMs) / pings.length };
  };
  const [one, websocket, datagrams] = [await play({ secondLane: false }), await play({}), await play(KINDS[1].options)];
  expect(websocket.starved).toBeLessThan(one.starved / 3);
  expect(datagrams.starved).toBeLessThan(one.starved / 10);
  expect(one.pingMs).toBeGreaterThan(180);
  expect(Math.max(websocket.pingMs, datagrams.pingMs)).toBeLessThan(165);
});

test("a new connection to the same room goes on counting where the last stopped", async () => {
  const game = defineRange();
  const { sim, join } = await simulateRange({ game, options: { secondLane: true } });
  const client = await join({ link: "poor" });
  const { heard, sent, send } = echo(sim.room, client.connection.room);
  const stop = sim.everyFrame(send);
  for (let i = 0; i < 6; i++) {
    sim.advance(4000);
    client.net.dispose();
    client.net = connectNetcode(client.connection.room, game);
  }
  stop();
  sim.advance(3000);
  expect(heard).toEqual({ server: sent, client: sent });
  expect([client.net.status, client.net.stats.lane]).toEqual(["connected", "websocket"]);
});

describe.each(versions)("a secret on Colyseus $name", (v) => {
  async function invited() {
    const { sim, room, join } = await simulateRange({ v });
    const client = await join();
    const { urls, dial } = watchDials(client.connection.room, () => ({ close() {} }));
    client.net.secondLane = true;
    sim.advance(200);
    /** Whether a connection to `url` is kept open. */
    const isLetIn = async (url) => {
      const socket = dial(url);
      await sim.advanceAsync(50);
      return socket.readyState === 1;
    };
    return { sim, room, client, url: urls[0], isLetIn };
  }

  test("works once, takes no seat and runs no hook", async () => {
    const { room, client, url, isLetIn } = await invited();
    const hooks = ["onAuth", "onJoin", "onLeave"].map((name) => (room[name] = vi.fn(room[name])));
    room.maxClients = 1;
    const secret = new URL(url).searchParams.get("sessionId");
    expect(secret).toMatch(/^[0-9a-f]{32}$/);
    expect(await isLetIn(url.replace(secret, "0".repeat(32)))).toBe(false);
    expect([await isLetIn(url), await isLetIn(url)]).toEqual([true, false]);
    expect(room.netcode.clientStats(client.id).lane).toBe("websocket");
    expect([room.clients.length, ...hooks.map((hook) => hook.mock.calls.length)]).toEqual([1, 0, 0, 0]);
  });

  test.each([
    ["ten seconds", ({ sim }) => sim.advance(10_000)],
    ["its client has dropped", ({ client }) => client.connection.drop()],
    [
      "its client has changed its mind",
      ({ sim, client }) => Object.assign(client.net, { secondLane: false }) && sim.advance(50),
    ],
  ])("is void after %s", async (_, happen) => {
    const game = await invited();
    await happen(game);
    expect(await game.isLetIn(game.url)).toBe(false);
  });
});

test("a mixin refuses options that are no lanes", () => {
  const { Room } = version("0.16");
  expect(() => withNetcode(Room, defineRange(), { secondLane: "yes" })).toThrow('Give "auto", true or false.');
  expect(() => withRollback(Room, duel(), { datagrams: true })).toThrow("withRollback: datagrams must be what");
});
