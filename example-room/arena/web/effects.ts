import type { Vec3 } from "colyseus-netcode";
import * as three from "three";
import { cuboid, glow, glowing, group } from "./meshes.js";

/** A hidden tab draws nothing, and its effects must not pile up. */
const MAX_EFFECTS = 400;

interface Effect {
  object: three.Object3D;
  material: three.Material;
  seconds: number;
  age: number;
  animate(progress: number, dt: number): void;
}

/** Short-lived things: tracers, sparks and blasts. They are for show, so they may use Math.random. */
export class Effects {
  readonly root = group();
  private readonly live = new Set<Effect>();

  tracer(from: three.Vector3, to: Vec3): void {
    const end = new three.Vector3(...to);
    const material = glowing("#fff0b8");
    const beam = cuboid(material, [1, 1, 1], [0, 0, 0]);
    beam.position.copy(from);
    beam.lookAt(end);
    this.add(beam, material, 0.16, (progress) => {
      beam.position.lerpVectors(from, end, 0.5 + progress / 2);
      beam.scale.set(0.014, 0.014, from.distanceTo(end) * (1 - progress));
    });
  }

  sparks(
    at: Vec3,
    color: three.ColorRepresentation,
    { count = 5, speed = 3.5, size = 0.05, seconds = 0.4 } = {},
  ): void {
    const material = glowing(color);
    const chips = Array.from({ length: count }, () => ({
      mesh: cuboid(material, [size, size, size], at),
      velocity: new three.Vector3().randomDirection().multiplyScalar(speed * (0.4 + Math.random())),
    }));
    this.add(group(...chips.map(({ mesh }) => mesh)), material, seconds, (progress, dt) => {
      for (const { mesh, velocity } of chips) {
        velocity.y -= 9 * dt;
        mesh.position.addScaledVector(velocity, dt);
        mesh.rotation.x += velocity.x * dt * 4;
        mesh.scale.setScalar(size * (1 - progress));
      }
    });
  }

  /** A ball of light that swells and fades. */
  flare(at: Vec3, color: three.ColorRepresentation, size: number, seconds: number): void {
    const sprite = glow(color, size);
    sprite.position.set(...at);
    this.add(sprite, sprite.material, seconds, (progress) => {
      sprite.scale.setScalar(size * (0.5 + Math.sqrt(progress) / 2));
      sprite.material.opacity = 1 - progress;
    });
  }

  /** A shell that grows to show how far a blast reaches. */
  shockwave(at: Vec3, radius: number): void {
    const material = Object.assign(glowing("#ff8a3c"), { transparent: true, depthWrite: false });
    const ball = new three.Mesh(BALL, material);
    ball.position.set(...at);
    this.add(ball, material, 0.35, (progress) => {
      ball.scale.setScalar(radius * Math.sqrt(progress));
      material.opacity = 0.7 * (1 - progress);
    });
  }

  draw(dt: number): void {
    for (const effect of this.live) {
      if (effect.age < effect.seconds) effect.animate(effect.age / effect.seconds, dt);
      else this.remove(effect);
      effect.age += dt;
    }
  }

  private add(object: three.Object3D, material: three.Material, seconds: number, animate: Effect["animate"]): void {
    const [oldest] = this.live;
    if (this.live.size >= MAX_EFFECTS) this.remove(oldest);
    this.root.add(object);
    this.live.add({ object, material, seconds, age: 0, animate });
  }

  private remove(effect: Effect): void {
    this.live.delete(effect);
    effect.object.removeFromParent();
    effect.material.dispose();
  }
}

const BALL = new three.IcosahedronGeometry(1, 2);
