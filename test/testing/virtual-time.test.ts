import { setTimeout as realSleep } from "node:timers/promises";
import { describe, expect, it, onTestFinished, vi } from "vitest";
import { version } from "../support/versions.js";
import { counterRoom } from "./counter-room.js";
import { joined, simulated } from "./simulated.js";

const v = version("0.16");
const globals = () => [setTimeout, setInterval, clearTimeout, clearInterval, Date.now, performance.now];
const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

describe("virtual time", () => {
  it("runs timers as Node does: whole milliseconds, at least one, in order", async () => {
    const sim = await simulated(v);
    const fired = [];
    const note = (name) => fired.push([name, performance.now()]);
    const startDate = Date.now();
    const interval = setInterval(note, 16.67, "interval");
    setTimeout(note, 2.9, "fraction");
    setTimeout(note, 0, "zero");
    setTimeout(note, Number.NaN, "NaN");
    setTimeout(() => clearInterval(interval), 40);
    clearTimeout(setTimeout(note, 5, "cleared").unref());
    sim.advance(100.5);
    expect(fired.join(" ")).toBe("zero,1 NaN,1 fraction,2 interval,16 interval,32");
    expect([sim.nowMs, performance.now(), Date.now() - startDate]).toEqual([100.5, 100.5, 100]);
  });

  it("lets promises settle between events only in advanceAsync", async () => {
    const sim = await simulated(v);
    let wakes = 0;
    void (async () => {
      for (; wakes < 100; wakes++) await sleep(10);
    })();
    await sim.advanceAsync(50);
    expect(wakes).toBe(5);
    sim.advance(50);
    expect(wakes).toBe(5);
  });

  it("keeps two simulations apart, and restores the real clocks after both", async () => {
    const real = globals();
    const [first, second] = [await simulated(v), await simulated(v)];
    first.advance(160);
    second.advance(32);
    expect([first.room.state.ticks, second.room.state.ticks]).toEqual([10, 2]);
    await first.dispose();
    expect(performance.now()).toBe(32);
    await second.dispose();
    expect(globals()).toEqual(real);
    expect(() => first.advance(1)).toThrow("disposed");
  });

  it("restores the real clocks when onCreate throws", async () => {
    const real = globals();
    class Broken extends v.Room {
      onCreate() {
        throw new Error("No map");
      }
    }
    await expect(v.simulate(Broken)).rejects.toThrow("No map");
    await expect(v.simulate(class Plain {})).rejects.toThrow("Plain is not a room");
    expect(globals()).toEqual(real);
  });

  it("counts a timer that the room leaks", async () => {
    const sim = await simulated(v);
    setInterval(() => {}, 10);
    await sim.dispose();
    expect(sim.pendingTimers).toBe(1);
  });

  it("renders at exact times, each loop with its own phase and drift", async () => {
    const sim = await simulated(v);
    const [fast, drifting, driftingTrue] = [[], [], []];
    const stop = sim.everyFrame((nowMs) => fast.push(nowMs), { fps: 144 });
    sim.everyFrame((nowMs) => [drifting.push(nowMs), driftingTrue.push(sim.nowMs)], { fps: 144, driftPpm: 1000 });
    sim.advance(10_000);
    stop();
    sim.advance(100);
    expect(fast.length).toBe(1440);
    expect(fast[1296] - fast[0]).toBeCloseTo(9000, 6);
    expect(drifting[1296] - drifting[0]).toBeCloseTo(9000, 6);
    expect(driftingTrue[1296] - driftingTrue[0]).toBeCloseTo(9000 / 1.001, 6);
    expect(driftingTrue[0]).not.toBeCloseTo(fast[0], 1);
  });

  it("holds a stalled server's timers and messages while clients go on", async () => {
    const sim = await simulated(v);
    const player = await joined(sim);
    let sent = 0;
    sim.everyFrame(() => player.room.send("note", sent++));
    const { ticks } = sim.room.state;
    sim.stallServer(500);
    sim.advance(499.999);
    expect([sim.room.state.ticks, sim.room.received.length, sent]).toEqual([ticks, 0, 30]);
    sim.advance(0.001);
    expect(sim.room.state.ticks).toBe(ticks + 1);
    expect(sim.room.received.map(({ value }) => value)).toEqual([...Array(30).keys()]);
  });

  it("waits for hooks that use real I/O or virtual timers", async () => {
    class Slow extends counterRoom(v) {
      async onCreate(options) {
        await realSleep(150);
        super.onCreate(options);
      }
      async onJoin(client, options) {
        await sleep(120);
        super.onJoin(client, options);
      }
      async onDispose() {
        await realSleep(20);
        super.onDispose();
      }
    }
    const sim = await simulated(v, {}, Slow);
    const startMs = sim.nowMs;
    await sim.join();
    expect(sim.nowMs - startMs).toBe(120);
    await sim.dispose();
    expect(sim.room.log).toEqual(["join", "leave", "dispose"]);
  });

  it("throws what a callback throws, and can go on", async () => {
    const sim = await simulated(v);
    setTimeout(() => sim.advance(1), 20);
    expect(() => sim.advance(100)).toThrow("cannot advance from inside");
    sim.advance(140);
    expect(sim.room.state.ticks).toBe(10);
  });

  it("takes over a global `performance` that is not Node's, as under jsdom", async () => {
    vi.stubGlobal("performance", { now: () => 7 });
    onTestFinished(() => vi.unstubAllGlobals());
    const sim = await simulated(v);
    sim.advance(5000);
    expect(performance.now()).toBe(5000);
    await sim.dispose();
    expect(performance.now()).toBe(7);
  });

  it("names a bad argument, and a wait that never ends", async () => {
    const sim = await simulated(v);
    const player = await joined(sim);
    expect(() => sim.advance(Number.NaN)).toThrow("advance(NaN)");
    expect(() => sim.stallServer(-1)).toThrow("stallServer(-1)");
    expect(() => sim.everyFrame(() => {}, { fps: 0 })).toThrow("fps is 0");
    expect(() => player.stall(5, "sideways")).toThrow('"sideways"');
    await expect(player.reconnect()).rejects.toThrow("Call drop() first");
    await expect(v.simulate(counterRoom(v), { sdk: undefined })).rejects.toThrow("sdk option is missing");
    player.stall(100_000);
    await expect(player.leave()).rejects.toThrow("leave() did not finish");
  });
});
