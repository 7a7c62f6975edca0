import * as three from "three";
import { WEAPONS, type Weapon } from "../weapons.js";
import { cuboid, glow, glowing, group, matte } from "./meshes.js";

const [STEEL, DARK, SHELL] = [matte("#59618f"), matte("#23274a"), matte("#eceaf6")];
const [AMBER, RED] = [matte("#f59b3a"), matte("#e8445f")];
const [CYAN, GOLD] = [glowing("#6ffff0"), glowing("#ffd166")];
const TUBE = new three.CylinderGeometry(1, 1, 1, 12).rotateX(Math.PI / 2);

function tube(material: three.Material, radius: number, length: number, x: number, y: number, z: number) {
  const mesh = new three.Mesh(TUBE, material);
  mesh.scale.set(radius, radius, length);
  mesh.position.set(x, y, z);
  return mesh;
}

const MODELS: Record<Weapon, three.Group> = {
  rifle: group(
    cuboid(SHELL, [0.07, 0.09, 0.4], [0, 0, -0.12]),
    cuboid(STEEL, [0.055, 0.06, 0.2], [0, 0, -0.4]),
    cuboid(DARK, [0.03, 0.014, 0.44], [0, 0.05, -0.18]),
    cuboid(CYAN, [0.074, 0.012, 0.24], [0, 0.012, -0.16]),
    cuboid(DARK, [0.045, 0.16, 0.07], [0, -0.11, -0.19]),
    cuboid(STEEL, [0.055, 0.08, 0.2], [0, -0.01, 0.17]),
    cuboid(CYAN, [0.008, 0.03, 0.012], [0, 0.05, -0.47]),
    tube(DARK, 0.024, 0.13, 0, 0.082, -0.1),
    tube(CYAN, 0.016, 0.134, 0, 0.082, -0.1),
    tube(DARK, 0.016, 0.14, 0, 0, -0.56),
  ),
  shotgun: group(
    cuboid(STEEL, [0.09, 0.09, 0.24], [0, 0, -0.05]),
    cuboid(GOLD, [0.094, 0.014, 0.14], [0, 0.01, -0.07]),
    cuboid(AMBER, [0.095, 0.06, 0.2], [0, -0.03, -0.33]),
    cuboid(AMBER, [0.06, 0.09, 0.22], [0, -0.02, 0.17]),
    tube(DARK, 0.024, 0.46, -0.023, 0.02, -0.38),
    tube(DARK, 0.024, 0.46, 0.023, 0.02, -0.38),
  ),
  rocket: group(
    tube(RED, 0.056, 0.92, 0, 0.02, -0.06),
    tube(DARK, 0.078, 0.1, 0, 0.02, -0.55),
    tube(SHELL, 0.068, 0.16, 0, 0.02, -0.2),
    tube(DARK, 0.064, 0.05, 0, 0.02, 0.08),
    tube(GOLD, 0.06, 0.015, 0, 0.02, -0.4),
    cuboid(DARK, [0.03, 0.05, 0.09], [-0.07, 0.08, -0.28]),
  ),
};

/** The three weapons, pointing along -z, of which one shows. */
export class Gun {
  private readonly models = WEAPONS.map((weapon) => MODELS[weapon].clone());
  private readonly flash = glow("#ffb35c", 0.36);
  /** The part that recoils. */
  readonly hands = group(...this.models, this.flash, cuboid(DARK, [0.05, 0.13, 0.06], [0, -0.09, 0]));
  readonly root = group(this.hands);
  private recoil = 0;

  constructor() {
    this.flash.position.z = -0.66;
  }

  fire(): void {
    this.recoil = 1;
  }

  muzzle(): three.Vector3 {
    return this.flash.getWorldPosition(new three.Vector3());
  }

  draw(weapon: Weapon, dt: number): void {
    for (const [k, model] of this.models.entries()) model.visible = WEAPONS[k] === weapon;
    const kick = this.recoil * (weapon === "rifle" ? 0.04 : 0.11);
    this.flash.visible = this.recoil > 0.55;
    this.hands.position.z = kick;
    this.hands.rotation.x = kick;
    this.recoil *= Math.exp(-12 * dt);
  }

  dispose(): void {
    this.flash.material.dispose();
  }
}
