// The games of overlay.test.ts, and its page's script.
import { axis, box, capsule, defineNetcode, defineSimulation, sphere, track } from "colyseus-netcode";
import { connectNetcode, connectRollback } from "colyseus-netcode/client";
import { showOverlay } from "colyseus-netcode/debug";

const hitboxes = {
  head: sphere({ at: [0, 1.65, 0], radius: 0.15 }),
  chest: box({ at: [0, 1.15, 0], size: [0.55, 0.65, 0.3] }),
  legs: capsule({ from: [0, 0.18, 0], to: [0, 0.64, 0], radius: 0.18 }),
};

export const range = defineNetcode({
  input: { move: axis() },
  entities: {
    targets: track((state) => state.targets, { position: ["x", "y", "z"], rotation: { yaw: "yaw" }, hitboxes }),
  },
});

export const flat = defineNetcode({
  entities: {
    targets: track((state) => state.targets, {
      position: ["x", "z"],
      rotation: { yaw: "yaw" },
      hitboxes: { hull: box({ size: [1, 0.6] }), turret: sphere({ radius: 0.2 }) },
    }),
  },
});

export const race = defineSimulation({
  version: "1",
  input: { move: axis() },
  init: () => ({ x: 0 }),
  step(world, inputs) {
    for (const { move } of inputs.values()) world.x += move;
  },
});

export function play(room, options) {
  const net = room.name === "race" ? connectRollback(room, race) : connectNetcode(room, { range, flat }[room.name]);
  requestAnimationFrame(function frame(nowMs) {
    net.update(nowMs, { move: Math.sin(nowMs / 300) });
    requestAnimationFrame(frame);
  });
  /** Aims at the first target as drawn, or `wide` to its side. */
  function fire(name, wide = 0) {
    const [{ x, y, z }] = net.entities.targets.values();
    const isFlat = room.name === "flat";
    net.send(
      name,
      isFlat ? { origin: [0, 0], direction: [x + wide, z] } : { origin: [0, 1.65, 0], direction: [x + wide, y, z] },
    );
  }
  return { net, fire, overlay: showOverlay(net, options) };
}
