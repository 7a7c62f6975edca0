import { setImmediate } from "node:timers/promises";
import { axis, defineNetcode, posed, sphere, track } from "colyseus-netcode";
import { withNetcode } from "colyseus-netcode/server";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { fireAtTarget, SPEED, silenceWarnings, simulate, strafe } from "../../support/range.js";
import { versions } from "../../support/versions.js";

const validator = (validate) => ({ schema: { "~standard": { validate } } });
const look = (_client, _payload, seen) =>
  seen.raycast({ origin: [0, 0, 0], direction: [0, 0, 1] }) ?? seen.entities.props;
const walk = (player, { forward }, { dt }) => void (player.z += forward * SPEED * dt);

/**
 * Each gives the parts of a game that call `trip(id)`, which throws on the server for the victim's id, or for
 * none. The victim sends "act" at every render frame.
 */
const PLACES = {
  step: (trip) => ({
    predict: {
      step(player, input, context) {
        trip(context.id);
        walk(player, input, context);
      },
    },
  }),
  onTick: (trip) => ({ setup: ({ netcode }) => netcode.onTick(() => trip()) }),
  "an async onTick": (trip) => ({ setup: ({ netcode }) => netcode.onTick(async () => trip()) }),
  onInput: (trip) => ({ setup: ({ netcode }) => netcode.onInput(({ sessionId }) => trip(sessionId)) }),
  "an action's handler": (trip) => ({ act: () => trip() }),
  "an async handler": (trip) => ({ act: async () => trip() }),
  "a validator": (trip) => ({ options: validator((value) => trip() ?? { value }) }),
  "an async validator": (trip) => ({ options: validator(async () => trip()), message: /boom|asynchronous/ }),
  "a refusal listener": (trip) => ({
    options: validator(() => ({ issues: [] })),
    setup: ({ netcode }) => netcode.on("refusal", () => trip()),
  }),
  "a verdict listener": (trip) => ({ setup: ({ netcode }) => netcode.hits.onVerdict(() => trip()) }),
  owner: (trip) => ({ owner: (_, id) => trip(id) ?? id }),
  setBodies: (trip) => ({ setup: ({ netcode }) => netcode.setBodies("players", (entity, id) => trip(id) ?? entity) }),
  animate: (trip) => ({ setup: ({ netcode }) => netcode.hits.animate("players", (_entity, _place, id) => trip(id)) }),
  "a selector": (trip) => ({ props: { select: (state) => trip() ?? state.props } }),
  simulate: (trip) => ({ props: { simulate: () => trip() }, act: look }),
  "a pose function": (trip) => ({ props: { hitboxes: posed({ reach: 1 }, () => trip()) }, act: look }),
};

/** Predicted players, a target to shoot at, and a prop far behind them, which only the victim looks at. */
function gameFor({ owner, predict, props: { select = (state) => state.props, ...props } = {} }) {
  const position = ["x", "y", "z"];
  const hitboxes = { head: sphere({ at: [0, 1.65, 0], radius: 0.15 }) };
  return defineNetcode({
    input: { forward: axis() },
    entities: {
      players: track((state) => state.players, {
        position,
        hitboxes,
        owner,
        predict: { fields: ["z"], step: walk, ...predict },
      }),
      targets: track((state) => state.targets, { position, hitboxes }),
      props: track(select, { position, ...props }),
    },
  });
}

function roomFor(v, game, setup) {
  const Body = v.defineSchema({ x: "number", y: "number", z: "number", yaw: "number" });
  const State = v.defineSchema({ players: { map: Body }, targets: { map: Body }, props: { map: Body } });
  return class extends withNetcode(v.Room, game) {
    shots = [];
    onCreate() {
      this.setState(new State());
      this.state.props.set("prop", new Body({ z: 500 }));
      strafe(this, this.state.targets.set("target", new Body({ z: -10 })).get("target"));
      this.netcode.onAction("fire", (_client, shot, seen) => this.shots.push(seen.confirmHitscan(shot, { range: 50 })));
      setup(this);
    }
    onJoin({ sessionId }) {
      this.state.players.set(sessionId, new Body({ x: 3 * this.state.players.size }));
    }
  };
}

async function play(place, v, hasHandler) {
  let victim;
  const trip = (id = victim?.id) => {
    if (victim && id === victim.id) throw new Error("boom");
  };
  const { setup, act = () => {}, options, message = /boom/ } = place(trip);
  const [serverGame, clientGame] = [trip, () => {}].map((each) => gameFor(place(each)));
  const reported = [];
  const log = vi.spyOn(console, "error").mockImplementation((_, error) => reported.push(error));
  const rejections = vi.fn();
  process.on("unhandledRejection", rejections);
  onTestFinished(() => {
    log.mockRestore();
    process.off("unhandledRejection", rejections);
  });
  const Room = roomFor(v, serverGame, (room) => {
    room.netcode.onAction("act", act, options);
    if (hasHandler) room.onUncaughtException = (error) => reported.push(error.cause);
    setup?.(room);
  });
  const { sim, room, join } = await simulate(v, Room, clientGame);
  const [first, bystander] = [await join({ link: "broadband" }), await join({ link: "mobile" })];
  for (const player of [first, bystander]) player.input = { forward: 1 };
  first.net.on("refused", () => {});
  silenceWarnings();
  sim.advance(1000);

  victim = first;
  first.onFrame = () => first.net.send("act");
  bystander.onFrame = () => fireAtTarget(bystander);
  await sim.advanceAsync(500);
  [first.onFrame, bystander.onFrame] = [() => {}, () => {}];
  await sim.advanceAsync(500);
  victim = undefined;
  const { z } = room.state.players.get(first.id);
  await sim.advanceAsync(500);
  await setImmediate();

  expect(rejections).not.toHaveBeenCalled();
  expect(reported.length).toBeGreaterThan(0);
  expect(reported.filter((error) => !message.test(error.message))).toEqual([]);
  expect(log.mock.calls.length).toBeLessThanOrEqual(hasHandler ? 0 : 20);
  expect(room.state.players.get(first.id).z).toBeGreaterThan(z);
  const steps = room.state.players.get(bystander.id).z / (SPEED / 60);
  expect(steps).toBeCloseTo(room.netcode.clientStats(bystander.id).inputs, 1);
  expect([bystander.net.stats.corrections, room.netcode.clientStats(bystander.id).refusals]).toEqual([0, {}]);
  expect(bystander.fired.length).toBeGreaterThan(20);
  expect(room.shots.map(({ exact, id }) => [exact, id])).toEqual(bystander.fired.map(() => [true, "target"]));
}

describe.each([
  ["reaches onUncaughtException", versions[1], true],
  ["reaches onUncaughtException on 0.18", versions[3], true],
  ["is logged, in a room without that hook", versions[1], false],
])("an exception %s, and harms no other player", (_, v, hasHandler) => {
  test.each(Object.keys(PLACES))("from %s", (name) => play(PLACES[name], v, hasHandler));
});
