import RAPIER from "@dimforge/rapier3d-deterministic-compat";
import { axis, button, defineSimulation, rapierPhysics } from "colyseus-netcode";

/** A bowl, 80 m across, of twice `cells` squared triangles. */
export function bowl(cells) {
  const [vertices, indices] = [[], []];
  for (let i = 0; i <= cells; i++) {
    for (let j = 0; j <= cells; j++) {
      const [x, z] = [(80 * i) / cells - 40, (80 * j) / cells - 40];
      const rim = Math.max(0, Math.sqrt(x * x + z * z) - 25);
      const corner = i * (cells + 1) + j;
      vertices.push(x, (rim * rim) / 12, z);
      if (i < cells && j < cells)
        indices.push(corner, corner + 1, corner + cells + 1, corner + 1, corner + cells + 2, corner + cells + 1);
    }
  }
  return RAPIER.ColliderDesc.trimesh(new Float32Array(vertices), new Uint32Array(indices));
}

/** The ways to save its world: with the level left out, and whole, by Rapier's own snapshots. */
export const STORAGE = {
  physics: () => ({ physics: rapierPhysics(RAPIER) }),
  whole: () => ({
    save: ({ physics, ...rest }) => ({ ...rest, bytes: physics.takeSnapshot() }),
    load: ({ bytes, ...rest }) => ({ ...rest, physics: RAPIER.World.restoreSnapshot(bytes) }),
    free: ({ physics }) => physics.free(),
  }),
};

/** Cars and a ball in a bowl. With no `cells`, the floor is one box. `build` and `after` add to `init` and `step`. */
export function stadium({
  cells = 64,
  storage = STORAGE.physics,
  build = undefined,
  after = undefined,
  ...overrides
} = {}) {
  const addBody = (physics, shape, x, z) => {
    const body = physics.createRigidBody(
      RAPIER.RigidBodyDesc.dynamic().setTranslation(x, 1.2, z).setLinearDamping(0.5),
    );
    physics.createCollider(shape, body);
    return body.handle;
  };
  return defineSimulation({
    version: "1",
    input: { x: axis(), z: axis(), jump: button({ once: true }) },
    settings: { cells },
    init({ dt, settings }) {
      const physics = new RAPIER.World({ x: 0, y: -9.81, z: 0 });
      physics.timestep = dt;
      physics.createCollider(
        settings.cells ? bowl(settings.cells) : RAPIER.ColliderDesc.cuboid(200, 1, 200).setTranslation(0, -1, 0),
      );
      build?.(physics);
      return { physics, ball: addBody(physics, RAPIER.ColliderDesc.ball(1).setDensity(0.1), 0, 0), cars: {} };
    },
    step(world, inputs, context) {
      const { physics, cars } = world;
      for (const id of context.joined) {
        cars[id] = addBody(physics, RAPIER.ColliderDesc.cuboid(1, 0.35, 0.6), 4 * Object.keys(cars).length - 6, 4);
      }
      for (const [id, { x, z, jump }] of inputs) {
        if (x || z || jump)
          physics.getRigidBody(cars[id]).applyImpulse({ x: x * 0.4, y: jump ? 6 : 0, z: z * 0.4 }, true);
      }
      physics.step();
      after?.(world, context);
    },
    ...storage(),
    ...overrides,
  });
}
