import { withNetcode } from "colyseus-netcode/server";
import { expect, test } from "vitest";
import { Looks } from "../support/looks.js";
import { defineRange, simulateRange, withTarget } from "../support/range.js";
import { describeVersion } from "../support/versions.js";
import { installed } from "./installed.js";

const load = async (folder, name) => describeVersion(name, await import(installed("too-old", folder, "index.ts")));
const naming = (member) => `has no ${member}. It supports Colyseus 0.15 to 0.18`;

test("@colyseus/core 0.15.0 is refused by name", async () => {
  await expect(simulateRange({ v: await load("core", "0.15") })).rejects.toThrow(naming("Room.clients.getById"));
});

test("colyseus.js 0.15.0 is refused by name", async () => {
  const { join } = await simulateRange({ v: await load("client", "0.15") });
  await expect(join()).rejects.toThrow(naming("room.connection.isOpen"));
});

test("Schema 3.0.42 is refused by name", async () => {
  await expect(simulateRange({ v: await load("schema", "0.16") })).rejects.toThrow(naming("Schema.~changes"));
});

test("@colyseus/core 0.16.0 with Schema 3.0.53 plays exactly, and is refused only for a state with views", async () => {
  const v = await load("views", "0.16");
  const { sim, room, join } = await simulateRange({ v, setup: withTarget });
  const looks = new Looks(room);
  looks.follow(await join({ link: "broadband" })).input = { strafe: 1 };
  sim.advance(3000);
  looks.expectRewoundAsDrawn();

  const State = v.defineSchema({ players: { map: v.defineSchema({ x: "number" }), view: true } });
  class Hiding extends withNetcode(v.Room, defineRange()) {
    onCreate() {
      this.setState(new State());
    }
  }
  await expect(v.simulate(Hiding)).rejects.toThrow("which came with @colyseus/core 0.16.17");
});
