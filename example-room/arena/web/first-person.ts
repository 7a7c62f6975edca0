import type { Vec3 } from "colyseus-netcode";
import * as three from "three";
import { eyeHeight, type Look, RAISE_TICKS, type Weapon } from "../weapons.js";
import type { DrawnPlayer } from "./figure.js";
import { Gun } from "./gun.js";
import { cuboid, group, matte, teamColor } from "./meshes.js";

const { damp } = three.MathUtils;
/** The weapon is small and near, so that it stays inside the player's own bounds and never pokes into a wall. */
const SCALE = 0.3;
const [GLOVE, CUFF] = [matte("#2b3059"), matte("#f6f4ff")];

/** The camera in a player's head, and the weapon in their hands. */
export class FirstPerson {
  readonly camera = new three.PerspectiveCamera(70, 1, 0.04, 600);
  readonly gun = new Gun();
  private readonly sleeves = matte("#fff");
  private eyes = eyeHeight(false);
  private weapon: Weapon | undefined;
  private lowered = 0;
  private stride = 0;

  constructor() {
    this.camera.rotation.order = "YXZ";
    this.camera.position.set(0, 9, 16);
    this.camera.add(this.gun.root);
    this.gun.root.scale.setScalar(SCALE);
    this.addArm([0, -0.11, 0.01], 0.5, 0.25);
    this.addArm([-0.01, -0.07, -0.36], 0.65, -0.45);
  }

  /** A fist on the weapon, and a forearm that leaves it downwards and to one side. */
  private addArm(at: Vec3, down: number, aside: number): void {
    const fist = cuboid(GLOVE, [0.095, 0.085, 0.11], [0, 0, 0]);
    const cuff = cuboid(CUFF, [0.11, 0.11, 0.04], [0, 0, 0.09]);
    const arm = group(fist, cuff, cuboid(this.sleeves, [0.095, 0.095, 0.6], [0, 0, 0.36]));
    arm.position.set(...at);
    arm.rotation.set(down, aside, 0);
    this.gun.hands.add(arm);
  }

  /** Puts the camera where it sees the whole arena. */
  survey(): void {
    this.camera.position.set(0, 21, 21);
    this.camera.rotation.set(-0.95, 0, 0);
  }

  draw(player: DrawnPlayer | undefined, look: Look | undefined, dt: number): void {
    const { position, rotation } = this.camera;
    this.gun.root.visible = player !== undefined;
    if (!player) {
      // The dead float up, and look down on where they fell.
      position.y = damp(position.y, 7, 1.5, dt);
      rotation.x = damp(rotation.x, -0.5, 2, dt);
      this.weapon = undefined;
      return;
    }
    const { yaw, pitch } = look ?? player;
    this.stride += Math.min(0.3, Math.hypot(player.x - position.x, player.z - position.z));
    this.eyes = damp(this.eyes, eyeHeight(player.crouched), 25, dt);
    position.set(player.x, player.y + this.eyes, player.z);
    rotation.set(pitch, yaw, 0);

    this.lowered = player.weapon === this.weapon ? Math.max(0, this.lowered - (dt * 60) / RAISE_TICKS) : 1;
    this.weapon = player.weapon;
    const [sway, bob] = [Math.sin(this.stride * 1.1) * 0.008, Math.sin(this.stride * 2.2) * 0.005];
    this.gun.root.position.set(0.27 + sway, -0.26 + bob - 0.3 * this.lowered ** 2, -0.6).multiplyScalar(SCALE);
    this.gun.root.rotation.set(0.03 - this.lowered ** 2 * 0.6, 0.06, 0);
    this.sleeves.color = teamColor(player.hue);
    this.gun.draw(player.weapon, dt);
  }
}
