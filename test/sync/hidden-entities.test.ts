import { axis, defineNetcode, sphere, track } from "colyseus-netcode";
import { withNetcode } from "colyseus-netcode/server";
import { describe, expect, test } from "vitest";
import { clientOf } from "../support/internals.js";
import { cycle, Looks, OPTIONS } from "../support/looks.js";
import { simulate } from "../support/range.js";
import { versions } from "../support/versions.js";
import { defineFog } from "./fog.js";

const cases = versions.flatMap((v) => ["collection", "fields", "child"].map((hides) => ({ v, hides, name: v.name })));

describe.each(cases)("entities whose $hides a client may not see, on $name", ({ v, hides }) => {
  const fog = defineFog(v, hides);
  const game = defineNetcode({
    input: { run: axis() },
    entities: {
      units: track((state) => state.units, {
        position: fog.position,
        fields: { hp: "hold" },
        hitboxes: { body: sphere({ radius: 0.5 }) },
        predict: { fields: [fog.position[0]], step: (unit, { run }, { dt }) => (fog.place(unit).x += run * dt) },
      }),
    },
  });

  class Fog extends withNetcode(v.Room, game, OPTIONS) {
    verdicts = [];
    onCreate() {
      this.setState(new fog.State());
      this.netcode.onAction("fire", (_client, shot, seen) => this.verdicts.push(seen.confirmHitscan(shot)));
    }
    onJoin(client) {
      fog.show(client, this.add(client.sessionId, { y: -5 * this.clients.length }));
    }
    async onLeave(client) {
      const back = await this.allowReconnection(client, 60).catch(() => {});
      if (back) fog.carryOver(client, back);
    }
    add(id, place) {
      const unit = fog.unit(place);
      this.state.units.set(id, unit);
      return unit;
    }
  }

  async function start() {
    const { sim, room, join } = await simulate(v, Fog, game);
    const looks = new Looks(room);
    const [scout, blind] = [await join({ link: "broadband" }), await join({ link: "mobile" })];
    for (const player of [scout, blind]) {
      Object.assign(player, { client: room.clients.getById(player.id), stamps: [], events: [] });
      looks.follow(player, (nowMs) => (player.input = { run: cycle(nowMs, 300, [1, -1]) }));
      clientOf(player.net).hooks.on("stamp", ({ extras }) => extras && player.stamps.push(JSON.stringify(extras)));
      player.net.on("event", (name) => player.events.push(name));
    }
    sim.advance(500);
    return { sim, room, join, looks, scout, blind };
  }

  test("appear where they now are, and vanish, for one client only", async () => {
    const { sim, room, looks, scout, blind } = await start();
    const spy = room.add("spy", { y: 10 });
    for (let round = 1; round <= 3; round++) {
      // It moves only while hidden, so anything drawn between two places was never sent.
      fog.place(spy).x = round;
      spy.hp = round;
      sim.advance(300);
      fog.show(scout.client, spy);
      sim.advance(400);
      expect(fog.place(scout.net.entities.units.get("spy")).x).toBe(round);
      fog.hide(scout.client, spy);
      sim.advance(400);
      expect([...scout.net.entities.units.keys()]).toEqual([scout.id]);
    }

    looks.expectRewoundAsDrawn();
    const drawn = looks.drawnOf("units", "spy").map((unit) => `${fog.place(unit).x} ${unit.hp}`);
    expect([...new Set(drawn)]).toEqual(["1 1", "2 2", "3 3"]);
    expect(looks.drawnOf("units", "spy", blind.id)).toEqual([]);
    expect([scout.net.stats.corrections, blind.net.stats.corrections]).toEqual([0, 0]);
  });

  test("are rewound as drawn while they move and flicker, for a late joiner too", async () => {
    const { sim, room, join, looks } = await start();
    const units = [3, 4, 7, 13, 29].map((ticks) => [ticks, room.add(`unit ${ticks}`, { y: ticks })]);
    room.netcode.onTick(({ tick }) => {
      for (const [ticks, unit] of units) {
        if (tick % 2 === 0 && ticks !== 13) fog.place(unit).x += 0.05;
        room.clients.forEach((client, index) => {
          if ((tick + index) % ticks !== 0) return;
          (Math.floor((tick + index) / ticks) % 2 ? fog.show : fog.hide)(client, unit);
        });
      }
    });
    for (let joiners = 0; joiners < 3; joiners++) {
      sim.advance(710);
      looks.follow(await join({ link: "broadband" }));
    }
    sim.advance(1500);

    looks.expectRewoundAsDrawn();
    expect(looks.drawnOf("units", "unit 13").length).toBeGreaterThan(30);
  });

  test("are right after a reconnection, whatever changed meanwhile", async () => {
    const { sim, room, looks, scout } = await start();
    const [kept, lost, gained, dead] = ["kept", "lost", "gained", "dead"].map((id) => room.add(id, { y: 10 }));
    for (const unit of [kept, lost, dead]) fog.show(scout.client, unit);
    sim.advance(500);
    await scout.connection.drop();
    fog.hide(scout.client, lost);
    fog.show(scout.client, gained);
    room.state.units.delete("dead");
    for (const unit of [kept, lost]) fog.place(unit).x = 5;
    sim.advance(500);
    await scout.reconnect();
    await sim.advanceAsync(1000);
    const { units } = scout.net.entities;
    expect([...units.keys()].sort()).toEqual([scout.id, "gained", "kept"].sort());

    fog.show(room.clients.getById(scout.id), lost);
    sim.advance(1000);
    expect([kept, units.get("kept"), units.get("lost")].map((unit) => fog.place(unit).x)).toEqual([5, 5, 5]);
    looks.expectRewoundAsDrawn({ mayAdjust: true });
  });

  test("leak through no stamp, event, verdict or kill cam", async () => {
    const { sim, room, scout, blind } = await start();
    const spy = room.add("spy", { x: 0, y: 10 });
    fog.show(scout.client, spy);
    room.netcode.emit("born", undefined, { about: spy });
    sim.advance(500);
    room.netcode.cut(spy);
    room.netcode.emit("taunt", undefined, { about: spy });
    sim.advance(500);
    for (const { net, id } of [scout, blind]) {
      const { x, y } = fog.place(net.entities.units.get(id));
      net.send("fire", { origin: [x, y], direction: [-x, 10 - y] });
      net.send("fire", { origin: [x, y], direction: [0.8 - x, 10 - y] });
      sim.advance(300);
    }
    const killCam = ({ id }) => [...room.netcode.seenAt(room.netcode.nowMs - 100, id).entities.units.keys()];
    expect(killCam(scout)).toContain("spy");
    expect(killCam(blind)).toEqual([blind.id]);
    room.state.units.delete("spy");
    room.netcode.emit("died", undefined, { about: spy });
    sim.advance(500);

    expect(room.verdicts.map(({ hit, id }) => [hit, id])).toEqual([
      [true, "spy"],
      [false, "spy"],
      [false, undefined],
      [false, undefined],
    ]);
    expect(scout.events).toEqual(["born", "taunt", "died"]);
    // A stream has its ids in coded bytes.
    expect(scout.stamps.join()).toContain(game.layouts[0].stream ? "stream" : "spy");
    expect(blind.events).toEqual([]);
    expect(blind.stamps.join()).not.toMatch(new RegExp(`spy|${scout.id}`));
  });

  test("are not the subject of an event raised as they go out of sight", async () => {
    const { sim, room, scout } = await start();
    const spy = room.add("spy", { y: 10 });
    fog.show(scout.client, spy);
    sim.advance(500);
    fog.hide(scout.client, spy);
    room.netcode.emit("blinked", { to: [50, 50] }, { about: spy });
    room.netcode.emit("thunder");
    sim.advance(500);
    expect(scout.events).toEqual(["thunder"]);
  });
});

test.each(versions)("a tracked field that is more secret than the position is refused on $name", async (v) => {
  const { State } = defineFog(v, "fields");
  const game = defineNetcode({
    entities: { units: track((state) => state.units, { position: ["hp", "rank"], fields: { x: "linear" } }) },
  });
  class Fog extends withNetcode(v.Room, game) {
    onCreate() {
      this.setState(new State());
    }
  }
  await expect(v.simulate(Fog)).rejects.toThrow(/"x" is hidden from some clients that see its position/);
});
