import { axis, defineNetcode, sphere, track } from "colyseus-netcode";
import { withNetcode } from "colyseus-netcode/server";
import { describe, expect, test } from "vitest";
import { simulate } from "../../support/range.js";
import { version, versions } from "../../support/versions.js";

const SPEED = 10;
const STEP = SPEED / 60;

/** A cart that rolls at the same speed, whoever drives it. */
async function railway(v, { driven = false, options = {} } = {}) {
  const Cart = v.defineSchema({ x: "float64", y: "float64", driver: "string" });
  const State = v.defineSchema({ carts: { map: Cart } });
  const game = defineNetcode({
    input: { move: axis() },
    entities: {
      carts: track((state) => state.carts, {
        position: ["x", "y"],
        owner: "driver",
        hitboxes: { body: sphere({ radius: 1 }) },
        predict: { fields: ["x"], step: (cart, _, { dt }) => (cart.x += SPEED * dt) },
      }),
    },
  });
  class Railway extends withNetcode(v.Room, game, { maxRewindMs: 500 }) {
    onCreate() {
      this.setState(new State());
      const cart = this.state.carts.set("cart", new Cart()).get("cart");
      this.netcode.onTick(({ dt }) => cart.driver || (cart.x += SPEED * dt));
    }
    onJoin(client) {
      if (driven) this.state.carts.get("cart").driver = client.sessionId;
    }
    async onLeave(client, how) {
      if (how !== true && how !== 4000) await this.allowReconnection(client, 60).catch(() => {});
    }
  }
  const { sim, room, join } = await simulate(v, Railway, game);
  const player = await join({ link: "mobile", options });
  const drawn = () => player.net.entities.carts.get("cart");
  /** How far the cart is drawn to move in each render frame from now on, as a share of its speed. */
  function watch() {
    const speeds = [];
    let last = drawn()?.x;
    player.onFrame = () => {
      if (last !== undefined && drawn()) speeds.push((drawn().x - last) / STEP);
      last = drawn()?.x;
    };
    return speeds;
  }
  return { sim, room, player, drawn, watch, cart: room.state.carts.get("cart") };
}

function expectNoLeap(speeds) {
  expect(speeds.length).toBeGreaterThan(2);
  expect(Math.min(...speeds)).toBeGreaterThan(0);
  expect(Math.max(...speeds)).toBeLessThan(2);
}

describe.each(versions)("on $name, a rolling cart makes no leap", (v) => {
  test.each([1500, 200])("as its owner changes every %i ms", async (everyMs) => {
    const { sim, player, cart, drawn, watch } = await railway(v);
    sim.advance(2000);
    const speeds = watch();
    for (const driver of [player.id, "", player.id, ""]) {
      cart.driver = driver;
      sim.advance(everyMs);
      if (everyMs > 1000) expect(drawn().x > cart.x).toBe(driver !== "");
    }
    sim.advance(1000);
    expectNoLeap(speeds);
  });

  test("as prediction is switched off and on, whatever was corrected meanwhile", async () => {
    const { sim, player, cart, drawn, watch } = await railway(v, { driven: true });
    sim.advance(2000);
    const speeds = watch();
    player.net.prediction = false;
    for (let shove = 0; shove < 100; shove++) {
      cart.x += 0.05;
      sim.advance(50);
    }
    expect(drawn().x).toBeLessThan(cart.x);
    player.net.prediction = true;
    sim.advance(1000);
    expect(drawn().x).toBeGreaterThan(cart.x);
    expectNoLeap(speeds);
  });
});

test.each(versions)("on $name, a cart that is handed back is drawn as tested, or the shot is not exact", async (v) => {
  const { sim, room, player, cart, drawn } = await railway(v, { driven: true });
  const looks = [];
  room.netcode.onAction("look", (_client, x, seen) => {
    const { exact, adjusted } = seen.confirmHitscan({ origin: [x, -9], direction: [0, 1] }, { muzzle: false });
    if (cart.driver) expect(exact).toBe(true);
    else looks.push({ exact, adjusted, isSame: seen.entities.carts.get("cart").x === x });
  });
  sim.advance(2000);
  player.onFrame = () => player.net.send("look", drawn().x);
  sim.advance(510);
  cart.driver = "";
  sim.advance(2000);
  const inexact = looks.filter(({ exact }) => !exact);
  expect(looks.filter(({ exact, isSame }) => exact && !isSame)).toEqual([]);
  expect(new Set(inexact.map(({ adjusted }) => adjusted))).toEqual(new Set(["handover"]));
  expect(inexact.length).toBeLessThan(60);
});

test.each([200, 400])("so is a cart that is taken again %i ms after it was handed back", async (afterMs) => {
  const { sim, room, player, cart, drawn } = await railway(version("0.18"), { driven: true });
  const looks = [];
  room.netcode.onAction("look", (_client, x, seen) => {
    const { exact } = seen.confirmHitscan({ origin: [x, -9], direction: [0, 1] }, { muzzle: false });
    looks.push({ exact, isSame: seen.entities.carts.get("cart").x === x });
  });
  sim.advance(2000);
  player.onFrame = () => player.net.predicted("carts", "cart") || player.net.send("look", drawn().x);
  cart.driver = "";
  sim.advance(afterMs);
  cart.driver = player.id;
  sim.advance(2000);
  expect(looks.length).toBeGreaterThan(5);
  expect(looks.filter(({ exact, isSame }) => exact && !isSame)).toEqual([]);
});

describe("a rolling cart makes no leap", () => {
  const v = version("0.18");

  test("from its first frame on", async () => {
    const { sim, watch } = await railway(v, { driven: true });
    const speeds = watch();
    sim.advance(2000);
    expect(Math.max(...speeds.map(Math.abs))).toBeLessThan(4);
  });

  test("when the room gives it a body", async () => {
    const { sim, room, cart, watch } = await railway(v, {
      driven: true,
      options: { bodies: { carts: () => ({ x: 0 }) } },
    });
    sim.advance(2000);
    const speeds = watch();
    const body = { x: cart.x };
    room.netcode.setBodies("carts", () => body);
    room.netcode.onTick(() => (cart.x = body.x));
    sim.advance(1000);
    expect(Math.min(...speeds)).toBeGreaterThanOrEqual(0);
    expect(Math.max(...speeds)).toBeLessThan(2);
  });

  test("when it is removed", async () => {
    const { sim, room, drawn, watch } = await railway(v, { driven: true });
    sim.advance(2000);
    const speeds = watch();
    room.state.carts.delete("cart");
    sim.advance(500);
    expect(Math.min(...speeds)).toBeGreaterThanOrEqual(0);
    expect(Math.max(...speeds)).toBeLessThan(2);
    expect(drawn()).toBeUndefined();
  });

  test.each(["0.17", "0.18"])("after a reconnection on %s, but glides to where it has got to", async (name) => {
    const { sim, player, cart, drawn, watch } = await railway(version(name), { driven: true });
    await sim.advanceAsync(6000);
    const speeds = watch();
    await player.connection.drop();
    await sim.advanceAsync(1000);
    await player.reconnect();
    await sim.advanceAsync(1500);
    expect(drawn().x).toBeGreaterThan(cart.x);
    // It has more than a second's way to make up, in half a second.
    expect(Math.max(...speeds.map(Math.abs))).toBeLessThan(8);
  });

  test("but one that is cut as it changes hands is drawn nowhere in between", async () => {
    const { sim, room, player, cart, drawn } = await railway(v);
    const ys = new Set();
    sim.advance(2000);
    player.onFrame = () => ys.add(drawn().y);
    for (const driver of [player.id, ""]) {
      Object.assign(cart, { driver, y: cart.y + 3 });
      room.netcode.cut(cart);
      sim.advance(1000);
    }
    expect(ys).toEqual(new Set([0, 3, 6]));
  });
});
