import { describe, expect, test } from "vitest";
import { namedRandom } from "../../src/testing/link.js";
import { hostOf } from "../support/internals.js";
import { HIDINGS, silenceSchema, startWorld, TYPES } from "./edits.js";

const SEEDS = Array.from({ length: Number(process.env.SEEDS ?? 4) }, (_, index) => index + 1);

/** Every edit, each of which does nothing where it has nothing to work on. */
function editsOf(v, world, players, random) {
  const { state } = world.room;
  const pick = (list) => list[Math.floor(random() * list.length)];
  const somewhere = () => Math.floor(random() * 32) - 16;
  const key = () => `k${Math.floor(random() * 6)}`;
  const index = () => Math.floor(random() * state.list.length);
  const map = () => state[pick(["red", "blue", "open"])];
  const all = () => TYPES.flatMap(world.members);
  const made = [];
  const fresh = () => made[made.push(world.unit(somewhere())) - 1];
  const put = (unit, type = pick(TYPES)) => {
    if (world.members(type).includes(unit)) return;
    if (type === "list") state.list.push(unit);
    else state[type].set(key(), unit);
    for (const player of players) if (random() < 0.5) world.show(player, unit);
  };
  const take = (unit, type) => {
    if (type === "list") state.list.splice(state.list.indexOf(unit), 1);
    else state[type].delete([...state[type].keys()].find((id) => state[type].get(id) === unit));
  };
  const withMember = (edit) => () => {
    const type = pick(TYPES);
    const unit = pick(world.members(type));
    if (unit) edit(unit, type, pick(TYPES.filter((other) => other !== type)));
  };
  return {
    add: () => put(fresh()),
    push: () => put(fresh(), "list"),
    delete: withMember(take),
    replace: () => map().set(key(), fresh()),
    clear: () => random() < 0.3 && state[pick(TYPES)].clear(),
    teleport: withMember((unit) => (unit.x = somewhere())),
    show: withMember((unit) => world.show(pick(players), unit)),
    hide: withMember((unit) => world.hide(pick(players), unit)),
    spliceIn: () => state.list.length > 0 && state.list.splice(index(), 1, fresh()),
    assign: () => state.list.length > 0 && (state.list[index()] = fresh()),
    sort: () => state.list.sort((a, b) => a.x - b.x),
    reverse: () => state.list.reverse(),
    shift: () => state.list.shift(),
    unshift: () => state.list.unshift(fresh()) > 3 && state.list.pop(),
    move: withMember((unit, from, to) => [take(unit, from), put(unit, to)]),
    moveLate: withMember((unit, from, to) => [put(unit, to), take(unit, from)]),
    rename: withMember((unit, from) => [take(unit, from), put(unit, from)]),
    share: withMember((unit, _from, to) => put(unit, to)),
    reuse() {
      const unit = pick(made.filter((each) => !all().includes(each)));
      if (unit) put(Object.assign(unit, { x: somewhere() }));
    },
    filter: () => (state.list = new v.schema.ArraySchema(...world.members("list").filter(() => random() < 0.8))),
    newMap: () => (state.red = new v.schema.MapSchema(new Map([...state.red].filter(() => random() < 0.8)))),
    newView() {
      const player = pick(players);
      if (!player.client.shown) return;
      world.replaceView(player.client);
      for (const unit of all()) if (random() < 0.5) world.show(player, unit);
    },
  };
}

/** Makes one and a half edits in each patch for 3 s, during which a second player joins, and then lets all settle. */
async function play(v, hiding, seed, names?) {
  silenceSchema();
  const world = await startWorld(v, hiding, seed);
  const { sim, room, looks } = world;
  const players = [await world.enter("broadband")];
  const random = namedRandom(seed, "edits");
  const edits = editsOf(v, world, players, random);
  const chosen = names ?? Object.keys(edits);
  for (let i = 0; i < 12; i++) edits.add();
  sim.advance(300);
  // A failure here is among the room's errors.
  hostOf(room).events.on("frame", ({ timeMs }) => {
    for (const player of players) {
      const { entities } = room.netcode.seenAt(timeMs, player.id);
      for (const [type, units] of Object.entries(world.dueTo(player))) {
        const due = units.map(({ tag }) => tag);
        const tested = [...entities[type].values()].map(({ tag }) => tag);
        // On 0.15 an entity that comes back into view is a patch late.
        const late =
          v.name === "0.15" || player.net.stats.renderFrames < 20 ? [] : due.filter((tag) => !tested.includes(tag));
        const wrong = [...late, ...tested.filter((tag) => !due.includes(tag))];
        if (wrong.length > 0) throw new Error(`${type} ${wrong} at ${timeMs} ms`);
      }
    }
  });
  const stop = room.netcode.onTick(({ tick }) => {
    for (const unit of new Set(TYPES.flatMap(world.members))) if (unit.tag % 3) unit.x += tick % 40 < 20 ? 0.25 : -0.25;
    if (random() < 0.5) edits[chosen[Math.floor(random() * chosen.length)]]();
  });
  sim.advance(1000);
  players.push(await world.enter("mobile"));
  sim.advance(2000);
  stop();
  sim.advance(2500);

  expect(world.errors).toEqual([]);
  expect(looks.exact.length).toBeGreaterThan(60);
  for (const { rewound, drawn } of looks.exact) expect(rewound).toEqual(drawn);
  for (const player of players) world.expectDrawnAsDue(player);
  expect(looks.all.slice(-20).flatMap((look) => look.adjusted ?? [])).toEqual([]);
  return world;
}

describe.each(HIDINGS)("random edits on $name, with $hiding hiding", ({ v, hiding }) => {
  test.each(SEEDS)(
    "of every kind give no false `exact`, and end with what is due on screen (seed %d)",
    async (seed) => {
      const { looks, mismatches } = await play(v, hiding, seed);
      for (const { adjusted } of looks.all) expect([undefined, "mismatch"]).toContain(adjusted);
      for (const { cause } of mismatches) expect(cause).toContain("Schema");
    },
  );

  const usual = ["add", "push", "delete", "show", "hide", "teleport"];
  test.each(["replace clear newView", "spliceIn assign reverse shift", "sort", "newMap", "reuse"])(
    "with %s leave every shot exact",
    async (names) => {
      const { looks, mismatches } = await play(v, hiding, 1, [...usual, ...names.split(" "), ...names.split(" ")]);
      looks.expectRewoundAsDrawn();
      expect(mismatches).toEqual([]);
    },
  );
});
