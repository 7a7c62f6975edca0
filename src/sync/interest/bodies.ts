import { boundsOfAll } from "../../geometry/solids.js";
import type { Vec3 } from "../../geometry/vector.js";
import type { History, Life } from "../../history/history.js";
import type { Rig } from "../../hits/rig.js";
import type { Scene } from "../../hits/scene.js";
import type { Population } from "./population.js";
import type { Level } from "./sight/level.js";
import { type Figure, Volume } from "./sight/volume.js";

/** How fast anything can set off, in world units a second. */
export interface Speeds {
  readonly speed: number;
  readonly verticalSpeed: number;
}

/** How fast one life moved into a frame: along the ground, and upwards. */
interface Pace {
  life: Life | undefined;
  frame: number;
  level: number;
  up: number;
  /** The same for the frame before, where that was measured. */
  levelBefore: number;
  upBefore: number;
}

const POINT: Figure = { girth: 0, below: 0, above: 0 };

/** A type with no hitboxes, and a viewer with no body, are taken to be as large as the largest target. */
export function figureOf({ rigs, up, flat }: Scene, typeName?: string): Figure {
  const largest = rigs.filter(({ isWall }) => !isWall).sort((a, b) => b.reach - a.reach)[0] as Rig | undefined;
  const rig = rigs.find(({ name }) => name === typeName) ?? largest;
  if (!rig) return POINT;
  const { reach, fixed, animator, table } = rig;
  if (flat) return { girth: reach, below: 0, above: 0 };
  const poses = [...fixed.values()];
  const isUpright = poses.length > 0 && !animator && table.layout.rotation !== "quaternion";
  if (!isUpright) return { girth: reach, below: reach, above: reach };
  const bounds = poses.map(({ solids, names }) => boundsOfAll(solids, names.length));
  return {
    girth: Math.min(reach, Math.max(...poses.map((pose) => pose.girth(up)))),
    below: Math.max(0, ...bounds.map((box) => -box[up])),
    above: Math.max(0, ...bounds.map((box) => box[3 + up])),
  };
}

/** Makes the volumes that one type's entities can be in, each once for a frame. */
export class Bodies {
  figure = POINT;
  private readonly volumes: Volume[] = [];
  /** By slot. */
  private readonly paces: Pace[] = [];

  /** `history` is the room's. */
  constructor(
    readonly population: Population,
    private readonly history: History,
    private readonly axes: Vec3,
    private readonly speeds: Speeds,
    private readonly steppedMs: (life: Life) => number,
  ) {}

  /** Where the entity in a slot can be within `aheadMs`. */
  volumeAt(slot: number, aheadMs: number, level: Level): Volume {
    const { volumes, population } = this;
    while (volumes.length <= slot) volumes.push(new Volume());
    const volume = volumes[slot];
    if (volume.frame === population.frame && volume.aheadMs === aheadMs) return volume;
    this.enclose(volume, population.table.lives[slot] as Life, this.figure, aheadMs);
    level.confine(volume);
    return volume;
  }

  /**
   * One that has moved faster than the game declared for two frames is taken to go on so. One frame is not enough,
   * since that may be a stair, a shove or getting on a ship.
   */
  enclose(volume: Volume, life: Life, figure: Figure, aheadMs: number): void {
    const { population, history, axes, speeds } = this;
    const frame = history.newest?.number ?? -1;
    const recorded = history.tables[population.layout.index].lifeAt(life.id, frame);
    const position = population.positionOf(life) ?? [Infinity, Infinity, Infinity];
    volume.isNew = recorded?.born === frame;
    const { level, up, levelBefore, upBefore } = this.paceOf(life, recorded, volume.isNew);
    const seconds = aheadMs / 1000;
    const reach = Math.max(speeds.speed, Math.min(level, levelBefore)) * seconds;
    const fall = Math.max(speeds.verticalSpeed, -Math.max(up, upBefore)) * seconds;
    const rise = Math.max(speeds.verticalSpeed, Math.min(up, upBefore)) * seconds;
    volume.enclose(position, axes, figure, reach, fall, rise);
    volume.frame = population.frame;
    volume.aheadMs = aheadMs;
    volume.slot = recorded?.slot ?? -1;
  }

  private paceOf(life: Life, recorded: Life | undefined, isNew: boolean): Pace {
    const { paces, population, axes } = this;
    const { frame } = population;
    while (paces.length <= life.slot)
      paces.push({ life: undefined, frame: -1, level: 0, up: 0, levelBefore: 0, upBefore: 0 });
    const pace = paces[life.slot];
    if (pace.life === life && pace.frame === frame) return pace;
    // Inputs that were held up, or held back, move a player far in one frame and no faster.
    const velocity = isNew ? undefined : population.velocityOf(life, recorded ? this.steppedMs(recorded) : 0);
    const level = velocity ? Math.sqrt(velocity[axes[0]] ** 2 + velocity[axes[1]] ** 2) : 0;
    const up = velocity?.[axes[2]] ?? 0;
    const follows = pace.life === life && pace.frame === frame - 1;
    pace.levelBefore = follows ? pace.level : level;
    pace.upBefore = follows ? pace.up : up;
    pace.level = level;
    pace.up = up;
    pace.life = life;
    pace.frame = frame;
    return pace;
  }
}
