import { axis, defineNetcode, defineSimulation, sphere, track } from "colyseus-netcode";

export const range = defineNetcode({
  input: { run: axis() },
  entities: {
    players: track((state) => state.players, {
      position: ["x", "y"],
      predict: { fields: ["x"], step: (player, { run }, { dt }) => void (player.x += 6 * run * dt) },
    }),
    targets: track((state) => state.targets, { position: ["x", "y"], hitboxes: { body: sphere({ radius: 0.1 }) } }),
  },
});

/** Larger than the backpressure limit and the system's socket buffers together. */
export const WORLD_BYTES = 16 * 1024 * 1024;

export const largeWorld = defineSimulation({
  version: "1",
  tickRate: 20,
  input: { run: axis() },
  init: () => ({ sum: 0, map: new Uint8Array(WORLD_BYTES).fill(7) }),
  step(world, inputs) {
    for (const [, { run }] of inputs) world.sum += run;
  },
});
