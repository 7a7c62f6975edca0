import { describe, expect, test } from "vitest";
import { patchHash, StreamCheck } from "../../src/wire/stream-check.js";
import { arena, duel } from "../rollback/fixtures.js";
import { Looks } from "../support/looks.js";
import { defineRange, NO_INPUTS, simulateRange, withTarget } from "../support/range.js";
import { version, versions } from "../support/versions.js";
import { watchConsole } from "./live.js";
import { MODELS } from "./models.js";

const NAMED = /a message was lost or came out of order/;
const MIB = 1024 * 1024;

/** Each takes the next messages, and gives what arrives in their place. */
const FAULTS = {
  "a lost message": [1, () => []],
  "32 lost messages": [32, () => []],
  "a repeated message": [1, ([a]) => [a, a]],
  "two swapped messages": [2, ([a, b]) => [b, a]],
  "the first and third swapped": [3, ([a, b, c]) => [c, b, a]],
};

/** Applies a fault once, from the next message that `starts` accepts. */
function damage(object, method, [count, rewrite], starts = (_bytes) => true) {
  const send = object[method];
  const held = [];
  object[method] = (data) => {
    const bytes = new Uint8Array(data instanceof ArrayBuffer ? data.slice(0) : data);
    if (held.length === 0 && !starts(bytes)) return send.call(object, data);
    if (held.push(bytes) < count) return;
    object[method] = send;
    for (const message of rewrite(held)) send.call(object, message);
  };
}
const down = (sim, _player, ...fault) => damage(sim.room.clients[0].ref, "send", ...fault);
const up = (_sim, player, ...fault) => damage(player.room.connection.transport.ws, "send", ...fault);
const isPatch = (bytes) => (bytes[0] & 31) === 15;

/** From 0.17 on the client comes back by itself, and before that the game brings it back. */
async function comeBack(v, sim, client) {
  if (v.name < "0.17") await client.reconnect();
  await sim.advanceAsync(2000);
}

describe.each(versions)("on Colyseus $name", (v) => {
  describe.each(MODELS)("in $model", ({ open, playing, held }) => {
    const cases = Object.keys(FAULTS).flatMap((fault) => ["down", "up"].map((way) => [fault, way]));

    test.each(cases)("%s on the way %s is named, and play resumes on a new connection", async (fault, way) => {
      const lines = watchConsole();
      const { sim, client, player, status } = await open(v);
      client.input = held;
      sim.advance(1000);
      const [before] = sim.room.clients;
      ({ down, up })[way](sim, player, FAULTS[fault]);
      for (let ms = 0; status() === playing && ms < 2000; ms += 10) await sim.advanceAsync(10);
      expect(status()).not.toBe(playing);
      await sim.advanceAsync(100);
      // The side that noticed names it, and the server tells the client too.
      expect(lines).toEqual(Array(way === "up" ? 2 : 1).fill(expect.stringMatching(NAMED)));

      await comeBack(v, sim, client);
      expect([status(), sim.room.clients.length, sim.room.clients[0] === before]).toEqual([playing, 1, false]);
      expect(client.match?.stats.desyncs ?? 0).toBe(0);
    });

    test("a lost welcome is named", async () => {
      const lines = watchConsole();
      const { sim, player } = await open(v);
      down(sim, player, FAULTS["a lost message"], (bytes) => bytes[0] === 17);
      await sim.advanceAsync(4500);
      expect(lines).toEqual([expect.stringMatching(NAMED)]);
    });
  });

  test.each(Object.keys(FAULTS))("with %s from a patch on, no exact picture differs from the drawn", async (fault) => {
    const lines = watchConsole();
    const { sim, room, join } = await simulateRange({ v, setup: withTarget });
    const looks = new Looks(room);
    const client = looks.follow(await join({ link: "broadband" }));
    sim.advance(1000);
    room.state.targets.get("target").hp = 7;
    down(sim, client.connection, FAULTS[fault], isPatch);
    await sim.advanceAsync(1500);
    await comeBack(v, sim, client);
    expect(lines).toEqual([expect.stringMatching(NAMED)]);
    expect(client.net.entities.targets.get("target").hp).toBe(7);
    looks.expectRewoundAsDrawn({ mayAdjust: true });
  });

  test("a lost action is noticed although nothing follows it, and from 0.17 on it runs once", async () => {
    const lines = watchConsole();
    let waves = 0;
    const setup = (room) => {
      room.netcode.onAction("wave", () => waves++);
    };
    const { sim, room, join } = await simulateRange({ v, game: defineRange(NO_INPUTS), setup });
    const client = await join();
    sim.advance(1000);
    room.setPatchRate(0);
    client.paused = true;
    up(sim, client.connection, FAULTS["a lost message"]);
    client.net.send("wave");
    await sim.advanceAsync(2000);
    expect([lines[0], waves]).toEqual([expect.stringMatching(NAMED), v.name < "0.17" ? 0 : 1]);
  });

  describe("over a socket that drops messages past 1 MiB of backpressure", () => {
    /** As uWebSockets does, at a given speed. */
    function asMicroSocket(client, bytesPerMs) {
      const { ref } = client;
      const { send, terminate } = ref;
      let emptyAtMs = 0;
      const getBufferedAmount = () => Math.max(0, Math.floor((emptyAtMs - performance.now()) * bytesPerMs));
      ref.ws = { getBufferedAmount, close: terminate };
      ref.send = (bytes) => {
        if (getBufferedAmount() > MIB) return;
        if (bytes.length > 1000) emptyAtMs = Math.max(emptyAtMs, performance.now()) + bytes.length / bytesPerMs;
        send(bytes);
      };
    }

    async function largeWorld(bytesPerMs) {
      const game = duel({ init: () => ({ players: {}, map: new Uint8Array(6 * MIB).fill(7) }) });
      const onCreate = (room) => (room.onJoin = (client) => asMicroSocket(client, bytesPerMs));
      const match = await arena(game, { colyseus: v, options: { hashEveryTicks: 0 }, onCreate });
      return { ...match, client: await match.join({ maxPredictionTicks: 0, input: { move: 1 } }) };
    }

    test("a 6 MB world arrives, with every tick and message behind it", async () => {
      const lines = watchConsole();
      const { sim, server, client, finish } = await largeWorld(6000);
      const news = [];
      client.player.room.onMessage("news", (number) => news.push(number));
      for (let number = 0; number < 20; number++) {
        sim.advance(100);
        sim.room.broadcast("news", number);
      }
      finish();
      expect([lines, news]).toEqual([[], [...Array(20).keys()]]);
      expect(client.match.world.players).toEqual(server.world.players);
      expect(server.world.players[client.id].x).toBeGreaterThan(0);
    });

    test("a client that reads nothing is cut off with a reason", async () => {
      const lines = watchConsole();
      const { sim, client } = await largeWorld(0.001);
      if (client.player.room.reconnection) client.player.room.reconnection.enabled = false;
      for (let mebibytes = 0; mebibytes < 8; mebibytes++) {
        sim.advance(100);
        expect(lines).toEqual([]);
        sim.room.clients[0].sendBytes("bulk", new Uint8Array(MIB));
      }
      await sim.advanceAsync(100);
      expect([lines, sim.room.clients.length]).toEqual([[expect.stringMatching(/cut off.*8 MiB unread/)], 0]);
    });
  });
});

test("a patch that is lost in a rollback room with a state is named too", async () => {
  const lines = watchConsole();
  const v = version("0.16");
  const State = v.defineSchema({ score: "number" });
  const { sim, join } = await arena(undefined, { onCreate: (room) => room.setState(new State()) });
  const { player } = await join();
  sim.advance(500);
  sim.room.state.score++;
  sim.advance(500);
  expect(lines).toEqual([]);
  down(sim, player, FAULTS["a lost message"], isPatch);
  sim.room.state.score++;
  sim.advance(500);
  expect(lines).toEqual([expect.stringMatching(NAMED)]);
});

test("long patches of one length, with a quarter of their bytes changed, are told apart within three messages", () => {
  for (let seed = 1; seed < 500; seed++) {
    const [ours, theirs] = [0, seed % 255 || 1].map((change) => {
      const check = new StreamCheck();
      const bytes = Uint8Array.from({ length: 4096 }, (_, i) => (i % 4 === 3 ? seed + change : i));
      check.patch(patchHash(bytes, 1));
      return [check.next(), check.next(), check.next()];
    });
    expect(ours).not.toEqual(theirs);
  }
});
