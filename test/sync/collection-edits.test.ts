import { defineNetcode, track } from "colyseus-netcode";
import { withNetcode } from "colyseus-netcode/server";
import { describe, expect, test } from "vitest";
import { silenceWarnings, simulate } from "../support/range.js";
import { HIDINGS, silenceSchema, startWorld, TYPES } from "./edits.js";

test.each(HIDINGS.filter(({ hiding }) => hiding === "interest"))(
  "on $name, a new view that has one part of an entity is not given the others",
  async ({ v }) => {
    const Card = v.defineSchema({ value: "uint8" });
    const Unit = v.defineSchema({
      x: "number",
      y: "number",
      open: { type: Card, view: true },
      secret: { type: Card, view: true },
    });
    const State = v.defineSchema({ units: { map: Unit } });
    const game = defineNetcode({ entities: { units: track((state) => state.units, { position: ["x", "y"] }) } });
    class Table extends withNetcode(v.Room, game) {
      onCreate() {
        this.setState(new State());
      }
    }
    silenceSchema();
    const { sim, room, join } = await simulate(v, Table, game);
    const unit = new Unit({ open: new Card({ value: 1 }), secret: new Card({ value: 2 }) });
    room.state.units.set("unit", unit);
    const player = await join();
    sim.advance(200);
    const [client] = room.clients;
    client.view = new v.schema.StateView();
    client.view.add(unit.open);
    sim.advance(200);
    const { open, secret } = player.connection.room.state.units.get("unit");
    expect([open.value, secret?.value, client.view.has(unit.secret)]).toEqual([1, undefined, false]);
  },
);

describe.each(HIDINGS)("on $name, with $hiding hiding", ({ v, hiding }) => {
  /** 0.15 leaves what is hidden in a client's state. */
  const lingers = v.name === "0.15" && hiding === "own";

  async function start() {
    const world = await startWorld(v, hiding);
    const { sim, room, looks } = world;
    const player = await world.enter();
    room.netcode.onTick(() => {
      for (const unit of TYPES.flatMap(world.members)) unit.y += 1 / 1024;
    });
    const shown = (unit) => world.show(player, unit) ?? unit;
    const set = (type, key, unit = world.unit()) => room.state[type].set(key, unit).get(key);
    const push = (unit = world.unit()) => {
      room.state.list.push(unit);
      return unit;
    };
    sim.advance(300);
    return {
      ...world,
      player,
      shown,
      set,
      push,
      state: room.state,
      /** Every shot so far was exact, and the player has the entities that are due. */
      expectRight() {
        sim.advance(600);
        const tagsIn = (of) => TYPES.map((type) => [...(of[type]?.values() ?? [])].map(({ tag }) => tag).sort());
        const due = tagsIn(world.dueTo(player));
        expect(tagsIn(player.net.entities)).toEqual(due);
        if (!lingers) expect(tagsIn(player.connection.room.state)).toEqual(due);
        looks.expectRewoundAsDrawn({ atLeast: 5 });
        expect([...world.errors, ...world.mismatches]).toEqual([]);
      },
    };
  }

  test("a respawn out of view under the same key leaves no ghost", async () => {
    const { set, shown, unit, expectRight } = await start();
    shown(set("red", "enemy"));
    expectRight();
    const respawned = set("red", "enemy", unit(500));
    expectRight();
    shown(Object.assign(respawned, { x: 1 }));
    expectRight();
  });

  test.runIf(hiding === "own")("a new view leaves no ghost, and keeps what it is given again", async () => {
    const { set, push, shown, player, replaceView, expectRight } = await start();
    const [kept] = [set("red", "kept"), set("red", "lost"), push()].map(shown);
    expectRight();
    replaceView(player.client);
    shown(kept);
    expectRight();
  });

  test("an array that is edited by unshift and pop is drawn as it is", async () => {
    const { sim, state, push, shown, unit, expectRight } = await start();
    for (let i = 0; i < 3; i++) shown(push());
    for (let i = 0; i < 10; i++) {
      sim.advance(100);
      shown(state.list[0]);
      state.list.unshift(unit());
      state.list.pop();
    }
    expectRight();
  });

  test("an array that is replaced by a filtered copy keeps its other members", async () => {
    const { sim, state, push, shown, unit, expectRight } = await start();
    for (const x of [1, 2, 3, 4]) shown(push(unit(x)));
    push(unit(50));
    for (const x of [2, 4, 0]) {
      sim.advance(200);
      state.list = state.list.filter((each) => each.x !== x);
    }
    expectRight();
  });

  test.each([
    ["red", "blue"],
    ["red", "list"],
    ["list", "red"],
    ["red", "open"],
    ["open", "red"],
  ])("an entity that moves from %s to %s is drawn where it may be seen, and only there", async (from, to) => {
    const { state, set, push, shown, unit, expectRight } = await start();
    const put = (type, each) => (type === "list" ? push(each) : set(type, `${each.tag}`, each));
    const take = (each) =>
      from === "list" ? state.list.splice(state.list.indexOf(each), 1) : state[from].delete(`${each.tag}`);
    const units = [1, 50, 2, 50].map((x) => put(from, unit(x)));
    for (const each of units) if (each.x < 50) shown(each);
    expectRight();
    for (const each of units.slice(0, 2)) [take(each), put(to, each)];
    expectRight();
    for (const each of units.slice(2)) [put(to, each), take(each)];
    expectRight();
  });

  test.runIf(hiding !== "no")("16 views of 100 moving entities fit the default buffer", async () => {
    const warnings = silenceWarnings();
    const world = await start();
    const units = Array.from({ length: 100 }, (_, index) => world.set("red", `unit ${index}`));
    world.room.netcode.onTick(() => {
      for (const unit of units) unit.x += 0.0001;
    });
    const players = [world.player];
    while (players.length < 16) players.push(Object.assign(await world.enter("clean"), { onFrame() {} }));
    for (const player of players) for (const unit of units) world.show(player, unit);
    world.expectRight();
    expect(players.map(({ net }) => net.entities.red.size)).toEqual(players.map(() => 100));
    expect(warnings).toEqual([]);
  });

  test.runIf(hiding === "own" && !lingers)("a view that outgrows the buffer arrives whole", async () => {
    silenceWarnings();
    const { sim, state, set, shown, player, expectRight } = await start();
    for (let i = 0; i < 20; i++) shown(set("red", `${i}`.padEnd(5000)));
    expectRight();
    player.onFrame = () => {};
    sim.advance(200);
    await player.connection.drop();
    await player.reconnect();
    await sim.advanceAsync(500);
    expectRight();
    expect(player.connection.room.state.red.size).toBe(state.red.size);
  });

  test.runIf(hiding === "own" && !lingers)("clients that share a view all get its changes", async () => {
    const world = await startWorld(v, hiding);
    const players = [await world.enter(), await world.enter()];
    const units = ["first", "second"].map((key) => world.room.state.red.set(key, world.unit()).get(key));
    world.show(players[0], units[0]);
    world.sim.advance(300);
    Object.assign(players[1].client, { view: players[0].client.view, shown: players[0].client.shown });
    world.sim.advance(300);
    world.show(players[0], units[1]);
    world.sim.advance(600);
    for (const player of players) world.expectDrawnAsDue(player);
    world.looks.expectRewoundAsDrawn();
  });

  describe.runIf(hiding !== "no")("an event about an entity", () => {
    test.each(["before", "after"])(
      "that lives for 17 ms, raised %s it goes, reaches those who could see it",
      async (when) => {
        const { sim, room, state, set, shown, unit, player } = await start();
        const heard = [];
        for (let i = 0; i < 20; i++) {
          const grenade = set("red", `grenade ${i}`, unit(i % 2 ? 50 : 5));
          if (i % 2 === 0) heard.push(`bang ${shown(grenade).tag}`);
          sim.advance(17);
          if (when === "after") state.red.delete(`grenade ${i}`);
          room.netcode.emit(`bang ${grenade.tag}`, undefined, { about: grenade });
          state.red.delete(`grenade ${i}`);
          sim.advance(43);
        }
        sim.advance(400);
        expect(player.events).toEqual(heard);
      },
    );

    test.each([0, 120])("that joins a hidden collection %d ms later reaches those who then see it", async (laterMs) => {
      const { sim, room, set, shown, unit, player } = await start();
      const [near, far] = [unit(5), unit(50)];
      for (const [name, about] of Object.entries({ near, far })) room.netcode.emit(name, undefined, { about });
      sim.advance(laterMs);
      shown(set("red", "near", near));
      set("red", "far", far);
      sim.advance(1500);
      expect(player.events).toEqual(["near"]);
    });

    test("that never joins the state reaches nobody who would not have seen it", async () => {
      const { sim, room, unit, player } = await start();
      room.netcode.emit("far", undefined, { about: unit(50) });
      sim.advance(1500);
      expect(player.events).toEqual([]);
    });
  });
});
