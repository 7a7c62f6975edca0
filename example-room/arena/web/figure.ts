import type { Entities } from "colyseus-netcode";
import * as three from "three";
import { type Game, hitboxes } from "../game.js";
import type { Place } from "../map.js";
import { Gun } from "./gun.js";
import { groundUnder } from "./level.js";
import { cuboid, glowing, group, matte, paint, softShadow, teamColor } from "./meshes.js";

export type DrawnPlayer = NonNullable<ReturnType<Entities<Game>["players"]["get"]>>;

const { radius } = hitboxes.standing.head;
const [WIDTH, HEIGHT, DEPTH] = hitboxes.standing.body.size;
const TORSO = 0.66;
const LEGS = HEIGHT - TORSO;
const SKULL = new three.SphereGeometry(radius, 16, 12);
const VISOR = new three.SphereGeometry(radius * 1.03, 12, 4, Math.PI * 1.14, Math.PI * 0.72, 1.15, 0.75);
const [SHELL, JOINT, GLASS] = [matte("#f6f4ff"), matte("#2b3059"), glowing("#14172e")];

function nameplate(name: string): three.Sprite {
  const map = paint(320, 48, (pen) => {
    Object.assign(pen, { font: "700 32px system-ui, sans-serif", textAlign: "center", lineJoin: "round" });
    Object.assign(pen, { fillStyle: "#fff", strokeStyle: "#11142bcc", lineWidth: 6 });
    pen.strokeText(name, 160, 35, 310);
    pen.fillText(name, 160, 35, 310);
  });
  const sprite = new three.Sprite(new three.SpriteMaterial({ map, depthWrite: false }));
  return sprite;
}

/** A robot whose head is the head hitbox, and whose torso and legs fill the body's. */
export class Figure {
  readonly root = group();
  readonly gun = new Gun();
  private readonly head: three.Group;
  private readonly torso: three.Group;
  private readonly arms: three.Group;
  private readonly legs: three.Group[];
  private readonly shadow = softShadow(1.5);
  private readonly plate: three.Sprite;
  private readonly health: three.Mesh;
  private readonly materials: three.Material[];
  private stride = 0;
  private swing = 0;

  constructor({ name, hue }: DrawnPlayer) {
    const [armour, light] = [matte(teamColor(hue)), glowing(teamColor(hue, 0.74))];
    const eye = (x: number) => cuboid(light, [0.06, 0.07, 0.03], [x, 0.01, -radius * 0.97]);
    const crest = cuboid(armour, [0.08, 0.08, 0.28], [0, radius * 0.82, 0.02]);
    this.head = group(new three.Mesh(SKULL, SHELL), new three.Mesh(VISOR, GLASS), eye(-0.075), eye(0.075), crest);

    this.gun.root.position.set(0.2, -0.1, -0.36);
    this.gun.root.scale.setScalar(1.25);
    const arm = (side: number) => [
      cuboid(SHELL, [0.16, 0.2, 0.26], [side * (WIDTH / 2 - 0.08), 0.04, 0]),
      cuboid(JOINT, [0.11, 0.24, 0.12], [side * (WIDTH / 2 - 0.08), -0.14, 0]),
      cuboid(armour, [0.13, 0.13, 0.36], [side * (WIDTH / 2 - 0.1), -0.24, -0.14]),
    ];
    this.arms = group(...arm(-1), ...arm(1), this.gun.root);
    this.arms.position.y = -0.16;
    this.torso = group(
      cuboid(armour, [WIDTH - 0.26, 0.42, DEPTH - 0.06], [0, -0.24, 0]),
      cuboid(JOINT, [0.18, 0.1, 0.18], [0, 0, 0]),
      cuboid(JOINT, [0.38, 0.24, 0.28], [0, -0.54, 0]),
      cuboid(light, [0.2, 0.08, DEPTH], [0, -0.2, 0]),
      this.arms,
    );
    this.legs = [-0.16, 0.16].map((x) => {
      const leg = group(
        cuboid(SHELL, [0.22, 0.36, 0.26], [0, -0.14, 0]),
        cuboid(JOINT, [0.15, 0.14, 0.17], [0, -0.36, 0]),
        cuboid(armour, [0.23, 0.32, 0.3], [0, 0.16 - LEGS, -0.02]),
      );
      leg.position.x = x;
      return leg;
    });
    this.plate = nameplate(name);
    this.health = cuboid(light, [1, 0.04, 0.04], [0, 0, 0]);
    this.materials = [armour, light, this.plate.material];
    this.root.add(this.head, this.torso, ...this.legs, this.shadow, this.plate, this.health);
  }

  draw({ x, y, z, yaw, pitch, crouched, weapon, hp }: DrawnPlayer, dt: number): void {
    const { head, body } = hitboxes[crouched ? "crouching" : "standing"];
    const moved = Math.min(0.3, Math.hypot(x - this.root.position.x, z - this.root.position.z));
    this.stride += moved * 2.6;
    this.swing = three.MathUtils.damp(this.swing, moved > dt ? 0.55 : 0, 12, dt);
    this.root.position.set(x, y, z);
    this.root.rotation.y = yaw;
    this.head.position.set(...head.at);
    this.head.rotation.x = this.arms.rotation.x = pitch * 0.7;
    this.torso.position.y = body.size[1];
    const hips = Math.max(0.3, body.size[1] - TORSO);
    for (const [k, leg] of this.legs.entries()) {
      leg.position.y = hips;
      leg.scale.y = hips / LEGS;
      leg.rotation.x = Math.sin(this.stride + k * Math.PI) * this.swing;
    }
    this.plate.position.y = head.at[1] + 0.6;
    this.health.position.y = head.at[1] + 0.42;
    this.health.scale.x = 0.007 * hp;
    this.gun.draw(weapon, dt);
  }

  castShadow(lifts: Iterable<Place>): void {
    const { position } = this.root;
    this.shadow.position.y = groundUnder(position, lifts) - position.y + 0.04;
  }

  /** From far above, a name must be larger to be read. */
  sizeName(scale: number): void {
    this.plate.scale.set(1.8 * scale, 0.27 * scale, 1);
    this.plate.center.y = 0.5 / scale;
  }

  dispose(): void {
    this.root.removeFromParent();
    this.gun.dispose();
    this.plate.material.map?.dispose();
    for (const material of this.materials) material.dispose();
  }
}
