import { predictSpawn } from "colyseus-netcode/client";
import { expect, test } from "vitest";
import { LINKS, simulateRange } from "../../support/range.js";

/** Keeps a map by the events alone, as a game keeps its sprites. */
function mirror(net) {
  const sprites = new Map();
  const log = [];
  net.on("enter", (type, id, entity) => {
    log.push(sprites.has(`${type}/${id}`) || !Number.isFinite(entity.x) ? `bad enter ${id}` : `enter ${id}`);
    sprites.set(`${type}/${id}`, entity);
  });
  net.on("leave", (type, id, entity) => {
    log.push(sprites.get(`${type}/${id}`) === entity ? `leave ${id}` : `bad leave ${id}`);
    sprites.delete(`${type}/${id}`);
  });
  const drawn = () =>
    Object.entries(net.entities).flatMap(([type, map]) => [...map].map(([id, e]) => [`${type}/${id}`, e]));
  const agrees = () => drawn().length === sprites.size && drawn().every(([key, entity]) => sprites.get(key) === entity);
  return { sprites, log, agrees };
}

test.each(LINKS)("the events mirror net.entities after every update, on a %s link", async (link) => {
  const { sim, room, join } = await simulateRange();
  room.netcode.onTick(({ tick }) => {
    if (tick % 5 === 0) room.addTarget(`t${tick % 7}`);
    if (tick % 4 === 0) room.state.targets.delete(`t${tick % 11}`);
  });
  const player = await join({ link });
  const { sprites, log, agrees } = mirror(player.net);
  const agreed = new Set();
  player.onFrame = () => agreed.add(agrees());
  sim.advance(4000);
  player.net.dispose();
  expect([...agreed]).toEqual([true]);
  expect(sprites.size).toBe(0);
  expect(log.length).toBeGreaterThan(30);
  expect(log.filter((line) => line.startsWith("bad"))).toEqual([]);
});

test("a cut fires neither, and a predicted spawn leaves as the server's enters", async () => {
  const { sim, room, join } = await simulateRange({
    setup: (room) =>
      room.netcode.onAction("build", (_, __, seen) => room.netcode.spawned(seen, room.addTarget("built"))),
  });
  const { net, id } = await join({ link: "mobile" });
  const { log } = mirror(net);
  sim.advance(1000);
  const localId = predictSpawn(net, net.send("build"), "targets", { x: 0, y: 0, z: -10, yaw: 0 }).id;
  sim.advance(1000);
  room.netcode.cut(room.state.targets.get("built"));
  sim.advance(1000);
  expect(log.slice(0, 2)).toEqual([`enter ${id}`, `enter ${localId}`]);
  expect(log.slice(2).sort()).toEqual(["enter built", `leave ${localId}`]);
});

test("a listener may dispose of the connection", async () => {
  const { sim, join } = await simulateRange({ setup: (room) => ["a", "b", "c"].map((id) => room.addTarget(id)) });
  const { net } = await join();
  const { sprites, log } = mirror(net);
  net.on("enter", (_, id) => id === "b" && net.dispose());
  sim.advance(1000);
  expect(log).toContain("leave b");
  expect(log.filter((line) => line.startsWith("bad"))).toEqual([]);
  expect(sprites.size).toBe(0);
});
