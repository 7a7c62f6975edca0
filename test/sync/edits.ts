import { defineNetcode, sphere, track } from "colyseus-netcode";
import { withNetcode } from "colyseus-netcode/server";
import { expect, onTestFinished, vi } from "vitest";
import { changesOf } from "../../src/colyseus/schema.js";
import { Looks } from "../support/looks.js";
import { silenceWarnings, simulate } from "../support/range.js";
import { versions } from "../support/versions.js";

/** Two maps and an array that the room may hide, and a map that it never does. */
export const TYPES = ["red", "blue", "list", "open"];
export const RADIUS = 10;

export const HIDINGS = versions.flatMap((v) =>
  ["no", "own", ...(v.name === "0.15" ? [] : ["interest"])].map((hiding) => ({ v, hiding, name: v.name })),
);

/** Schema's decoder logs each reference that it has lost. Returns the warnings. */
export function silenceSchema() {
  const error = vi.spyOn(console, "error").mockImplementation(() => {});
  onTestFinished(() => error.mockRestore());
  return silenceWarnings();
}

const shape = { position: ["x", "y"], fields: { tag: "hold" }, hitboxes: { body: sphere({ radius: 0.5 }) } };
const game = defineNetcode({
  entities: Object.fromEntries(TYPES.map((type) => [type, track((state) => state[type], shape)])),
});

/**
 * A room whose units each have a `tag` of their own. `hiding` is "own" for the game's own views or filters,
 * "interest" for an area around the origin, or "no".
 */
export async function startWorld(v, hiding, seed = 1) {
  const filters = hiding === "own" && v.name === "0.15";
  const view = hiding !== "no" && !filters;
  const Unit = v.defineSchema({ x: "number", y: "number", tag: "uint16" });
  const State = v.defineSchema({
    red: { map: Unit, view },
    blue: { map: Unit, view },
    list: { array: Unit, view },
    open: { map: Unit },
  });
  for (const type of filters ? TYPES.slice(0, 3) : []) {
    v.schema.filterChildren((client, _key, unit) => client.shown.has(unit))(State.prototype, type);
  }
  const radius = { red: RADIUS, blue: RADIUS, list: RADIUS };
  const options = hiding === "interest" ? { interest: { StateView: v.schema.StateView, radius, hysteresis: 0 } } : {};
  const [errors, mismatches] = [[], []];
  class World extends withNetcode(v.Room, game, options) {
    onCreate() {
      this.setState(new State());
      this.stopListening = this.netcode.on("mismatch", (_client, mismatch) => mismatches.push(mismatch));
    }
    onJoin(client) {
      if (hiding === "own") replaceView(client);
      if (hiding === "interest") this.netcode.interest.centreOn(client, [0, 0]);
    }
    async onLeave(client) {
      const back = await this.allowReconnection(client, 60).catch(() => {});
      if (back) Object.assign(back, { view: client.view, shown: client.shown });
    }
    onUncaughtException(error) {
      errors.push(error.cause?.stack);
    }
  }
  function replaceView(client) {
    client.shown = new Set();
    if (view) client.view = new v.schema.StateView();
  }

  const { sim, room, join } = await simulate(v, World, game, seed);
  const looks = new Looks(room);
  let tags = 0;
  const members = (type) => [...room.state[type].values()];
  const maySee = ({ client }, type, unit) =>
    type === "open" || hiding === "no" || (hiding === "own" ? client.shown.has(unit) : Math.abs(unit.x) <= RADIUS);
  const describe = (units) => [...new Set(units.map(({ tag, x, y }) => `${tag} at ${x}, ${y}`))].sort();
  const byType = (pick) => Object.fromEntries(TYPES.map((type) => [type, describe(pick(type))]));
  const dueTo = (player) =>
    Object.fromEntries(TYPES.map((type) => [type, members(type).filter((unit) => maySee(player, type, unit))]));

  return {
    game,
    sim,
    room,
    looks,
    errors,
    mismatches,
    members,
    replaceView,
    dueTo,
    unit: (x = 0) => new Unit({ x, y: 0, tag: ++tags }),
    async enter(link = "broadband") {
      const player = looks.follow(await join({ link }));
      player.events = [];
      player.net.on("event", (name) => player.events.push(name));
      return Object.assign(player, { client: room.clients.getById(player.id) });
    },
    /** These do nothing unless the game keeps its own views. */
    show({ client }, unit) {
      if (hiding !== "own" || client.shown.has(unit)) return;
      // Schema 3 and 4 throw for an entity that `unshift` has put in an array since the last patch.
      if (client.view && !changesOf(unit).parent) return;
      client.shown.add(unit);
      client.view?.add(unit);
    },
    hide({ client }, unit) {
      if (client.shown?.delete(unit)) client.view?.remove(unit);
    },
    expectDrawnAsDue(player) {
      expect(byType((type) => [...player.net.entities[type].values()])).toEqual(byType((type) => dueTo(player)[type]));
    },
  };
}
