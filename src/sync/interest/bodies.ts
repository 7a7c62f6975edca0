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

  /** `history` is the room's. */
  constructor(
    readonly population: Population,
    private readonly history: History,
    private readonly axes: Vec3,
    private readonly speeds: Speeds,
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

  /** One that already moves faster than the game has declared is taken to go on so. */
  enclose(volume: Volume, life: Life, figure: Figure, aheadMs: number): void {
    const { population, history, axes, speeds } = this;
    const frame = history.newest?.number ?? -1;
    const recorded = history.tables[population.layout.index].lifeAt(life.id, frame);
    const position = population.positionOf(life) ?? [Infinity, Infinity, Infinity];
    volume.isNew = recorded?.born === frame;
    const velocity = volume.isNew ? undefined : population.velocityOf(life);
    const [du, dv, dw] = velocity ? [velocity[axes[0]], velocity[axes[1]], velocity[axes[2]]] : [0, 0, 0];
    const seconds = aheadMs / 1000;
    const level = Math.max(speeds.speed, Math.sqrt(du * du + dv * dv)) * seconds;
    const down = Math.max(speeds.verticalSpeed, -dw) * seconds;
    volume.enclose(position, axes, figure, level, down, Math.max(speeds.verticalSpeed, dw) * seconds);
    volume.frame = population.frame;
    volume.aheadMs = aheadMs;
    volume.slot = recorded?.slot ?? -1;
  }
}
