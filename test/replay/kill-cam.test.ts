import { defineNetcode, sphere, track } from "colyseus-netcode";
import { connectKillCam } from "colyseus-netcode/client";
import { withNetcode } from "colyseus-netcode/server";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { clientOf, hostOf } from "../support/internals.js";
import { copyEntities, fireAtTarget, simulate, simulateRange, strafe } from "../support/range.js";
import { version, versions } from "../support/versions.js";

version("0.16").schema.Encoder.BUFFER_SIZE = 256 * 1024;

/** Keeps every clip, and a copy of each picture that it showed. */
function watch(player) {
  const killCam = connectKillCam(player.net);
  const seen = { killCam, clips: [], ended: [], pictures: [], wire: "" };
  killCam.on("start", (clip) => seen.clips.push(clip));
  killCam.on("end", (clip) => seen.ended.push(clip));
  player.net.on("update", () => killCam.current && seen.pictures.push(copyEntities(killCam.current.entities)));
  clientOf(player.net).hooks.on("stamp", ({ extras }) => {
    if (extras?.killCam) seen.wire += Buffer.from(extras.killCam[2]).toString("latin1");
  });
  return seen;
}

async function duel({ v = version("0.16"), historyMs = 4000, crowd = 0, request = {} } = {}) {
  const range = await simulateRange({
    v,
    options: { maxRewindMs: 500, historyMs },
    setup(room) {
      strafe(room, room.addTarget("target"));
      const others = Array.from({ length: crowd }, (_, i) => room.addTarget(`crowd ${i}`, { z: 10 + i }));
      room.netcode.onTick(({ tick }) => {
        for (const other of others) other.yaw = other.x = other.y = Math.sin(tick * other.z) / 10;
      });
      room.netcode.hits.onVerdict(({ shooter }) => room.netcode.killCam(victim.id, shooter, request));
    },
  });
  const victim = await range.join({ link: "broadband" });
  const killer = await range.join({ link: "mobile" });
  killer.input = { strafe: 0.2, yaw: 1 };
  victim.input = { forward: 0.3 };
  return { ...range, victim, killer };
}

test.each(versions)("ends on the killer's very picture, while the live game goes on, on Colyseus $name", async (v) => {
  const { sim, room, victim, killer } = await duel({ v, request: { data: { weapon: "rifle" } } });
  const seen = watch(victim);
  sim.advance(5000);
  killer.input.yaw = 2;
  sim.advance(17);
  fireAtTarget(killer);
  sim.advance(1000);
  const [clip] = seen.clips;
  expect(clip).toMatchObject({ killer: killer.id, data: { weapon: "rifle" }, durationMs: 3000, playing: true });
  const shots = [];
  clip.on("shot", (shot) => shots.push(shot));
  const { z } = victim.net.entities.players.get(victim.id);
  sim.advance(4000);

  expect(victim.net.entities.players.get(victim.id).z - z).toBeGreaterThan(5);
  expect([seen.killCam.current, seen.ended]).toEqual([undefined, [clip]]);
  expect(room.shots[0].verdict.exact).toBe(true);
  expect(shots).toMatchObject([{ hit: room.shots[0].verdict.hit, shooter: killer.id }]);
  expect(copyEntities(clip.entities, killer.id)).toEqual(killer.fired[0]);
  expect(clip.entities.players.get(killer.id).yaw).toBeCloseTo(2, 3);
  const moves = seen.pictures
    .slice(1, 180)
    .map(({ players }, i) => players[victim.id].z - seen.pictures[i].players[victim.id].z);
  for (const move of moves) expect(Math.abs(move - 0.03)).toBeLessThan(0.02);
});

test("ends on the fatal shot, though another of the killer's is judged later in that tick", async () => {
  const { sim, room, victim, killer } = await duel();
  const seen = watch(victim);
  const { killCam } = room.netcode;
  room.netcode.onAction("volley", (client, shot, picture) => {
    picture.confirmHitscan(shot);
    room.netcode.killCam = () => {};
    room.netcode.seenAt(room.netcode.nowMs, client).confirmHitscan(shot);
    room.netcode.killCam = killCam;
  });
  sim.advance(5000);
  const drawn = copyEntities(killer.net.entities, killer.id);
  killer.net.send("volley", { origin: [0, 1, 0], direction: [0, 0, -1] });
  sim.advance(5000);
  expect(copyEntities(seen.clips[0].entities, killer.id)).toEqual(drawn);
});

test.each(versions)("is unseen by a client without the player, on Colyseus $name", async (v) => {
  const warn = vi.spyOn(console, "warn");
  onTestFinished(() => warn.mockRestore());
  const { sim, room, victim, killer } = await duel({ v });
  const heard = [];
  victim.net.on("event", (name) => heard.push(name));
  sim.advance(1000);
  expect(room.netcode.killCam(victim.id, killer.id)).toBe(true);
  sim.advance(1000);
  victim.connection.room.onMessage("*", (type) => heard.push(type));
  room.netcode.killCam(victim.id, killer.id);
  sim.advance(1000);
  expect([heard, warn.mock.calls]).toEqual([[], []]);
});

test("says when history is too short, and by default takes what there is", async () => {
  const { sim, room, victim, killer } = await duel({ historyMs: 1000 });
  const seen = watch(victim);
  sim.advance(3000);
  expect(() => room.netcode.killCam(victim.id, killer.id, { durationMs: 3000 })).toThrow(
    "3000 ms were asked for, but the room keeps 1000 ms of history. Give withNetcode { historyMs: 3500 }",
  );
  expect(() => room.netcode.killCam(victim.id, undefined)).toThrow("the victim and the killer");
  expect(room.netcode.killCam("a bot", killer.id)).toBe(false);
  room.netcode.killCam(victim.id, killer.id);
  sim.advance(500);
  expect(seen.clips[0].durationMs).toBeGreaterThan(600);
});

test("shows a bot's kill, and that of a killer who has left; a new one replaces the old", async () => {
  const { sim, room, victim, killer } = await duel();
  const seen = watch(victim);
  sim.advance(4000);
  await killer.connection.leave();
  room.netcode.killCam(victim.id, killer.id);
  sim.advance(400);
  expect(seen.killCam.current.entities.players.has(killer.id)).toBe(true);
  room.netcode.killCam(victim.id, "turret");
  sim.advance(400);
  expect([seen.ended.length, seen.killCam.current.killer]).toEqual([1, "turret"]);
  seen.killCam.skip();
  expect([seen.ended.length, seen.killCam.current]).toEqual([2, undefined]);
});

test("shows an entity only from its birth to its removal", async () => {
  const { sim, room, victim, killer } = await duel();
  const seen = watch(victim);
  sim.advance(3000);
  room.addTarget("visitor");
  sim.advance(1000);
  room.state.targets.delete("visitor");
  sim.advance(1000);
  room.netcode.killCam(victim.id, killer.id);
  sim.advance(400);
  const clip = seen.killCam.current;
  const shownAt = (timeMs) => {
    clip.seek(timeMs);
    return clip.entities.targets.has("visitor");
  };
  expect([900, 1400, 1900, 2400].map(shownAt)).toEqual([false, true, true, false]);
});

test.each([
  [16, 8500, 3000, 700],
  [300, 50_000, 3000, 1500],
  [2000, 50_000, 1000, 2500],
])("with %i moving entities, no stamp is over %i bytes", async (crowd, maxBytes, leastMs, withinMs) => {
  const { sim, victim, killer } = await duel({ crowd });
  const killCam = connectKillCam(victim.net);
  sim.advance(3500);
  const sizes = [];
  let before = victim.net.stats.bytesReceived;
  clientOf(victim.net).hooks.on("stamp", () => sizes.push(-before + (before = victim.net.stats.bytesReceived)));
  fireAtTarget(killer);
  for (let ms = 0; ms < withinMs && !killCam.current; ms += 50) sim.advance(50);
  expect(Math.max(...sizes)).toBeLessThan(maxBytes);
  const clip = killCam.current;
  expect(clip.durationMs).toBeGreaterThanOrEqual(leastMs);
  clip.seek(Infinity);
  expect(copyEntities(clip.entities, killer.id)).toEqual(killer.fired[0]);
});

test("a room keeps no views until a client plays kill cams, and sends none to the others", async () => {
  const { sim, room, victim, killer } = await duel();
  sim.advance(1000);
  expect(hostOf(room).events.has("stepped")).toBe(false);
  watch(victim);
  sim.advance(200);
  expect(hostOf(room).events.has("stepped")).toBe(true);

  const parts = [];
  clientOf(killer.net).hooks.on("stamp", ({ extras }) => extras?.killCam && parts.push(extras.killCam));
  room.netcode.killCam(killer.id, victim.id);
  sim.advance(2000);
  expect(parts).toEqual([]);
});

test("comes again after a reconnection", async () => {
  const { sim, room, victim, killer } = await duel({ v: version("0.17") });
  const seen = watch(victim);
  const { net } = victim;
  sim.advance(6000);
  victim.connection.drop();
  await sim.advanceAsync(100);
  await victim.reconnect();
  await sim.advanceAsync(1000);
  room.netcode.killCam(victim.id, killer.id);
  sim.advance(1000);
  expect([victim.net === net, seen.clips.length]).toEqual([true, 1]);
});

test.each([0, 1000])("is whole and smooth though the room has kept views for only %i ms", async (loggedMs) => {
  const { sim, room, victim, killer } = await duel();
  sim.advance(5000);
  const seen = watch(victim);
  sim.advance(loggedMs);
  room.netcode.killCam(victim.id, killer.id);
  sim.advance(4000);
  expect(seen.clips[0].durationMs).toBe(3000);
  const places = seen.pictures.slice(1, 180).map(({ players }) => players[victim.id].z);
  for (let i = 1; i < places.length; i++) expect(Math.abs(places[i] - places[i - 1] - 0.03)).toBeLessThan(0.029);
});

describe.each(versions.slice(1))("hidden entities, on Colyseus $name", (v) => {
  /** "spy" is hidden from the victim, "mole" from the killer, and "banker" has tagged fields that only the killer gets. */
  async function fog(request, { hideKiller = false, late = false } = {}) {
    const tagged = (type) => ({ type, view: 1 });
    const Unit = v.defineSchema({ name: "string", x: tagged("number"), y: tagged("number"), plan: tagged("string") });
    const State = v.defineSchema({ units: { map: Unit, view: true } });
    const shape = { position: ["x", "y"], fields: { plan: "hold" }, hitboxes: { body: sphere({ radius: 0.4 }) } };
    const game = defineNetcode({ entities: { units: track((state) => state.units, shape) } });
    class Fog extends withNetcode(v.Room, game, { historyMs: 4000 }) {
      onCreate() {
        this.setState(new State());
        this.netcode.onAction("fire", (_, shot, seen) => seen.confirmHitscan(shot, { muzzle: false }));
      }
      onJoin(client) {
        client.view = new v.schema.StateView();
      }
    }
    const { sim, room, join } = await simulate(v, Fog, game);
    const [victim, killer] = [await join(), await join()];
    const show = (client, id, withTag = true) => {
      const { view } = room.clients.find(({ sessionId }) => sessionId === client.id);
      view.add(room.state.units.get(id));
      if (withTag) view.add(room.state.units.get(id), 1);
    };
    const ids = [victim.id, killer.id, "spy", "mole", "banker", "late"];
    for (const [y, id] of ids.entries()) room.state.units.set(id, new Unit({ x: 5, y, plan: `plan of ${id}` }));
    for (const id of [victim.id, killer.id, "spy", "banker", "late"]) show(killer, id);
    for (const id of [victim.id, "mole", ...(hideKiller ? [] : [killer.id])]) show(victim, id);
    show(victim, "banker", false);
    let seen = late ? undefined : watch(victim);
    sim.advance(3000);
    room.state.units.get("late").plan = "known";
    show(victim, "late");
    sim.advance(1000);
    for (const y of [2, 0]) killer.net.send("fire", { origin: [0, y], direction: [1, 0] });
    sim.advance(100);
    seen ??= watch(victim);
    room.netcode.killCam(victim.id, killer.id, request);
    sim.advance(4000);
    const names = (id) => (id === victim.id ? "victim" : id === killer.id ? "killer" : id);
    return {
      shown: [...new Set(seen.pictures.flatMap(({ units }) => Object.keys(units).map(names)))].sort(),
      targets: [...seen.clips[0].shots()].map(({ id }) => names(id)),
      wire: seen.wire,
    };
  }

  test("are in no byte that is sent, and nor are hidden fields or the past of what is now visible", async () => {
    const { shown, targets, wire } = await fog({});
    expect([shown, targets]).toEqual([["killer", "late", "victim"], ["victim"]]);
    expect(wire).toContain("known");
    expect(wire).not.toMatch(/spy|mole|banker|plan of late/);
  });

  test.each([false, true])("are not given away by a clip from before the log, with reveal %s", async (reveal) => {
    const { shown, wire } = await fog({ reveal }, { late: true });
    expect(shown).toEqual(reveal ? ["banker", "killer", "late", "spy", "victim"] : ["killer", "late", "victim"]);
    expect(wire).not.toMatch(reveal ? /mole/ : /spy|mole|banker|plan of late/);
  });

  test("a hidden killer's shots are left out too", async () => {
    const { shown, targets } = await fog({}, { hideKiller: true });
    expect([shown, targets]).toEqual([["late", "victim"], []]);
  });

  test("are shown where the game allows it, if the killer saw them", async () => {
    expect((await fog({ reveal: (_, id) => id === "spy" })).shown).toEqual(["killer", "late", "spy", "victim"]);
    expect(await fog({ reveal: true }, { hideKiller: true })).toMatchObject({
      shown: ["banker", "killer", "late", "spy", "victim"],
      targets: ["spy", "victim"],
    });
  });
});

test("hides what @filter hid from the victim, on Colyseus 0.15", async () => {
  const v = version("0.15");
  const Unit = v.defineSchema({ x: "number", y: "number" });
  const State = v.defineSchema({ units: { map: Unit } });
  let victimId = "";
  v.schema.filterChildren((client, id) => id !== "spy" || client.sessionId !== victimId)(State.prototype, "units");
  const game = defineNetcode({ entities: { units: track((state) => state.units, { position: ["x", "y"] }) } });
  class Fog extends withNetcode(v.Room, game, { historyMs: 4000 }) {
    onCreate() {
      this.setState(new State());
      for (const id of ["spy", "guard"]) this.state.units.set(id, new Unit());
    }
    onJoin(client) {
      victimId ||= client.sessionId;
    }
  }
  const { sim, room, join } = await simulate(v, Fog, game);
  const [victim, killer] = [await join(), await join()];
  const seen = watch(victim);
  sim.advance(4000);
  room.netcode.killCam(victim.id, killer.id);
  sim.advance(1000);
  expect([...killer.net.entities.units.keys()]).toContain("spy");
  expect([...seen.killCam.current.entities.units.keys()]).toEqual(["guard"]);
  expect(seen.wire).not.toContain("spy");
});
