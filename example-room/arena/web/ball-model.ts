import * as three from "three";
import { BALL_RADIUS } from "../ball.js";
import type { Place } from "../map.js";
import { glow, glowing, group, softShadow } from "./meshes.js";

const SHAPE = new three.IcosahedronGeometry(BALL_RADIUS, 1);
const SKIN = new three.MeshLambertMaterial({
  color: "#ff4fa3",
  flatShading: true,
  transparent: true,
  opacity: 0.45,
  depthWrite: false,
});
const RIBS = Object.assign(glowing("#fff"), { wireframe: true });

/** A bubble that rolls as it moves. Shots pass through it, so players can see through it too. */
export class BallModel {
  private readonly core = glow("#ff7ab8", 1.6 * BALL_RADIUS);
  private readonly shell = group(new three.Mesh(SHAPE, SKIN), new three.Mesh(SHAPE, RIBS));
  private readonly shadow = softShadow(2.4 * BALL_RADIUS);
  readonly root = group(this.shell, this.core, this.shadow);

  draw({ x, y, z }: Place): void {
    const { root } = this;
    const axis = new three.Vector3(z - root.position.z, 0, root.position.x - x);
    const angle = axis.length() / BALL_RADIUS;
    if (angle > 0) this.shell.rotateOnWorldAxis(axis.normalize(), angle);
    root.position.set(x, y, z);
    this.shadow.position.y = 0.02 - y;
  }

  dispose(): void {
    this.root.removeFromParent();
    this.core.material.dispose();
  }
}
