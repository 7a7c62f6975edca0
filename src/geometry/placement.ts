import type { Region } from "./convex.js";
import type { Ray } from "./ray.js";
import { AXES, RADIUS, SOLID, writeAxes } from "./solids.js";

/** Where a rigid body is. A query is moved into the body's space once, instead of each shape out of it. */
export class Placement {
  readonly position = new Float64Array(3);
  /** A quaternion of any length. Call `turned` after writing it. */
  readonly rotation = new Float64Array([0, 0, 0, 1]);
  /** The body's x, y and z axes in the world. */
  private readonly axes = new Float64Array([1, 0, 0, 0, 1, 0, 0, 0, 1]);

  turned(): void {
    writeAxes(this.rotation, 0, this.axes, 0, 3);
  }

  /** Copies the solid at an offset from the body's space into the world's. */
  solidToWorld(local: Float64Array, world: Float64Array, at: number): void {
    const { axes, position } = this;
    world[at + RADIUS] = local[at + RADIUS];
    // The centre and each axis are a vector and one more number.
    for (let k = at; k < at + SOLID; k += k === at ? AXES : 4) {
      const x = local[k];
      const y = local[k + 1];
      const z = local[k + 2];
      world[k] = x * axes[0] + y * axes[3] + z * axes[6];
      world[k + 1] = x * axes[1] + y * axes[4] + z * axes[7];
      world[k + 2] = x * axes[2] + y * axes[5] + z * axes[8];
      world[k + 3] = local[k + 3];
    }
    for (let i = 0; i < 3; i++) world[at + i] += position[i];
  }

  /** Copies `world` into `local`, as the body sees it. */
  rayToLocal(world: Ray, local: Ray): void {
    const { position, axes } = this;
    const x = world.x - position[0];
    const y = world.y - position[1];
    const z = world.z - position[2];
    const { dx, dy, dz } = world;
    local.x = x * axes[0] + y * axes[1] + z * axes[2];
    local.y = x * axes[3] + y * axes[4] + z * axes[5];
    local.z = x * axes[6] + y * axes[7] + z * axes[8];
    local.dx = dx * axes[0] + dy * axes[1] + dz * axes[2];
    local.dy = dx * axes[3] + dy * axes[4] + dz * axes[5];
    local.dz = dx * axes[6] + dy * axes[7] + dz * axes[8];
    local.radius = world.radius;
    local.length = world.length;
  }

  /** Copies `world` into `local`, as the body sees it. */
  regionToLocal(world: Region, local: Region): void {
    const { solid } = local;
    solid.set(world.solid);
    for (let i = 0; i < 3; i++) solid[i] -= this.position[i];
    this.turnToLocal(solid, 0);
    for (let axis = AXES; axis < SOLID; axis += 4) this.turnToLocal(solid, axis);
    local.isCone = world.isCone;
    local.cos = world.cos;
    local.sin = world.sin;
  }

  /** Turns a direction from the body's space into the world's, in place. */
  turnToWorld<V extends Float64Array | number[]>(vector: V): V {
    const { axes } = this;
    const x = vector[0];
    const y = vector[1];
    const z = vector[2];
    // Adding 0 turns -0 into 0, so that results compare equal to what people write.
    for (let i = 0; i < 3; i++) vector[i] = x * axes[i] + y * axes[3 + i] + z * axes[6 + i] + 0;
    return vector;
  }

  /** Moves a point from the body's space into the world's, in place. */
  pointToWorld<V extends Float64Array | number[]>(point: V): V {
    this.turnToWorld(point);
    for (let i = 0; i < 3; i++) point[i] += this.position[i];
    return point;
  }

  /** Turns the direction at an offset from the world's space into the body's, in place. */
  turnToLocal(vectors: Float64Array | number[], at: number): void {
    const { axes } = this;
    const x = vectors[at];
    const y = vectors[at + 1];
    const z = vectors[at + 2];
    for (let i = 0; i < 3; i++) vectors[at + i] = x * axes[3 * i] + y * axes[3 * i + 1] + z * axes[3 * i + 2];
  }
}

/** The rotation `b` followed by `a`. */
export function multiply(a: ArrayLike<number>, b: ArrayLike<number>): [number, number, number, number] {
  return [
    a[3] * b[0] + a[0] * b[3] + a[1] * b[2] - a[2] * b[1],
    a[3] * b[1] + a[1] * b[3] + a[2] * b[0] - a[0] * b[2],
    a[3] * b[2] + a[2] * b[3] + a[0] * b[1] - a[1] * b[0],
    a[3] * b[3] - a[0] * b[0] - a[1] * b[1] - a[2] * b[2],
  ];
}
