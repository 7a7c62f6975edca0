// Rapier's snapshots hold every collider's shape, so a level of triangles is copied at each save and each rollback.
// Here a small ball stands in for each of the level's shapes while a snapshot is taken. Rapier would then treat those
// colliders as changed: it would wake all that touches them and forget their contacts. So a scratch world is stepped over
// the same colliders, which takes the news, and the real world goes on bit for bit as if it had never been saved.

import { checker } from "../base/check.js";
import { hashWorld } from "../deterministic/snapshotter.js";
import type { Physics, WorldStorage } from "./simulation.js";

/** The module of `@dimforge/rapier3d-deterministic-compat`, or of its kin. */
export interface RapierModule {
  readonly World: { restoreSnapshot(bytes: Uint8Array): unknown };
  readonly ShapeType: object;
}

// biome-ignore lint/suspicious/noExplicitAny: the package does not depend on Rapier, so it has none of its types.
type Rapier = any;

/** The shapes that can be large. Voxels can be edited in place, so they are saved as usual. */
const LEVEL_SHAPES = ["TriMesh", "HeightField", "Polyline", "Compound", "ConvexPolyhedron", "ConvexPolygon"];
const USER_DATA_SETS = ["bodies", "colliders", "softBodies"];
const ORIGIN = { x: 0, y: 0, z: 0 };

const check = /* @__PURE__ */ checker("rapierPhysics");

/** What is known of one Rapier world. */
interface Watch {
  /** The places in the level of the colliders that the game has given another shape. */
  readonly reshaped: number[];
  /** The game has changed colliders since the last physics step. The scratch world must not take that news. */
  hasNews: boolean;
  /** In this tick. */
  hasStepped: boolean;
  /** The next use of the colliders is the first since the physics step. */
  isArmed: boolean;
  /** The colliders as they were before that use. */
  before: Uint8Array | undefined;
}

interface SavedPhysics extends Pick<Watch, "reshaped" | "hasNews"> {
  /** A hash of the level's shapes. */
  readonly level: number;
  readonly bytes: Uint8Array;
  /** Rapier keeps these in JavaScript alone. For each of `USER_DATA_SETS`, handles and their values. */
  readonly userData: [handle: number, value: unknown][][];
}

/**
 * For `physics` in `defineSimulation`: saves a world that has a Rapier `World` as one of its members, and plain data as
 * the others. The meshes, height fields, hulls and compounds that `init` fixes in place are the level, and are left out.
 */
export function rapierPhysics(RAPIER: RapierModule): Physics {
  check(!!RAPIER?.World && !!RAPIER.ShapeType, 'give it the module, as in import RAPIER from "@dimforge/rapier3d-..."');
  return {
    checkReady() {
      try {
        new (RAPIER as Rapier).Ball(1).intoRaw().free();
      } catch {
        check(false, "Rapier is not loaded. Call await RAPIER.init() first, on the server and in the page");
      }
    },
    open: <World>(initial: World) => new RapierStorage(RAPIER, initial) as WorldStorage<World>,
  };
}

class RapierStorage implements WorldStorage<Rapier> {
  private readonly key: string;
  /** `shape` shares its memory with every world's collider. */
  private readonly level: { handle: number; shape: Rapier }[] = [];
  private readonly levelHash: number;
  private readonly standIn: Rapier;
  private readonly scratch: Rapier;
  private readonly watches = new WeakMap<object, Watch>();

  constructor(
    private readonly rapier: Rapier,
    initial: Rapier,
  ) {
    const keys = Object.keys(initial ?? {}).filter((key) => initial[key] instanceof rapier.World);
    check(keys.length === 1, "init must return an object with one Rapier World among its members, as in { physics }");
    this.key = keys[0];
    const physics = initial[this.key];
    check(
      !!physics.colliders.raw.coShape,
      "this Rapier cannot share a shape. Use 0.21 or later, or give save and load",
    );
    this.standIn = new rapier.Ball(1).intoRaw();
    this.scratch = new rapier.World(ORIGIN);
    this.findLevel(physics);
    this.levelHash = this.hashLevel();
    this.watch(physics, { reshaped: [], hasNews: true });
  }

  save(world: Rapier): unknown {
    const physics = world[this.key];
    const watch = this.watchOf(physics);
    const bytes = this.withoutLevel(physics, watch, () => physics.takeSnapshot());
    if (!watch.hasNews) this.hush(physics);
    const userData = USER_DATA_SETS.map((set) => {
      const members: Rapier[] = physics[set]?.getAll() ?? [];
      return members.filter((each) => each.userData !== undefined).map((each) => [each.handle, each.userData]);
    });
    const { reshaped, hasNews } = watch;
    return { ...world, [this.key]: { level: this.levelHash, bytes, userData, reshaped, hasNews } };
  }

  load(saved: Rapier): Rapier {
    const { level, bytes, userData, reshaped, hasNews }: SavedPhysics = saved[this.key];
    check(
      level === this.levelHash,
      "init made another level here than where the world was saved. Change version with the level, and use no Math.random in it",
    );
    const physics = this.rapier.World.restoreSnapshot(bytes);
    check(!!physics, "the saved world is damaged, or is of another version of Rapier");
    this.setShapes(physics, this.watch(physics, { reshaped, hasNews }));
    if (!hasNews) this.hush(physics);
    USER_DATA_SETS.forEach((set, i) => {
      for (const [handle, value] of userData[i]) physics[set].get(handle).userData = value;
    });
    return { ...saved, [this.key]: physics };
  }

  free(world: Rapier): void {
    const physics = world[this.key];
    const watch = this.watches.get(physics);
    if (watch) watch.isArmed = false;
    physics.free();
  }

  /** With news, a save leaves the level marked as changed. Every peer then marks it here, whether it saves or not. */
  afterStep(world: Rapier): void {
    const physics = world[this.key];
    const watch = this.watchOf(physics);
    const { before, hasStepped } = watch;
    Object.assign(watch, { isArmed: false, hasStepped: false, before: undefined });
    watch.hasNews = !hasStepped || (!!before && !areEqual(before, this.collidersOf(physics, watch)));
    if (watch.hasNews) this.setShapes(physics, watch);
    else if (before) this.hush(physics);
  }

  dispose(): void {
    for (const { shape } of this.level) shape.free();
    this.standIn.free();
    this.scratch.free();
  }

  private findLevel(physics: Rapier): void {
    const { rapier, scratch } = this;
    const kinds = LEVEL_SHAPES.map((name) => rapier.ShapeType[name]);
    // A collider's body must be in the scratch world too, by the same handle.
    for (let left = physics.bodies.len(); left > 0; left--) scratch.createRigidBody(rapier.RigidBodyDesc.fixed());
    physics.forEachCollider((collider: Rapier) => {
      const body = collider.parent();
      const isFixed = !body || (body.isFixed() && scratch.bodies.raw.contains(body.handle));
      if (!isFixed || !kinds.includes(collider.shapeType())) return;
      this.level.push({ handle: collider.handle, shape: physics.colliders.raw.coShape(collider.handle) });
    });
  }

  private hashLevel(): number {
    const shapes = new this.rapier.World(ORIGIN);
    for (const { shape } of this.level) {
      shapes.colliders.raw.coSetShape(shapes.createCollider(this.rapier.ColliderDesc.ball(1)).handle, shape);
    }
    const hash = hashWorld(shapes.takeSnapshot());
    shapes.free();
    return hash;
  }

  /** Learns of each physics step, of the first use of the colliders after it, and of new shapes for the level. */
  private watch(physics: Rapier, { reshaped, hasNews }: Pick<Watch, "reshaped" | "hasNews">): Watch {
    const watch: Watch = { reshaped, hasNews, hasStepped: false, isArmed: false, before: undefined };
    const { step, colliders } = physics;
    let { raw } = colliders;
    this.watches.set(physics, watch);
    if (this.level.length === 0) return watch;
    physics.step = (...values: unknown[]) => {
      watch.isArmed = false;
      step.apply(physics, values);
      Object.assign(watch, { hasStepped: true, isArmed: true, before: undefined });
    };
    Object.defineProperty(colliders, "raw", {
      set: (value) => (raw = value),
      get: () => {
        if (!watch.isArmed) return raw;
        watch.isArmed = false;
        watch.before = this.collidersOf(physics, watch);
        this.hush(physics);
        return raw;
      },
    });
    this.level.forEach(({ handle }, place) => {
      const collider = raw.contains(handle) && colliders.get(handle);
      if (!collider) return;
      const { setShape } = collider;
      collider.setShape = (shape: unknown) => {
        setShape.call(collider, shape);
        if (!reshaped.includes(place)) reshaped.push(place);
      };
    });
    return watch;
  }

  private watchOf(physics: Rapier): Watch {
    const watch = this.watches.get(physics);
    check(!!watch, `step must keep the Rapier World that is in world.${this.key}, and not replace it`);
    return watch as Watch;
  }

  private setShapes({ colliders: { raw } }: Rapier, { reshaped }: Watch, standIn?: Rapier): void {
    this.level.forEach(({ handle, shape }, place) => {
      if (!reshaped.includes(place) && raw.contains(handle)) raw.coSetShape(handle, standIn ?? shape);
    });
  }

  private withoutLevel<Result>(physics: Rapier, watch: Watch, run: () => Result): Result {
    this.setShapes(physics, watch, this.standIn);
    try {
      return run();
    } finally {
      this.setShapes(physics, watch);
    }
  }

  /** The colliders alone, as bytes. It marks the level as changed. */
  private collidersOf(physics: Rapier, watch: Watch): Uint8Array {
    return this.withoutLevel(physics, watch, () => this.inScratch(physics, () => this.scratch.takeSnapshot()));
  }

  /** Makes Rapier forget that the level's shapes were swapped. No other change to a collider may be waiting. */
  private hush(physics: Rapier): void {
    if (this.level.length > 0) this.inScratch(physics, () => this.scratch.step());
  }

  private inScratch<Result>({ colliders }: Rapier, run: () => Result): Result {
    const { scratch, rapier } = this;
    const own = { colliders: scratch.colliders, broadPhase: scratch.broadPhase, narrowPhase: scratch.narrowPhase };
    Object.assign(scratch, { colliders, broadPhase: new rapier.BroadPhase(), narrowPhase: new rapier.NarrowPhase() });
    try {
      return run();
    } finally {
      scratch.broadPhase.free();
      scratch.narrowPhase.free();
      Object.assign(scratch, own);
    }
  }
}

const areEqual = (a: Uint8Array, b: Uint8Array) => a.length === b.length && a.every((byte, i) => byte === b[i]);
