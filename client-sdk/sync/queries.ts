import { INTERNALS } from "../../src/base/internals.js";
import type { NetcodeDefinition } from "../../src/definition/definition.js";
import { ownerOf } from "../../src/definition/owner.js";
import type { Vec3, Vector } from "../../src/geometry/vector.js";
import { History, type Life, Table } from "../../src/history/history.js";
import { holdsView, Picture, viewAt } from "../../src/history/picture.js";
import { type Rows, SharedPicture } from "../../src/history/shared-picture.js";
import { badOption } from "../../src/hits/bad-option.js";
import type { Flight } from "../../src/hits/ballistics.js";
import { Queries } from "../../src/hits/queries.js";
import { readLine } from "../../src/hits/read.js";
import { Scene, type Viewpoint } from "../../src/hits/scene.js";
import { checkSpread, type SpreadOptions, spreadAbout } from "../../src/hits/spread.js";
import type { Aim, HitType, QueryOptions, Walls } from "../../src/hits/types.js";
import { type AddOnHost, addOnHost } from "./add-on-host.js";
import type { Net } from "./net-types.js";
import type { StepEffect } from "./outbox.js";
import { type DrawnProjectile, launchDrawn } from "./projectiles.js";

/** The server's queries, on what a client is drawing. A hit's `entity` is the decoded schema object. */
export class DrawnQueries<Game extends NetcodeDefinition = NetcodeDefinition> extends Queries<Game> {
  /** Stands in until the first frame, and after a connection is lost. */
  private readonly empty: Picture;
  private readonly host: AddOnHost;
  private history: History;
  private readonly source: Viewpoint["source"] & { hits: { scene: Scene } };

  constructor(
    private readonly net: Net<Game>,
    private walls: Walls<Game>,
  ) {
    super();
    this.host = addOnHost(net, "drawnQueries");
    this.history = new History(
      net.game.layouts.map((layout) => new Table(layout)),
      0,
    );
    this.empty = new Picture(this.history, viewAt(this.history, 0));
    this.source = {
      hits: { scene: this.makeScene() },
      ownerOf: ({ table, entity, id }) => ownerOf(table.layout, entity, id),
      fate: () => "current",
    };
  }

  /** Sets what blocks queries, in place of any earlier walls. */
  setWalls(walls: Walls<Game>): void {
    this.source.hits.scene.setWalls(walls);
    this.walls = walls;
  }

  /** The unit directions of the pellets that `confirmShotgun` will test. `action` is what `net.send` returned. */
  spread(direction: Vector, action: { readonly seed: number }, options: SpreadOptions): Vec3[] {
    checkSpread(options);
    if (typeof action?.seed !== "number") throw badOption("the action", action, "what net.send returned");
    const { flat } = this.source.hits.scene;
    const line = readLine({ origin: [0, 0], direction }, flat);
    return line ? spreadAbout(line.direction, action.seed, options, flat) : [];
  }

  /**
   * Flies a projectile as `seen.launch` will. Call it with `net.send` or in the `effect` listener, and give it the same
   * options. Given the `effect`, it also flies the shot of another player who is shared.
   */
  launch<Type extends HitType<Game> = HitType<Game>>(
    shot: Aim,
    options: QueryOptions<Game, Type> & Flight,
    effect?: StepEffect,
  ): DrawnProjectile<Game, Type> {
    if (effect !== undefined && typeof effect?.own !== "boolean") {
      throw badOption("launch's third argument", effect, 'what the "effect" listener is given');
    }
    const heard = effect?.own ? undefined : effect;
    return launchDrawn(this.host, this.viewOf(this.past), this.net.game, shot, options, heard) as never;
  }

  protected get [INTERNALS](): Viewpoint {
    const { past } = this;
    return this.viewOf(this.net.game.shares && past.from ? new SharedPicture(past, this.sharedRows) : past);
  }

  private viewOf(picture: Picture): Viewpoint {
    return { source: this.source, picture, shooter: this.net.room.sessionId };
  }

  /** The picture of all that is not predicted. */
  private get past(): Picture {
    const { source } = this;
    const picture = this.host.picture ?? this.empty;
    if (picture.history !== this.history) {
      this.history = picture.history;
      source.hits.scene = this.makeScene();
    }
    // A hidden tab goes on receiving frames without drawing them, until history lets go of the drawn one.
    return holdsView(picture.history, picture.view) ? picture : this.empty;
  }

  /** Others' shared entities are drawn in the present. */
  private readonly sharedRows = (): Rows => {
    const rows = new Map<Life, Float64Array>();
    for (const { isOther, life } of this.host.stream?.predictor.entities ?? []) {
      if (!isOther || !life) continue;
      const { layout } = life.table;
      const drawn = this.host.drawings[layout.index].entities.get(life.id);
      const row = new Float64Array(layout.stride);
      if (drawn && layout.readDrawn(drawn, row, 0, [], 0)) rows.set(life, row);
    }
    return rows;
  };

  private makeScene(): Scene {
    const scene = new Scene(this.history, this.net.game.up);
    scene.setWalls(this.walls);
    return scene;
  }
}

/** Runs hit queries on what `net.entities` shows, for instant hit markers. Give it the room's walls. */
export function drawnQueries<Game extends NetcodeDefinition>(
  net: Net<Game>,
  walls: NoInfer<Walls<Game>> = {},
): DrawnQueries<Game> {
  return new DrawnQueries(net, walls);
}
