import type { Entities, Vec3 } from "colyseus-netcode";
import type { NetEvents } from "colyseus-netcode/client";
import { hitboxLines } from "colyseus-netcode/debug";
import * as three from "three";
import type { Blast, Fired, Hurt } from "../events.js";
import { type Game, game } from "../game.js";
import { type Look, weapons } from "../weapons.js";
import { BallModel } from "./ball-model.js";
import { Effects } from "./effects.js";
import { Figure } from "./figure.js";
import { FirstPerson } from "./first-person.js";
import { buildLevel, LiftModel } from "./level.js";
import { cuboid, teamColor } from "./meshes.js";
import { RocketModel } from "./rocket-model.js";
import { addSky } from "./sky.js";

interface Model<Entity> {
  readonly root: three.Object3D;
  draw(entity: Entity, dt: number): void;
  dispose(): void;
}

/** Draws entities and events. It knows nothing of the network, so it can as well draw a recording. */
export class View {
  readonly scene = new three.Scene();
  readonly firstPerson = new FirstPerson();
  /** The hitboxes as lines. They show while this is `visible`. */
  readonly wires = new three.LineSegments(
    new three.BufferGeometry(),
    new three.LineBasicMaterial({ color: "#fff200", depthTest: false, fog: false, transparent: true }),
  );
  /** While this is set, the camera is nobody's. */
  camera: { from: Vec3; to: Vec3 } | undefined;
  private readonly renderer: three.WebGLRenderer;
  private readonly effects = new Effects();
  private readonly figures = new Map<string, Figure>();
  private readonly rockets = new Map<string, RocketModel>();
  private readonly lifts = new Map<string, LiftModel>();
  private readonly balls = new Map<string, BallModel>();
  /** Under the arena, where the overview would look into the haze. */
  private readonly backdrop = cuboid(
    new three.MeshBasicMaterial({ color: "#171b42", fog: false }),
    [400, 1, 400],
    [0, -2, 0],
  );
  private viewerId = "";
  private lastMs = 0;

  /** `cheap` is for machines with no graphics card. */
  constructor(canvas: HTMLCanvasElement, { cheap = false } = {}) {
    const renderer = new three.WebGLRenderer({ canvas, antialias: !cheap });
    const { camera } = this.firstPerson;
    this.renderer = renderer;
    // Only the level casts shadows, so they are drawn once.
    Object.assign(renderer.shadowMap, { enabled: !cheap, autoUpdate: false, needsUpdate: true });
    addSky(this.scene);
    this.scene.add(buildLevel(), this.effects.root, this.wires, this.backdrop, camera);
    this.wires.visible = false;

    new ResizeObserver(() => {
      renderer.setPixelRatio(cheap ? 0.5 : Math.min(2, devicePixelRatio));
      renderer.setSize(canvas.clientWidth, canvas.clientHeight, false);
      camera.aspect = canvas.clientWidth / canvas.clientHeight;
      camera.updateProjectionMatrix();
    }).observe(canvas);
  }

  /** Draws the world through one player's eyes, or for "" from above. `look` replaces that player's own yaw and pitch. */
  draw(nowMs: number, entities: Entities<Game>, viewerId: string, look?: Look): void {
    const dt = three.MathUtils.clamp((nowMs - this.lastMs) / 1000, 0, 0.1);
    this.lastMs = nowMs;
    this.viewerId = viewerId;
    this.show(entities.players, this.figures, dt, (player) => new Figure(player));
    this.show(entities.rockets, this.rockets, dt, () => new RocketModel(this.effects));
    this.show(entities.lifts, this.lifts, dt, () => new LiftModel());
    this.show(entities.balls, this.balls, dt, () => new BallModel());
    for (const [id, figure] of this.figures) {
      figure.castShadow(entities.lifts.values());
      figure.root.visible = id !== viewerId;
      figure.sizeName(viewerId === "" && !this.camera ? 5 : 1);
    }
    this.backdrop.visible = viewerId === "" && !this.camera;
    this.firstPerson.draw(entities.players.get(viewerId), look, dt);
    if (viewerId === "") this.firstPerson.survey();
    if (this.camera) {
      this.firstPerson.camera.position.set(...this.camera.from);
      this.firstPerson.camera.lookAt(...this.camera.to);
    }
    if (this.wires.visible) this.drawHitboxes(entities);
    this.effects.draw(dt);
    this.renderer.render(this.scene, this.firstPerson.camera);
  }

  /** One of the room's events: live, in a kill cam or in a replay. */
  event(...[name, data]: NetEvents<Game>["event"]): void {
    if (name === "fired") this.fired(data);
    if (name === "blast") this.blast(data);
    if (name === "hurt") this.hurt(data);
  }

  fired({ by, ends }: Fired): void {
    const gun = by === this.viewerId ? this.firstPerson.gun : this.figures.get(by)?.gun;
    gun?.fire();
    for (const { point, on } of ends) {
      if (gun) this.effects.tracer(gun.muzzle(), point);
      if (on === "nothing") continue;
      this.effects.sparks(point, on === "wall" ? "#ffd166" : "#fff");
      this.effects.flare(point, "#ffb35c", 0.6, 0.15);
    }
  }

  blast({ point }: Blast): void {
    const { blastRadius } = weapons.rocket;
    this.effects.shockwave(point, blastRadius);
    this.effects.flare(point, "#ffd9a0", 2 * blastRadius, 0.45);
    this.effects.sparks(point, "#ffb35c", { count: 24, speed: 8, size: 0.16, seconds: 0.8 });
  }

  hurt({ victim, point, killed }: Hurt): void {
    if (victim.id === this.viewerId) return;
    const burst = killed ? { count: 28, speed: 4, size: 0.22, seconds: 0.9 } : { size: 0.09 };
    this.effects.sparks(point, teamColor(victim.hue), burst);
  }

  private drawHitboxes(entities: Entities<Game>): void {
    const lines = hitboxLines({ game, entities }, { filter: (_type, id) => id !== this.viewerId });
    this.wires.geometry.dispose();
    this.wires.geometry = new three.BufferGeometry().setAttribute("position", new three.BufferAttribute(lines, 3));
  }

  /** Keeps one model for each entity. */
  private show<Entity, Shown extends Model<Entity>>(
    entities: ReadonlyMap<string, Entity>,
    models: Map<string, Shown>,
    dt: number,
    create: (entity: Entity) => Shown,
  ): void {
    for (const [id, model] of models) {
      if (entities.has(id)) continue;
      model.dispose();
      models.delete(id);
    }
    for (const [id, entity] of entities) {
      const model = models.get(id) ?? create(entity);
      if (!models.has(id)) this.scene.add(model.root);
      models.set(id, model);
      model.draw(entity, dt);
    }
  }
}
