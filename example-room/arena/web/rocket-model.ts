import type { Vec3 } from "colyseus-netcode";
import type { Effects } from "./effects.js";
import { cuboid, glow, group, matte } from "./meshes.js";

const [HULL, FINS] = [matte("#f6f4ff"), matte("#e8445f")];
const PUFF_SECONDS = 0.02;

/** A rocket in flight, and its trail. */
export class RocketModel {
  private readonly flame = glow("#ffb35c", 0.7);
  readonly root = group(
    cuboid(HULL, [0.1, 0.1, 0.45], [0, 0, 0.2]),
    cuboid(FINS, [0.26, 0.02, 0.12], [0, 0, 0]),
    cuboid(FINS, [0.02, 0.26, 0.12], [0, 0, 0]),
    this.flame,
  );
  private sincePuff = 0;

  constructor(private readonly effects: Effects) {}

  draw({ x, y, z, dx, dy, dz }: Record<"x" | "y" | "z" | "dx" | "dy" | "dz", number>, dt: number): void {
    const at: Vec3 = [x, y, z];
    this.root.position.set(...at);
    this.root.lookAt(x + dx, y + dy, z + dz);
    this.sincePuff += dt;
    if (this.sincePuff < PUFF_SECONDS) return;
    this.sincePuff = 0;
    this.effects.flare(at, "#c2602e", 0.5, 0.35);
  }

  dispose(): void {
    this.root.removeFromParent();
    this.flame.material.dispose();
  }
}
