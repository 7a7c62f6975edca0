import { offset, type Vec3 } from "../geometry/vector.js";
import type { Life } from "../history/history.js";
import type { Picture } from "../history/picture.js";
import { Body } from "./body.js";
import { RaySearch } from "./cast.js";
import { aimRay, lineBetween } from "./line.js";
import type { Pose } from "./rig.js";
import type { Viewpoint } from "./scene.js";
import type { Contact, Selection } from "./search.js";
import type { Line } from "./types.js";

/** One straight step of a projectile, within one pair of frames. */
export interface Step {
  readonly line: Line;
  /** The picture as the step begins. The viewpoint's is the one halfway through it. */
  readonly start: Picture;
  /** The share of the step that comes before a wall. */
  readonly open: number;
  /** Where the projectile was launched. */
  readonly muzzle: Vec3;
}

/** Sweeps a step against each entity's own motion, so that neither a fast bullet nor a fast target tunnels. */
class FlightSearch extends RaySearch {
  private readonly atStart = new Body();
  private step!: Step;
  /** How far the entity in hand moves in half the step. */
  private drift: Vec3 = [0, 0, 0];
  /** The step's whole length, as that entity sees it. */
  private length = 0.5;

  fly(view: Viewpoint, step: Step, selection: Selection): Contact | undefined {
    this.step = step;
    return this.run(view, step.line, selection);
  }

  protected override gather(): void {
    this.gatherAround(this.step.line);
  }

  protected override isNear(life: Life): boolean {
    const { line, start, open } = this.step;
    this.atStart.locate(start.has(life) ? start : this.view.picture, life);
    this.drift = offset(this.body.position, this.atStart.position, -1);
    const end = offset(line.origin, line.direction, line.range);
    this.line = lineBetween(offset(line.origin, this.drift, 1), offset(end, this.drift, -1), line.radius);
    this.length = this.line.range;
    aimRay(this.ray, this.line).length = this.broad.length = this.length * open;
    return super.isNear(life);
  }

  protected override startsAtBody(): boolean {
    return Math.hypot(...offset(this.body.position, this.step.muzzle, -1)) <= this.reach;
  }

  protected override test(life: Life, pose: Pose): void {
    const contact = this.contactWith(life, pose);
    if (!contact) return;
    const [entry, share] = [contact.entry, contact.distance].map((distance) => distance / this.length || 0);
    this.keepIfNearest({ ...contact, entry, distance: share, point: offset(contact.point, this.drift, 2 * share - 1) });
  }
}

/** The first entity that a step meets. Its `entry` and `distance` are shares of the step. */
export function flyStep(view: Viewpoint, step: Step, selection: Selection): Contact | undefined {
  const { scene } = view.source.hits;
  const search = (scene.idleFlight as FlightSearch | undefined) ?? new FlightSearch();
  scene.idleFlight = undefined;
  const contact = search.fly(view, step, selection);
  scene.idleFlight = search;
  return contact;
}
