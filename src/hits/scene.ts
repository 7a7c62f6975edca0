import type { NetcodeDefinition, UpAxis } from "../definition/definition.js";
import type { Visitor } from "../geometry/box-tree.js";
import type { History, Life, Table } from "../history/history.js";
import type { Picture } from "../history/picture.js";
import { badOption } from "./bad-option.js";
import { FixedWalls } from "./fixed-walls.js";
import type { SpareLine } from "./read.js";
import { Rig } from "./rig.js";
import type { Walls } from "./types.js";

/** Finds the entities of a type with `simulate` or a parent that may pass through a box between a picture's two frames. */
export interface PathIndex {
  within(table: Table, picture: Picture, box: ArrayLike<number>, visitor: Visitor): void;
}

/** Knows who owned an entity before its present owner. */
export interface FormerOwners {
  /** Who had it at a time, if it has changed hands since. `owner` has it now. */
  changeAfter(
    life: Life,
    timeMs: number,
    owner: string | undefined,
  ): { readonly owner: string | undefined } | undefined;
}

/** A picture, and who is looking at it. */
export interface Viewpoint {
  readonly source: {
    readonly hits: { readonly scene: Scene; readonly owners?: FormerOwners };
    ownerOf(life: Life): string | undefined;
    fate(life: Life): "current" | "cut" | "gone";
    refuse?(sessionId: string, reason: string): void;
  };
  readonly picture: Picture;
  readonly shooter: string | undefined;
  /** The action that is being handled, on the server. */
  readonly action?: object;
  /** The time of the newest frame that the shooter is known to have had. Absent on a client. */
  readonly firedMs?: number;
  /** Only a projectile has one. */
  readonly paths?: PathIndex;
}

/** What queries on one history share: each type's hitboxes and index, and the walls. */
export class Scene {
  /** One for each type that has hitboxes. */
  readonly rigs: Rig[];
  /** Whether the game is in 2D. */
  readonly flat: boolean;
  /** The index of the axis that a yaw turns about in 3D. */
  readonly up: number;
  fixedWalls: FixedWalls | undefined;
  hasWalls = false;
  /** Searches that are not in use. One is taken out while it runs, so a filter may run queries of its own. */
  idleRay: Visitor | undefined;
  idleLine: SpareLine | undefined;
  idleOverlap: Visitor | undefined;
  idleLineup: Visitor | undefined;
  idleFlight: Visitor | undefined;

  constructor(history: History, up: UpAxis) {
    this.up = "xyz".indexOf(up);
    this.rigs = history.tables.filter((table) => table.layout.hitboxes).map((table) => new Rig(table, this.up));
    this.flat = history.tables.length > 0 && history.tables.every((table) => table.layout.dimensions === 2);
  }

  /** Throws unless the type is tracked with hitboxes. */
  rig(type: string): Rig {
    const rig = this.rigs.find(({ name }) => name === type);
    if (rig) return rig;
    throw badOption("a type", `"${type}"`, `one that has hitboxes: ${this.rigs.map(({ name }) => name).join(", ")}`);
  }

  setWalls<Game extends NetcodeDefinition>({ shapes = [], cast, crossings, types = [] }: Walls<Game>): void {
    if (crossings && !cast) throw badOption("cast", cast, "one beside crossings, for shots that go through nothing");
    const walls = types.map((type) => this.rig(type));
    this.fixedWalls = shapes.length > 0 || cast ? new FixedWalls([...shapes], cast, crossings) : undefined;
    for (const rig of this.rigs) rig.isWall = walls.includes(rig);
    this.hasWalls = walls.length > 0 || this.fixedWalls !== undefined;
  }
}
