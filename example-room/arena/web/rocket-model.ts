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
  private start: Vec3 | undefined;
  private sincePuff = 0;

  constructor(private readonly effects: Effects) {}

  draw({ x, y, z }: { x: number; y: number; z: number }, dt: number): void {
    const at: Vec3 = [x, y, z];
    const { root } = this;
    // It points the way that it has come. Until it has come any way, it is inside its shooter's head.
    root.visible = this.start !== undefined;
    this.start ??= at;
    root.position.set(...this.start);
    root.lookAt(...at);
    root.position.set(...at);
    this.sincePuff += dt;
    if (this.sincePuff < PUFF_SECONDS || !root.visible) return;
    this.sincePuff = 0;
    this.effects.flare(at, "#c2602e", 0.5, 0.35);
  }

  dispose(): void {
    this.root.removeFromParent();
    this.flame.material.dispose();
  }
}
