// A later Colyseus may rename a private member. Each is taken away in turn.
import { connectNetcode, connectRollback } from "colyseus-netcode/client";
import { withNetcode, withRollback } from "colyseus-netcode/server";
import { describe, expect, onTestFinished, test } from "vitest";
import { checkRoom } from "../../src/colyseus/members.js";
import { duel } from "../rollback/fixtures.js";
import { defineRange, rangeRoom, simulateRange } from "../support/range.js";
import { versions } from "../support/versions.js";

const game = defineRange();
const naming = (member) => new RegExp(`has no \\S*${member.replace("$", "\\$")}\\S* It supports Colyseus 0.15 to 0.18`);

function hide(object, path) {
  const keys = path.split(".");
  const last = keys.pop();
  const parent = keys.reduce((value, key) => value[key], object);
  Object.defineProperty(parent, last, { value: undefined, configurable: true, writable: true });
}

describe.each(versions)("Colyseus $name", (v) => {
  test.each(["_onMessage", "_onJoin", "_onLeave", "hasReservedSeat", "setSerializer", "roomName"])(
    "without Room.%s is refused by both mixins",
    (member) => {
      const own = Object.getOwnPropertyDescriptor(v.Room.prototype, member);
      delete v.Room.prototype[member];
      onTestFinished(() => Object.defineProperty(v.Room.prototype, member, own));
      expect(() => withNetcode(v.Room, game)).toThrow(naming(member));
      expect(() => withRollback(v.Room, duel())).toThrow(naming(member));
    },
  );

  test.each(["clock.now", "_events"])("without a room's %s fails to create it", async (path) => {
    const { room } = await simulateRange({ v });
    const later = Object.create(room, { clock: { value: Object.create(room.clock) } });
    hide(later, path);
    expect(() => checkRoom(room)).not.toThrow();
    expect(() => checkRoom(later)).toThrow(naming(path));
  });

  const inState = {
    "0.15": ["_serializer.applyPatches", "_serializer.useFilters", "state.setDirty"],
    later: ["_serializer.applyPatches", "_serializer.hasFilters", "_serializer.encoder.context", "state.setDirty"],
  };
  test.each(inState[v.name] ?? inState.later)("without %s fails to create a room", async (path) => {
    const Room = rangeRoom(v, game, { setup: (room) => hide(room, path) });
    await expect(v.simulate(Room)).rejects.toThrow(naming(path.slice(path.indexOf(".") + 1)));
  });

  test.each(["connection.isOpen", "dispatchMessage", "serializer.patch"])(
    "without a client room's %s is refused by both ways to connect",
    async (path) => {
      const { sim } = await simulateRange({ v });
      const { room } = await sim.join();
      hide(room, path);
      expect(() => connectNetcode(room, game)).toThrow(naming(path));
      expect(() => connectRollback(room, duel())).toThrow(naming(path));
    },
  );

  describe.runIf(v.name !== "0.15").each(["isChangeTreeVisible", "changes"])("without StateView.%s", (member) => {
    const later = () =>
      class extends v.schema.StateView {
        hidden = hide(this, member);
      };

    test("is refused for an area of interest", () => {
      const interest = { StateView: later(), radius: 10 };
      expect(() => withNetcode(v.Room, game, { interest })).toThrow(naming(member));
    });

    test("refuses a client that the game gave a view", async () => {
      const { sim, room, join } = await simulateRange({ v });
      room.onJoin = (client) => Object.defineProperty(client, "view", { value: new (later())() });
      const errors = [];
      (await join()).net.on("error", ({ message }) => errors.push(message));
      sim.advance(200);
      expect(errors).toEqual([expect.stringMatching(naming(member))]);
    });
  });
});

test("a Room that keeps its simulation under another name is refused", () => {
  class Room {
    roomName() {}
    _onMessage() {}
    _onJoin() {}
    _onLeave() {}
    hasReservedSeat() {}
    setSerializer() {}
    broadcastPatch() {}
  }
  expect(() => withNetcode(class extends Room {}, game)).toThrow(naming("_simulationInterval"));
});
