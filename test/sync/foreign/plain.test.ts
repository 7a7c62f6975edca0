import { connectNetcode } from "colyseus-netcode/client";
import { describe, expect, test, vi } from "vitest";
import { defineMixed, simulateMixed } from "../../support/mixed.js";
import { ping, SPEED } from "../../support/range.js";
import { version, versions } from "../../support/versions.js";

const median = (values) => values.toSorted((a, b) => a - b)[values.length >> 1];

describe.each(versions)("on $name", (v) => {
  test("one message moves a plain client once a tick, until the next", async () => {
    const { sim, room, joinPlain, bodyOf } = await simulateMixed({ v });
    const player = await joinPlain();
    sim.advance(500);
    player.room.send("move", { move: 1 });
    sim.advance(1000);
    player.room.send("move", { move: 0 });
    sim.advance(500);
    expect(bodyOf(player).x).toBeCloseTo(SPEED, 0);
    expect(room.netcode.kindOf(player.id)).toBe("plain");
  });

  test("a plain client on the mobile link is rewound to within 200 mm at the median, and never exactly", async () => {
    const { sim, room, joinPlain } = await simulateMixed({ v });
    const player = await joinPlain({ link: "mobile" });
    sim.advance(2000);
    sim.everyFrame(() => player.fire(), { fps: 20 });
    sim.advance(5000);
    expect(median(room.shots.map(({ shot, x }) => Math.abs(shot.drawnX - x)))).toBeLessThan(0.2);
    expect(room.shots.filter(({ verdict }) => verdict.hit).length).toBeGreaterThan(0.9 * room.shots.length);
    for (const { verdict } of room.shots) expect(verdict).toMatchObject({ exact: false, adjusted: "estimated" });
    const stats = room.netcode.stats();
    expect(stats.rewindMs.count).toBe(room.shots.length);
    expect(stats.verdicts.hit).toBeGreaterThan(50);
    expect(stats.clients[player.id]).toMatchObject({ kind: "plain", connected: true, refusals: {} });
    expect(stats.tiers.full + stats.tiers.reduced).toBe(1);
  });
});

test("without otherClients a plain client is not stepped, and seenBy still knows its ping", async () => {
  const { sim, room, joinPlain, bodyOf } = await simulateMixed({ options: { otherClients: false } });
  const player = await joinPlain({ link: ping(120), options: { y: 5 } });
  sim.advance(2000);
  player.fire();
  sim.advance(200);
  expect(bodyOf(player).y).toBe(5);
  expect(Math.abs(room.shots[0].verdict.grantedMs - 220)).toBeLessThan(20);
  expect(() => room.netcode.setInput(player.id, {})).toThrow("{ otherClients: true }");
});

test("a ping that is never answered does not end the measuring", async () => {
  const { sim, room, joinPlain } = await simulateMixed();
  const player = await joinPlain({ link: ping(40) });
  sim.advance(1000);
  vi.spyOn(room.clients[0].ref, "ping").mockImplementationOnce(() => {});
  player.connection.setLink(ping(140));
  sim.advance(8000);
  expect(room.netcode.clientStats(player.id).pingMs).toBeCloseTo(140, -1);
});

test("a plain client whose link goes silent stands still until it is back, and a stalled server blames nobody", async () => {
  const { sim, room, joinPlain, bodyOf } = await simulateMixed();
  const player = await joinPlain({ link: ping(60) });
  const statuses = [];
  room.netcode.on("status", (_, status) => statuses.push(status));
  player.room.send("move", { move: 1 });
  sim.advance(4000);
  sim.stallServer(4000);
  sim.advance(5000);
  expect(statuses).toEqual([]);
  player.connection.stall(8000, "up");
  sim.advance(3500);
  const { x } = bodyOf(player);
  sim.advance(4000);
  expect([bodyOf(player).x, statuses]).toEqual([x, ["silent"]]);
  expect(room.netcode.clientStats(player.id).silent).toBe(true);
  sim.advance(2500);
  expect(statuses).toEqual(["silent", "connected"]);
  expect(bodyOf(player).x).toBeGreaterThan(x + SPEED);
});

test("with holdMs, a control that is no longer sent is let go, while others go on", async () => {
  const { sim, room, joinPlain, bodyOf } = await simulateMixed({ options: { otherClients: { holdMs: 100 } } });
  const player = await joinPlain();
  sim.everyFrame(() => player.room.send("move", { jump: true }));
  const stop = sim.everyFrame(() => player.room.send("move", { move: 1 }), { fps: 20 });
  sim.advance(1000);
  stop();
  sim.advance(2000);
  expect(bodyOf(player).x).toBeGreaterThan(0.95 * SPEED);
  expect(bodyOf(player).x).toBeLessThan(1.15 * SPEED);
  expect(room.applied.at(-1)).toMatchObject({ move: 0, jump: true });
});

test("a flood of messages gains no speed, and a value past its limit is held to it", async () => {
  const { sim, joinPlain, bodyOf } = await simulateMixed();
  const player = await joinPlain();
  let count = 0;
  sim.everyFrame(() => player.room.send("move", { move: 50, jump: ++count % 2 === 0 }), { fps: 1000 });
  sim.advance(2000);
  expect(bodyOf(player).x).toBeGreaterThan(1.9 * SPEED);
  expect(bodyOf(player).x).toBeLessThanOrEqual(2 * SPEED + 1e-9);
});

test("a tap between two ticks gets a tick, a press lasts for one, and a field that is left out stays", async () => {
  const { sim, room, joinPlain } = await simulateMixed();
  const player = await joinPlain();
  sim.advance(500);
  player.room.send("move", { move: -1 });
  for (const message of [{ jump: true }, { jump: false }, { fire: true }]) player.room.send("move", message);
  for (let i = 0; i < 100; i++) player.room.send("move", { move: -1 });
  sim.advance(500);
  expect(room.applied.filter(({ jump }) => jump)).toMatchObject([{ move: -1 }]);
  expect(room.applied.filter(({ fire }) => fire)).toHaveLength(1);
  expect(room.applied.at(-1)).toMatchObject({ move: -1, jump: false, fire: false });
});

test("nonsense in a message is counted and changes nothing", async () => {
  const { sim, room, joinPlain } = await simulateMixed();
  const player = await joinPlain();
  sim.advance(100);
  const nonsense = [null, 7, { moev: 0 }, { move: "left" }, { move: Infinity }, { move: { valueOf: 1, toString: 1 } }];
  for (const message of [{ move: 1 }, ...nonsense]) player.room.send("move", message);
  sim.advance(200);
  expect(room.applied.at(-1).move).toBe(1);
  expect(room.netcode.clientStats(player.id).refusals).toEqual({ "invalid-input": nonsense.length });
});

test("a client that withholds its hello and sends nothing falls all the same", async () => {
  const { sim, joinPlain, bodyOf } = await simulateMixed();
  const player = await joinPlain({ options: { y: 5 } });
  sim.advance(1500);
  expect(bodyOf(player).y).toBe(0);
});

test.each([true, false])(
  "ending the hello in the air does not hang there, with otherClients: %s",
  async (otherClients) => {
    const { sim, room, join, bodyOf } = await simulateMixed({ options: { otherClients } });
    const player = await join();
    player.input = { jump: true };
    sim.advance(500);
    expect(bodyOf(player).y).toBeGreaterThan(0.5);
    player.stopLoop();
    player.net.dispose();
    sim.advance(1500);
    expect(bodyOf(player).y).toBe(0);
    expect(room.netcode.kindOf(player.id)).toBe("netcode");
  },
);

test("old messages add nothing to the speed of a client that then says hello", async () => {
  const game = defineMixed();
  const { sim, room, joinPlain, bodyOf } = await simulateMixed({ game });
  const player = await joinPlain();
  sim.everyFrame(() => player.room.send("move", { move: 1 }));
  sim.advance(1000);
  const net = connectNetcode(player.room, game);
  sim.everyFrame((nowMs) => net.update(nowMs, { move: 1 }));
  sim.advance(3000);
  expect(bodyOf(player).x).toBeGreaterThan(3.7 * SPEED);
  expect(bodyOf(player).x).toBeLessThanOrEqual(4 * SPEED + 1e-9);
  expect(room.netcode.kindOf(player.id)).toBe("netcode");
});

test("a plain client that drops lets go of its controls, and plays on when it is back", async () => {
  const { sim, room, joinPlain, bodyOf } = await simulateMixed({ v: version("0.16") });
  const player = await joinPlain({ link: ping(60) });
  player.room.send("move", { move: 1 });
  sim.advance(1000);
  player.connection.drop();
  await sim.advanceAsync(500);
  expect(room.netcode.clientStats(player.id).connected).toBe(false);
  const { x } = bodyOf(player);
  player.connection.setLink(ping(160));
  await player.connection.reconnect();
  sim.advance(3000);
  expect(bodyOf(player).x).toBe(x);
  player.connection.room.send("move", { move: 1 });
  sim.advance(1000);
  expect(bodyOf(player).x).toBeGreaterThan(x + 5);
  expect(room.netcode.clientStats(player.id).pingMs).toBeCloseTo(160, -1);
});

test("a shot that step raises is judged at the estimate for its message", async () => {
  const { sim, room, joinPlain } = await simulateMixed();
  const player = await joinPlain({ link: ping(150) });
  sim.advance(2000);
  const drawn = [];
  sim.everyFrame(() => player.room.send("move", { fire: drawn.push(player.drawnX()) > 0 }), { fps: 10 });
  sim.advance(3000);
  expect(room.shots.length).toBeGreaterThan(25);
  for (const [index, { x, verdict }] of room.shots.entries()) {
    expect(Math.abs(x - drawn[index])).toBeLessThan(0.05);
    expect(verdict.adjusted).toBe("estimated");
  }
});

test("an estimate has the room's cap and its muzzle check", async () => {
  const { sim, room, joinPlain } = await simulateMixed({ options: { maxRewindMs: 300 } });
  const player = await joinPlain({ link: ping(260) });
  sim.advance(3000);
  player.fire();
  player.fire({ origin: [0, 0, -9] });
  sim.advance(300);
  expect(room.shots[0].verdict.adjusted).toBe("cap");
  expect(room.shots[0].verdict.grantedMs).toBeCloseTo(300, 3);
  expect(room.shots[1].verdict.reason).toBe("bad-origin");
});

test("an estimate lacks what was hidden from that client", async () => {
  const v = version("0.18");
  const { sim, room, joinPlain } = await simulateMixed({ view: true });
  const [blind, seeing] = [await joinPlain({ link: ping(60) }), await joinPlain({ link: ping(60) })];
  for (const client of room.clients) client.view = new v.schema.StateView();
  room.clients.getById(seeing.id).view.add(room.state.targets.get("target"));
  sim.advance(1000);
  blind.fire();
  seeing.fire();
  sim.advance(200);
  expect(room.shots.map(({ by, x }) => [by, x !== undefined])).toEqual([
    [blind.id, false],
    [seeing.id, true],
  ]);
});

test("with shared prediction a plain client is stepped once a tick, and sees the others in the past", async () => {
  const game = defineMixed({ predict: { shared: true } });
  const { sim, room, join, joinPlain, bodyOf } = await simulateMixed({ game });
  const [ours, plain] = [await join(), await joinPlain({ link: ping(100) })];
  ours.input = { move: -1 };
  sim.advance(1000);
  plain.room.send("move", { move: 1 });
  sim.advance(500);
  const { x } = bodyOf(plain);
  let ticks = 0;
  room.netcode.onTick(() => ticks++);
  sim.advance(1000);
  expect(bodyOf(plain).x - x).toBeCloseTo((SPEED * ticks) / 60, 6);
  const behind = room.netcode.seenBy(plain.id).entities.players.get(ours.id).x - bodyOf(ours).x;
  expect(Math.abs(behind - 0.2 * SPEED)).toBeLessThan(0.11);
});

test("mistakes are named", async () => {
  const { room, joinPlain } = await simulateMixed();
  const { id } = await joinPlain();
  expect(() => room.netcode.seenBy(id, { delayMs: -1 })).toThrow("delayMs is -1");
  expect(() => room.netcode.seenBy(id, { delay: 100 })).toThrow('no option "delay"');
  expect(() => room.netcode.seenBy(id, 100)).toThrow("{ delayMs }");
  expect(room.netcode.kindOf("nobody")).toBeUndefined();
  await expect(simulateMixed({ options: { otherClients: { delay: 1 } } })).rejects.toThrow('no option "delay"');
});
