// types.test.ts compiles this, with and without strictNullChecks. It is never run.

import { type Client, Room } from "@colyseus/core";
import { MapSchema, Schema, StateView } from "@colyseus/schema";
import {
  axis,
  defineNetcode,
  type EventData,
  integer,
  type NetcodeDefinition,
  type StepContext,
  track,
  typed,
} from "colyseus-netcode";
import { type ClientRoom, ConnectError, connectNetcode, type Net } from "colyseus-netcode/client";
import { useDraw } from "colyseus-netcode/react";
import { type NetcodeOptions, withNetcode } from "colyseus-netcode/server";
import * as z from "zod";

type Same<A, B> = (<T>() => T extends A ? 1 : 2) extends <T>() => T extends B ? 1 : 2 ? true : false;
const same = <A, B>(_proof: Same<A, B>) => {};

export class Player extends Schema {
  x = 0;
  y = 0;
  hp = 100;
  phase = 0;
  dead = false;
}
export class Crate extends Schema {
  x = 0;
  y = 0;
  weight = 1;
}
export class World extends Schema {
  players = new MapSchema<Player>();
  crates = new MapSchema<Crate>();
  lifts = new MapSchema<Crate>();
}

const lifts = track((state: World) => state.lifts, { position: ["x", "y"] });
const anyGame = (_context: StepContext) => {};

export const game = defineNetcode({
  version: "2",
  input: { run: axis(), slot: integer(0, 8) },
  actions: {
    equip: z.object({ slot: z.number() }),
    say: z.string().transform((text) => text.length),
    fire: typed<{ origin: number[] }>(),
    reload: typed(),
  },
  events: { hurt: z.object({ damage: z.number() }), won: typed<string>(), began: typed<{ at: Date }>(), over: typed() },
  effects: { land: typed<{ speed: number }>(), jump: typed() },
  entities: {
    players: track((state: World) => state.players, {
      position: ["x", "y"],
      fields: { phase: { loop: 1 } },
      life: { not: "dead" },
      predict: {
        fields: ["x"],
        step(_player, input, context) {
          const { seen, effect } = context;
          anyGame(context);
          same<typeof input.slot, number>(true);
          for (const other of seen("players").values()) {
            same<typeof other.phase, number>(true);
            // @ts-expect-error: not tracked.
            other.hp;
          }
          for (const crate of seen("crates").values()) {
            same<typeof crate.x, number>(true);
            // @ts-expect-error: only a player has it.
            crate.phase;
          }
          // @ts-expect-error: not tracked.
          seen("lifts").get("")?.weight;
          // @ts-expect-error: a typo.
          seen("playerz");
          effect("land", { speed: 1 });
          effect("jump");
          // @ts-expect-error: a typo.
          effect("jmup");
          // @ts-expect-error: its data is missing.
          effect("land");
        },
      },
    }),
    crates: track((state: World) => state.crates, { position: ["x", "y"] }),
    lifts,
  },
});
same<EventData<typeof game, "won">, string>(true);

// @ts-expect-error: a typo.
track((state: World) => state.players, { position: ["x", "y"], life: { not: "daed" } });
const players = (state: World) => state.players;
track(players, { position: ["x", "y"], fields: { hp: "linear" }, stream: { resolution: 1, fields: { hp: 1 } } });
// @ts-expect-error: a typo.
track(players, { position: ["x", "y"], fields: { hp: "linear" }, stream: { resolution: 1, fields: { hp: 1, ph: 1 } } });
// @ts-expect-error: not tracked.
track(players, { position: ["x", "y"], stream: { resolution: 1, fields: { hp: 1 } } });
// @ts-expect-error: neither a schema nor typed().
defineNetcode({ actions: { equip: { slot: 1 } }, entities: {} });

// @ts-expect-error: a typo.
withNetcode(Room, game, { interest: { StateView, radius: { players: 9, creates: 5 } } });
withNetcode(Room, game, { interest: { StateView, radius: 5, filter: (client) => client.sessionId !== "" } });
withNetcode(Room, game, { interest: { StateView, radius: 5, filter: (_client, entity) => entity.x > 0 } });
withNetcode(Room, game, {
  interest: { StateView, radius: { players: 5 }, filter: (_: Client, { hp }: Player) => hp > 0 },
});
withNetcode(Room, game, { interest: { lineOfSight: { speed: 5, types: ["players"] } } });
// @ts-expect-error: a typo.
withNetcode(Room, game, { interest: { lineOfSight: { speed: 5, types: ["palyers"] } } });
// @ts-expect-error: a crate has no hp.
withNetcode(Room, game, { interest: { StateView, radius: 5, filter: (_client, entity) => entity.hp > 0 } });

export class Declared extends withNetcode(Room, game, {
  interest: {
    StateView,
    radius: { players: 9 },
    filter: (_client, entity, type) => type !== "players" || entity.hp > 0,
  },
}) {
  static netcodeOptions: NetcodeOptions = { inspectShots: true };

  onCreate() {
    const { netcode } = this;
    netcode.configure({ maxRewindMs: 200 });
    // @ts-expect-error: a typo.
    netcode.configure({ interest: { StateView, radius: { playerz: 9 } } });
    netcode.onAction("equip", (_client, { slot }) => same<typeof slot, number>(true));
    netcode.onAction("say", (_client, length) => same<typeof length, number>(true));
    netcode.onAction("fire", (_client, shot) => shot.origin.length, {
      schema: z.object({ origin: z.array(z.number()) }),
    });
    // @ts-expect-error: the schema gives another type than was declared.
    netcode.onAction("fire", () => {}, { schema: z.string() });
    // @ts-expect-error: a typo.
    netcode.onAction("eqiup", () => {});
    netcode.emit("hurt", { damage: 1 }, { to: "someone" });
    netcode.emit("over");
    // @ts-expect-error: a typo.
    netcode.emit("hrut", { damage: 1 });
    // @ts-expect-error: another event's data.
    netcode.emit("hurt", "won");
    netcode.on("effect", (effect) => effect.name === "land" && effect.data.speed + effect.id.length);
    netcode.on("clientRefused", (client: Client, { code }) => code === "version" && client.leave());
    // @ts-expect-error: an inside.
    netcode.host;
    // @ts-expect-error: an inside.
    netcode.seenAt(0).rewind;
    same<Extract<keyof typeof netcode | keyof ReturnType<typeof netcode.seenAt>, symbol>, never>(true);
  }
}

export function useGame(room: ClientRoom) {
  const net = connectNetcode(room, game);
  net.send("equip", { slot: 1 });
  net.send("say", "hello");
  net.send("reload");
  // @ts-expect-error: a typo.
  net.send("eqiup", { slot: 1 });
  // @ts-expect-error: the wrong data.
  net.send("equip", { slot: "1" });
  // @ts-expect-error: its data is missing.
  net.send("equip");
  net.on("event", () => {});
  net.on("event", (name) => name.length);
  net.on("event", (name, data) => {
    if (name === "hurt") same<typeof data.damage, number>(true);
    if (name === "won") same<typeof data, string>(true);
    if (name === "began") same<typeof data.at, string>(true);
    // @ts-expect-error: a typo.
    if (name === "hrut") return;
  });
  net.on("effectCancelled", (effect) => effect.name === "land" && effect.data.speed + effect.tick);
  net.on("enter", (type, _id, entity) => type === "players" && entity.phase);
  // @ts-expect-error: the wrong type of argument.
  net.on("tier", (tier: number) => tier);
  net.on("leave", (_type, id) => id.length);
  net.on("error", (error) => error instanceof ConnectError && error.code === "version");
  // @ts-expect-error: an inside.
  net.on("stamp", () => {});
  same<Extract<keyof typeof net, "stream" | "picture" | "drawings" | symbol>, never>(true);
  useDraw(net, ({ entities }) => entities.players.size);
  const loose: [Net, NetcodeDefinition] = [net, game];
  return loose;
}

export const plain = defineNetcode({
  input: { run: axis() },
  entities: {
    players: track((state: World) => state.players, {
      position: ["x", "y"],
      predict: {
        fields: ["x"],
        step(_player, _input, { seen, effect }) {
          effect("anything", seen("players").get("")?.x);
          effect("nothing");
          seen<{ y: number }>("players").get("")?.y;
          // @ts-expect-error: a typo.
          seen("playerz");
        },
      },
    }),
  },
});

export class Undeclared extends withNetcode(Room, plain) {
  onCreate() {
    this.netcode.onAction("a", (_client, payload) => same<typeof payload, unknown>(true));
    this.netcode.onAction<string>("b", (_client, text) => text.length);
    this.netcode.onAction("c", (_client, slot) => slot.toFixed(), { schema: z.number() });
    this.netcode.emit("anything");
    const net = connectNetcode({} as ClientRoom, plain);
    net.send("anything");
    net.on("event", (name, data) => same<[typeof name, typeof data], [string, unknown]>(true));
  }
}

export const inputless = defineNetcode({
  entities: { crates: track((state: World) => state.crates, { position: ["x", "y"] }), lifts },
});

const walkers = track((state: World) => state.players, {
  position: ["x", "y"],
  predict: { fields: ["x"], step: (player, input: { run: number }, _: StepContext) => (player.x += input.run) },
});
defineNetcode({ input: { run: axis() }, effects: { jump: typed() }, entities: { walkers } });
// @ts-expect-error: its step needs another input.
defineNetcode({ input: { fly: axis() }, entities: { walkers } });

class Parts extends Schema {
  by = "";
  alive = true;
  speed = 0;
}
class Tank extends Crate {
  parts = new Parts();
}
const tanks = (state: { tanks: MapSchema<Tank> }) => state.tanks;
const position = ["x", "y"] as const;
const moved = ["x", "parts.speed"] as const;
track(tanks, {
  position,
  owner: "parts.by",
  life: "parts.alive",
  predict: { fields: ["x", "parts.speed"], step() {} },
});
track(tanks, {
  position,
  owner: (tank) => tank.parts.by,
  life: { not: "parts.alive" },
  predict: { fields: moved, step() {} },
});
// @ts-expect-error: a typo.
track(tanks, { position, owner: "parts.bye" });
// @ts-expect-error: not a string.
track(tanks, { position, owner: "parts.speed" });
// @ts-expect-error: not a string.
track(tanks, { position, owner: "weight" });
// @ts-expect-error: a typo.
track(tanks, { position, life: "parts.alvie" });
// @ts-expect-error: a typo.
track(tanks, { position, life: { not: "parts.daed" } });
// @ts-expect-error: a typo.
track(tanks, { position, predict: { fields: ["x", "parts.sped"], step() {} } });
// @ts-expect-error: a typo.
track(tanks, { position, predict: { fields: ["z", "parts.speed"], step() {} } });
// @ts-expect-error: two typos.
track(tanks, { position, predict: { fields: ["z", "parts.sped"], step() {} } });
const drive = (_body: Tank & { fuel: { left: number } }, _input: unknown) => {};
track(tanks, { position, predict: { fields: ["x", "fuel.left"], step: drive } });
// @ts-expect-error: a typo in a field that only the body has.
track(tanks, { position, predict: { fields: ["x", "fuel.lfet"], step: drive } });
