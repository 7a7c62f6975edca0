import { box } from "colyseus-netcode";

const LIMBS = Array.from({ length: 16 }, (_, i) => ({
  name: `limb${i}`,
  at: [0.25 * (i % 2) - 0.125, 0.11 + 0.22 * (i >> 1), 0] as const,
  size: [0.24, 0.21, 0.3] as const,
  turn: i / 20,
}));

/** A figure 1.8 m tall, of 16 turned boxes. */
export const hitboxes = Object.fromEntries(
  LIMBS.map(({ name, at, size, turn }) => [
    name,
    box({ at, size, rotation: [0, Math.sin(turn / 2), 0, Math.cos(turn / 2)] }),
  ]),
);

const REACH = Math.max(...LIMBS.map(({ at, size }) => Math.hypot(...at) + Math.hypot(...size) / 2));
const BOX = 8;
const boxes = Float64Array.from(
  LIMBS.flatMap(({ at, size, turn }) => [...at, ...size.map((side) => side / 2), Math.cos(turn), Math.sin(turn)]),
);

/**
 * The ray test that a game must write where its netcode has none: a bounding sphere, then the same 16 boxes.
 * It allocates nothing.
 */
export class HandRay {
  /** The nearest hit so far. */
  entity: unknown;
  hitbox = "";
  distance = 0.5;
  private x = 0.5;
  private y = 0.5;
  private z = 0.5;
  private dx = 0.5;
  private dy = 0.5;
  private dz = 0.5;

  /** `direction` is of unit length. */
  aim(origin: readonly number[], direction: readonly number[], range: number): void {
    this.x = origin[0];
    this.y = origin[1];
    this.z = origin[2];
    this.dx = direction[0];
    this.dy = direction[1];
    this.dz = direction[2];
    this.distance = range;
    this.entity = undefined;
  }

  /** Whether a figure that stands here is near the ray as seen from above. */
  isBeside(x: number, z: number): boolean {
    return Math.abs((x - this.x) * this.dz - (z - this.z) * this.dx) <= REACH;
  }

  isNear(x: number, y: number, z: number): boolean {
    const px = x - this.x;
    const py = y - this.y;
    const pz = z - this.z;
    const along = px * this.dx + py * this.dy + pz * this.dz;
    if (along < -REACH || along - REACH > this.distance) return false;
    return px * px + py * py + pz * pz - along * along <= REACH * REACH;
  }

  /** The quaternion need not be of unit length. */
  test(entity: unknown, x: number, y: number, z: number, qx: number, qy: number, qz: number, qw: number): void {
    const s = 2 / (qx * qx + qy * qy + qz * qz + qw * qw);
    const xx = 1 - s * (qy * qy + qz * qz);
    const xy = s * (qx * qy + qz * qw);
    const xz = s * (qx * qz - qy * qw);
    const yx = s * (qx * qy - qz * qw);
    const yy = 1 - s * (qx * qx + qz * qz);
    const yz = s * (qy * qz + qx * qw);
    const zx = s * (qx * qz + qy * qw);
    const zy = s * (qy * qz - qx * qw);
    const zz = 1 - s * (qx * qx + qy * qy);
    const px = this.x - x;
    const py = this.y - y;
    const pz = this.z - z;
    const ox = xx * px + xy * py + xz * pz;
    const oy = yx * px + yy * py + yz * pz;
    const oz = zx * px + zy * py + zz * pz;
    const dx = xx * this.dx + xy * this.dy + xz * this.dz;
    const dy = yx * this.dx + yy * this.dy + yz * this.dz;
    const dz = zx * this.dx + zy * this.dy + zz * this.dz;
    for (let at = 0; at < boxes.length; at += BOX) {
      const cos = boxes[at + 6];
      const sin = boxes[at + 7];
      const bx = ox - boxes[at];
      const bz = oz - boxes[at + 2];
      const perX = 1 / (cos * dx - sin * dz);
      const perY = 1 / dy;
      const perZ = 1 / (sin * dx + cos * dz);
      const midX = (sin * bz - cos * bx) * perX;
      const midY = (boxes[at + 1] - oy) * perY;
      const midZ = -(sin * bx + cos * bz) * perZ;
      const halfX = Math.abs(boxes[at + 3] * perX);
      const halfY = Math.abs(boxes[at + 4] * perY);
      const halfZ = Math.abs(boxes[at + 5] * perZ);
      const enter = Math.max(0, midX - halfX, midY - halfY, midZ - halfZ);
      if (!(enter < this.distance && enter <= Math.min(midX + halfX, midY + halfY, midZ + halfZ))) continue;
      this.distance = enter;
      this.entity = entity;
      this.hitbox = LIMBS[at / BOX].name;
    }
  }
}
