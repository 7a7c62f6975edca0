import { networkInterfaces } from "node:os";
import { hashWorld } from "colyseus-netcode";
import { afterAll, describe, expect, test } from "vitest";
import { DemoArenaRoom } from "../../../example-room/arena/demo-room.js";
import { DuelRoom } from "../../../example-room/duel/room.js";
import { localDatagrams } from "../../../example-room/udp.js";
import { setUpBrowser, thinRendering } from "./harness.js";

// Chromium starts no WebRTC on a machine that has nothing but loopback.
const online = Object.values(networkInterfaces()).some((addresses) => addresses.some(({ internal }) => !internal));
const datagrams = await localDatagrams();
afterAll(() => datagrams.close());

class Arena extends DemoArenaRoom {
  // A busy machine adds to the ping, which must not shorten a rewind.
  static netcodeOptions = {
    datagrams,
    historyMs: 20_000,
    maxRewindMs: 10_000,
    tiers: { reduced: Infinity, clamped: Infinity, off: Infinity, restricted: Infinity },
  };
  bots = 0;
}

class Duel extends DuelRoom {
  static netcodeOptions = { datagrams };
}

const browser = setUpBrowser({ arena: Arena, duel: Duel }, { hasDatagrams: true });

async function play(game, query) {
  const path = game === "arena" ? "/?cheap&" : "/duel.html?";
  const { page, id, room } = await browser.join(path + query, game, { width: 1100, height: 640 });
  if (game === "arena") await thinRendering(page);
  await page.evaluate((name) => void (window.handle = window[name].net ?? window[name].match), game);
  const overlay = page.getByLabel("Netcode debug overlay");
  const reading = (label) => overlay.locator(".reading", { hasText: label }).locator(".value").textContent();
  await page.keyboard.press("F2");
  return {
    page,
    id,
    room,
    reading,
    /** Waits until the client, the room, the panel and the overlay all name this lane. */
    async expectLane(lane) {
      const lanes = async () => [
        await page.evaluate(() => handle.stats.lane),
        room.netcode.clientStats(id)?.lane,
        (await page.textContent("#lane-figures")).split(" ")[0],
        await reading("Second lane"),
      ];
      await expect.poll(lanes).toEqual(Array(4).fill(lane));
    },
    /** Set SCREENSHOTS to a folder to keep pictures. */
    keep: (file) => process.env.SCREENSHOTS && page.screenshot({ path: `${process.env.SCREENSHOTS}/${file}.png` }),
  };
}

/** Stops the first lane in both directions, below Colyseus and the netcode. Returns what lets it go on. */
function blockFirstLane({ room, id }) {
  const socket = room.clients.getById(id).ref._socket;
  socket.cork();
  socket.pause();
  return () => {
    socket.uncork();
    socket.resume();
  };
}

describe.each([["websocket", "on"], ...(online ? [["datagrams", "datagrams"]] : [])])("the %s lane", (lane, choice) => {
  test("saves stalls on a link that loses packets, and shots at a runner stay exact", async () => {
    const { page, id, room, reading, expectLane, keep } = await play("arena", `link=poor&lane=${choice}`);
    await expectLane(lane);
    room.addPlayer("runner", "Runner");
    Object.assign(room.state.players.get(id), { x: 15, z: 5 });
    const runner = room.state.players.get("runner");
    room.netcode.onTick(({ tick }) => Object.assign(runner, { x: 15 + 1.5 * Math.sin(tick / 20), z: -5, hp: 100 }));
    room.hurt = () => {};
    const verdicts = [];
    room.netcode.hits.onVerdict((verdict) => verdicts.push(verdict));
    await page.waitForFunction(() => arena.net.entities.players.get("runner")?.z === -5);
    await page.waitForFunction(() => arena.net.entities.players.get(arena.room.sessionId)?.z === 5);
    await page.click("#play");
    await page.waitForFunction(() => document.pointerLockElement);
    await page.evaluate(() => {
      arena.net.on("update", () => {
        const [own, other] = [arena.room.sessionId, "runner"].map((key) => arena.net.entities.players.get(key));
        Object.assign(arena.controls, { yaw: Math.atan2(own.x - other.x, own.z - other.z), pitch: 0 });
        window.isAiming = true;
      });
    });
    await page.waitForFunction(() => window.isAiming);
    await page.mouse.down();
    await expect.poll(() => verdicts.filter(({ exact }) => exact).length).toBeGreaterThan(15);
    await expect.poll(async () => Number(await reading("Saved stalls"))).toBeGreaterThan(2);
    await expect.poll(() => room.netcode.clientStats(id).savedStalls).toBeGreaterThan(2);
    await page.mouse.up();
    await keep(`arena-${lane}`);
    // A starved page may hold a view for longer than its ping explains. Nothing else may make a shot inexact.
    const judged = verdicts.filter(({ adjusted }) => adjusted !== "latency");
    expect(judged.map(({ exact, hit, id, reason }) => ({ exact, hit, id, reason }))).toEqual(
      judged.map(() => ({ exact: true, hit: true, id: "runner" })),
    );
  });

  test("alone carries the game's messages both ways, once each and in order", async () => {
    const player = await play("duel", `lane=${choice}`);
    const { page, room, expectLane, keep } = player;
    await expectLane(lane);
    const heard = [];
    room.onMessage("count", (client, count) => heard.push(count) && client.send("count", count));
    await page.evaluate(() => {
      window.echoes = [];
      window.sent = 0;
      duel.room.onMessage("count", (count) => echoes.push(count));
    });
    /** Sends the next messages, and gives how many have been sent once all have been echoed. */
    async function roundTrip(count, options) {
      await page.evaluate((more) => {
        while (more--) duel.room.send("count", sent++);
      }, count);
      return (await page.waitForFunction(() => echoes.length >= sent && sent, undefined, options)).jsonValue();
    }

    // Loopback may drop a datagram, and that gap waits for the first lane.
    // So this tries until three round trips have been made without it.
    for (let trips = 0; trips < 3; ) {
      await roundTrip(20);
      const unblock = blockFirstLane(player);
      for (trips = 0; trips < 3 && (await roundTrip(1, { timeout: 1000 }).catch(() => false)); ) trips++;
      unblock();
    }
    const total = await roundTrip(1);
    const all = Array.from({ length: total }, (_, count) => count);
    expect([heard, await page.evaluate(() => echoes)]).toEqual([all, all]);
    await expectLane(lane);
    await keep(`duel-${lane}`);

    room.netcode.stop();
    await page.waitForFunction(() => duel.match.status === "stopped");
    const { world, desyncs } = await page.evaluate(() => ({ world: duel.match.world, ...duel.match.stats }));
    expect([hashWorld(world), desyncs]).toEqual([hashWorld(room.netcode.world), 0]);
  });
});

test("by default a lane opens when the link loses packets, and closes when it has healed", async () => {
  const { page, expectLane } = await play("duel", "link=broadband");
  expect(await page.evaluate(() => handle.secondLane)).toBe("auto");
  await page.getByRole("button", { name: "poor" }).click();
  await expectLane("websocket");
  await page.getByRole("button", { name: "clean" }).click();
  await expectLane("none");
});

test("the panel's buttons change the lane", async () => {
  const { page, expectLane } = await play("duel", "lane=off");
  const steps = [["on", "websocket"], ...(online ? [["datagrams", "datagrams"]] : []), ["on", "websocket"]];
  for (const [name, lane] of [...steps, ["off", "none"]]) {
    await page.getByRole("button", { name, exact: true }).click();
    await expectLane(lane);
  }
  await page.getByRole("button", { name: "auto" }).click();
  await page.waitForFunction(() => handle.secondLane === "auto");
  await page.getByRole("button", { name: "poor" }).click();
  expect(await page.textContent("#link-figures")).toBe("75 ms up, 75 down, 5% lost");
});
