import type { Visitor } from "../geometry/box-tree.js";
import type { Life } from "../history/history.js";
import { Body } from "./body.js";
import { Pose, type Rig } from "./rig.js";
import type { Viewpoint } from "./scene.js";
import type { Impact, Penetration } from "./types.js";

/** `QueryOptions` with the game's types forgotten. */
export interface Selection {
  readonly types?: readonly string[];
  readonly filter?: (target: never) => boolean;
  readonly includeShooter?: boolean;
  readonly throughWalls?: boolean;
  readonly penetration?: Penetration;
}

/** A hit on a life. */
export interface Contact extends Impact {
  readonly life: Life;
  readonly hitbox: string;
  /** How far along the entity was first met. It is less than `distance` if priority chose a later hitbox. */
  readonly entry: number;
  readonly material?: string;
}

/** Selects the tracked walls in place of the targets. */
export const WALLS: Selection = {};

/** What all searches share: choosing the types and entities to test, and posing each one. */
export abstract class Search implements Visitor {
  protected view!: Viewpoint;
  protected rig!: Rig;
  /** The reach of `rig` in the picture. */
  protected reach = 0.5;
  protected body = new Body();
  protected selection!: Selection;
  private readonly scratch = new Pose();

  /** Asks the broad phase of `rig` for slots to visit. */
  protected abstract gather(): void;
  /** Whether `body`, not yet turned, is within `reach` of the query. */
  protected abstract isNear(life: Life): boolean;
  protected abstract test(life: Life, pose: Pose): void;

  protected search(view: Viewpoint, selection: Selection, onlyId?: string): void {
    const { scene } = view.source.hits;
    const { picture } = view;
    const { types } = selection;
    picture.assertHeld();
    this.view = view;
    this.selection = selection;
    if (types) for (const type of types) scene.rig(type);
    for (let i = 0; i < scene.rigs.length; i++) {
      const rig = scene.rigs[i];
      if (types ? !types.includes(rig.name) : rig.isWall !== (selection === WALLS)) continue;
      this.rig = rig;
      this.reach = rig.reachIn(picture);
      if (onlyId === undefined) this.gather();
      else this.visit(rig.table.lifeAt(onlyId, picture.view.frame)?.slot ?? rig.table.lives.length);
    }
  }

  visit(slot: number): void {
    const { rig, body, view } = this;
    const { picture } = view;
    const life = rig.table.lives[slot];
    if (life === undefined || !picture.has(life)) return;
    body.locate(picture, life);
    if (!this.isNear(life)) return;
    const pose = this.pose(life, this.scratch);
    if (pose !== undefined) this.test(life, pose);
  }

  /** Turns `body` and gives its hitboxes, unless the selection leaves it out. */
  protected pose(life: Life, scratch: Pose): Pose | undefined {
    const { rig } = this;
    const { picture, shooter, source } = this.view;
    const { filter, includeShooter } = this.selection;
    if (shooter !== undefined && !includeShooter && this.isShooters(life)) return undefined;
    if (filter && !filter({ type: rig.name, id: life.id, entity: life.entity } as never)) return undefined;
    this.body.turn(rig.table.layout, source.hits.scene.up);
    return rig.poseOf(picture, life, scratch);
  }

  /** Whether the query starts within reach of `body`. */
  protected startsAtBody(): boolean {
    return false;
  }

  /** By who owned it when they fired. A shot from what has become theirs since shows that they had heard of that. */
  private isShooters(life: Life): boolean {
    const { source, shooter, firedMs } = this.view;
    const owner = source.ownerOf(life);
    const former = firedMs === undefined ? undefined : source.hits.owners?.changeAfter(life, firedMs, owner);
    return former ? former.owner === shooter || (owner === shooter && this.startsAtBody()) : owner === shooter;
  }
}
