import { describe, expect, test } from "vitest";
import { ByteWriter } from "../../src/wire/bytes.js";
import { HELLO_OPCODE, PROTOCOL } from "../../src/wire/handshake.js";
import { aged, answerPings, delayArrivals, forge, unchecked, wrap } from "../support/forge.js";
import {
  defineRange,
  fireAtTarget,
  fireEvery,
  NO_INPUTS,
  ping,
  SPEED,
  withTarget as setup,
  silenceWarnings,
  simulateRange,
} from "../support/range.js";

const granted = (shots) => shots.map(({ verdict }) => verdict.grantedMs);
const KINDS_OF_GAME = [
  ["with inputs", {}],
  ["with no inputs", NO_INPUTS],
];

describe("dishonest clients", () => {
  test.each([1.1, 2, 10])("inputs at %f times the rate give normal speed and a bounded queue", async (factor) => {
    const game = defineRange();
    const { sim, room, join } = await simulateRange({ game });
    const cheat = await join({ link: "broadband" });
    let owed = 0;
    forge(cheat, game, (record) => {
      if (record.kind !== "input") return [record];
      owed += factor;
      const count = Math.floor(owed);
      owed -= count;
      return Array(count).fill(record);
    });
    cheat.input = { forward: 1 };
    silenceWarnings();
    let longest = 0;
    room.netcode.onTick(() => (longest = Math.max(longest, room.netcode.clientStats(cheat.id).queuedInputs)));
    sim.advance(30_000);
    expect(room.state.players.get(cheat.id).z).toSatisfy((z) => z <= SPEED * 30 && z > SPEED * 29.5);
    expect(longest).toBeLessThanOrEqual(16);
  });

  test("saving inputs up and releasing them gives no extra distance", async () => {
    const { sim, room, join } = await simulateRange();
    const cheat = await join();
    cheat.input = { forward: 1 };
    let held = [];
    cheat.connection.tamper((bytes) => {
      held.push(unchecked(bytes), unchecked(bytes));
      if (held.length < 150) return [];
      const burst = held;
      held = [];
      return burst;
    });
    sim.advance(20_000);
    expect(room.state.players.get(cheat.id).z).toSatisfy((z) => z > 0 && z <= SPEED * 20);
  });

  test.each(KINDS_OF_GAME)(
    "a 20 ms client that always claims views 450 ms old is rewound 150 at most, %s",
    async (_, spec) => {
      const game = defineRange(spec);
      const { sim, room, join } = await simulateRange({ game, setup });
      const cheat = await join({ link: ping(20) });
      forge(cheat, game, (record) => [aged(record, 7)]);
      fireEvery(cheat, 12);
      sim.advance(20_000);
      const shots = room.shots.slice(6);
      expect(Math.min(...shots.map(({ verdict }) => verdict.askedMs))).toBeGreaterThan(410);
      expect(Math.max(...granted(shots))).toBeLessThanOrEqual(150);
      expect(shots.every(({ verdict }) => verdict.adjusted === "latency" && !verdict.exact)).toBe(true);
      expect(room.netcode.clientStats(cheat.id).refusals["stale-view"]).toBeGreaterThanOrEqual(shots.length);
    },
  );

  const withLanes = KINDS_OF_GAME.map(([kind, spec]) => [`${kind} and a second lane`, spec, { secondLane: true }]);

  describe.each([...KINDS_OF_GAME, ...withLanes])("a 20 ms client, %s,", (_, spec, options = {}) => {
    async function cheatWith(trick) {
      const game = defineRange(spec);
      const { sim, room, join } = await simulateRange({ game, setup, options });
      const cheat = await join({ link: ping(20) });
      trick(cheat, game, sim);
      sim.advance(2000);
      fireEvery(cheat, 41);
      sim.advance(15_000);
      expect(room.shots.length).toBeGreaterThan(20);
      return { sim, room, cheat };
    }

    test.each([20, 40, 50, 60, 70, 80, 120, 220, 400])(
      "whose page delays all that arrives by %i gets 170 at most",
      async (ms) => {
        const { room, cheat } = await cheatWith((cheat) => delayArrivals(cheat, () => ms));
        expect(Math.max(...granted(room.shots))).toBeLessThanOrEqual(170);
        expect(room.netcode.clientStats(cheat.id).pingMs).toBeCloseTo(20);
      },
    );

    test.each([1, 2, 3, 5])(
      "that delays its pongs and reports views %i frames old gets 170 at most",
      async (frames) => {
        const { room } = await cheatWith((cheat, game, sim) => {
          const pongs = [];
          forge(cheat, game, (record) => {
            if (record.kind === "pong") return pongs.push({ record, atMs: sim.nowMs + 220 }) && [];
            return [aged(record, frames), ...(pongs[0]?.atMs <= sim.nowMs ? [pongs.shift().record] : [])];
          });
        });
        expect(Math.max(...granted(room.shots))).toBeLessThanOrEqual(170);
      },
    );

    test("that starts delaying in mid-match is caught within two seconds", async () => {
      let delayMs = 0;
      const { sim, room } = await cheatWith((cheat) => delayArrivals(cheat, () => delayMs));
      delayMs = 300;
      sim.advance(2000);
      room.shots.length = 0;
      sim.advance(5000);
      expect(Math.max(...granted(room.shots))).toSatisfy((ms) => ms > 0 && ms <= 170);
    });

    test("that stops delaying is exact again", async () => {
      let delayMs = 220;
      const { sim, room } = await cheatWith((cheat) => delayArrivals(cheat, () => delayMs));
      expect(room.shots.at(-1).verdict.adjusted).toBe("latency");
      delayMs = 0;
      sim.advance(3000);
      expect(room.shots.at(-1).verdict).toMatchObject({ exact: true, hit: true });
    });
  });

  test("where sockets cannot be pinged, old views are still held to the page's own pongs", async () => {
    const game = defineRange();
    const { sim, room, join } = await simulateRange({ game, setup });
    const cheat = await join({ link: ping(20) });
    answerPings(room, cheat, null);
    forge(cheat, game, (record) => [aged(record, 5)]);
    sim.advance(2000);
    fireEvery(cheat, 12);
    sim.advance(5000);
    expect(Math.max(...granted(room.shots))).toBeLessThanOrEqual(170);
  });

  describe.each([
    ["answers its socket's pings", false],
    ["is on a transport without them", true],
  ])("a 600 ms client that %s", (_, lacksPings) => {
    test.each([
      ["sends pongs unasked", (record, nonce) => [record, { kind: "pong", nonce }]],
      ["sends no pongs", (record) => (record.kind === "pong" ? [] : [record])],
    ])("and %s reads as 600 or more", async (_, rewrite) => {
      const game = defineRange();
      const { sim, room, join } = await simulateRange({ game });
      const cheat = await join({ link: ping(600) });
      if (lacksPings) answerPings(room, cheat, null);
      let nonce = 0;
      forge(cheat, game, (record) => rewrite(record, nonce++));
      sim.advance(15_000);
      const { pingMs, tier } = room.netcode.clientStats(cheat.id);
      expect([pingMs, tier]).toEqual([expect.toSatisfy((ms) => ms > 599 && ms < 700), "off"]);
    });
  });

  test("a client that never acknowledges its join is answered nothing, and nothing is kept for it", async () => {
    const { sim, room } = await simulateRange();
    const connection = await sim.join({ link: ping(20) });
    const client = room.clients.getById(connection.room.sessionId);
    // Colyseus's acknowledgement, which is still on its way, is lost.
    client.ref.removeAllListeners("message");
    sim.advance(100);
    const { fingerprint } = defineRange();
    const hello = new ByteWriter();
    hello.json({ protocol: PROTOCOL, id: 1, model: "Netcode", fingerprint });
    const unknownAction = wrap([2, 0, 5, ...Buffer.from('["x"]')]);
    for (let second = 0; second < 5; second++) {
      room._onMessage(client, Buffer.from([HELLO_OPCODE, ...hello.bytes()]));
      for (let count = 0; count < 4000; count++) room._onMessage(client, unknownAction);
      room.netcode.emit("news");
      sim.advance(1000);
    }
    expect(client._enqueuedMessages).toEqual([]);
    expect(room.netcode.clientStats(client)).toMatchObject({ connected: false, actions: 0 });
  });

  test("in a room that has stopped patching, a flood of unknown actions ends in a disconnection", async () => {
    const { sim, room, join } = await simulateRange({ game: defineRange(NO_INPUTS) });
    const cheat = await join();
    sim.advance(500);
    room.patchRate = 0;
    cheat.connection.tamper((bytes) => (bytes.length > 12 ? Array(2000).fill(unchecked(bytes)) : [bytes]));
    for (let second = 0; second < 3; second++) {
      expect(cheat.net.status).toBe("connected");
      cheat.net.send("unknown");
      await sim.advanceAsync(1100);
    }
    expect(cheat.net.status).toBe("closed");
  });

  test("calling an old view extrapolated takes no other type past the cap", async () => {
    const game = defineRange({ ...NO_INPUTS, players: { predict: undefined, extrapolateMs: 1000 } });
    const { sim, room, join } = await simulateRange({ game, setup });
    const cheat = await join({ link: ping(20) });
    const lie = (record) => aged({ ...record, view: { ...record.view, fraction: 0, overMs: 700 } }, 14);
    forge(cheat, game, (record) => (record.kind === "report" ? [] : [record.view ? lie(record) : record]));
    sim.advance(2000);
    fireAtTarget(cheat);
    sim.advance(100);
    expect(room.shots[0].verdict).toMatchObject({ adjusted: "cap", askedMs: expect.toSatisfy((ms) => ms > 700) });
  });

  /** Fires an honest shot, and at once another whose view is some frames older. */
  async function lieBy(frames) {
    const game = defineRange({ input: undefined, players: { predict: undefined } });
    const { sim, room, join } = await simulateRange({ game, setup });
    const cheat = await join({ link: ping(20) });
    forge(cheat, game, (record) => [record.payload?.lie ? aged(record, frames) : record]);
    sim.advance(2000);
    fireAtTarget(cheat);
    fireAtTarget(cheat, { lie: true });
    sim.advance(100);
    return { shots: room.shots, refusals: room.netcode.clientStats(cheat.id).refusals };
  }

  test("a view that goes backwards is never granted", async () => {
    const { shots } = await lieBy(7);
    expect(Math.max(...granted(shots))).toBe(shots[0].verdict.grantedMs);
  });

  test("a view of a future frame is never granted", async () => {
    const { shots, refusals } = await lieBy(-7);
    expect([shots.length, refusals]).toEqual([1, { "future-view": 1 }]);
  });

  test.each([
    ["simulated", { simulate: (target, dt) => (target.x += dt) }, { aheadMs: 60_000 }],
    ["simulated", { simulate: (target, dt) => (target.x += dt) }, { aheadMs: 1e12 }],
    ["extrapolated", { extrapolateMs: 1000 }, { fraction: 0, overMs: 900 }],
  ])("a client cannot push %s entities far into the future", async (_, targets, lie) => {
    const game = defineRange({ targets, input: undefined, players: { predict: undefined } });
    const moving = (room) => {
      const target = room.addTarget("target");
      room.netcode.onTick(({ dt }) => (target.x += dt));
    };
    const { sim, room, join } = await simulateRange({ game, setup: moving });
    const cheat = await join();
    forge(cheat, game, (record) => [record.payload?.lie ? { ...record, view: { ...record.view, ...lie } } : record]);
    sim.advance(1000);
    fireAtTarget(cheat);
    sim.advance(200);
    fireAtTarget(cheat, { lie: true });
    sim.advance(1);
    const furthest = Math.max(...room.shots.map(({ entities }) => entities.targets.target.x));
    expect(furthest - room.state.targets.get("target").x).toBeLessThanOrEqual(0.251);
    expect(Object.values(room.netcode.clientStats(cheat.id).refusals)).toEqual([1]);
  });
});
