import { atLeast } from "../../base/columns.js";
import type { ClientLike } from "../../colyseus/room.js";
import type { TrackedType } from "../../definition/tracked-type.js";
import type { Vec3 } from "../../geometry/vector.js";
import type { Life } from "../../history/history.js";
import { Subset } from "../../history/subset.js";
import type { FixedWalls } from "../../hits/fixed-walls.js";
import type { Latency } from "../../rewind/latency.js";
import { longestDelayMs } from "../../rewind/view-check.js";
import type { RewindSource } from "../../weapons/rewind.js";
import type { Area } from "./area.js";
import { Bodies, figureOf, type Speeds } from "./bodies.js";
import type { Choice, Chooser } from "./chooser.js";
import { levelAxes } from "./grid.js";
import type { Population } from "./population.js";
import { Barriers } from "./sight/barriers.js";
import { Level } from "./sight/level.js";
import type { LineOfSightOptions } from "./sight/options.js";
import { Probes } from "./sight/probes.js";
import { Volume } from "./sight/volume.js";
import { copyOf } from "./slab.js";

/** What is in sight is not tested again for this long, and then only goes if a wider eye cannot see it either. */
const HOLD_MS = 250;
const WIDER = 1.2;
/** A longer delay than this, or than the rewind cap, earns no wider view. That bounds what feigned lag shows. */
const MAX_DELAY_MS = 500;
/** An input is made in one tick, waits for the next, and may queue for one more. A batch adds to that. */
const INPUT_TICKS = 3;

/** What line of sight needs of its room. */
export interface SightRoom {
  readonly past: RewindSource;
  readonly timeline: { readonly frameGapMs: number };
  readonly sessions: ReadonlyMap<string, { readonly latency: Latency; readonly stamper?: { readonly batch: number } }>;
  readonly steppedMs: (life: Life) => number;
}

/**
 * Keeps from each client what walls are sure to hide for as long as it may draw this frame. An entity's memo is the
 * frames for which it stays in sight untested, or if it is hidden, -2 less the wall to try first.
 */
export class LineOfSight {
  private readonly axes: Vec3;
  private readonly speeds: Speeds;
  /** By the type's index. */
  private readonly bodies: Bodies[] = [];
  private walls: FixedWalls | undefined;
  private level: Level;
  private barriers: Barriers;
  private probes: Probes | undefined;
  private types: readonly TrackedType[] = [];
  private gapMs = 0;
  private hasWarned = false;
  /** Those of the client in hand: for each centre, its eye and the wider one. */
  private readonly eyes: Volume[] = [];
  private eyeCount = 0;
  private spareMemos = new Int32Array(0);
  private hiddenSlots = new Int32Array(0);

  constructor(
    private readonly room: SightRoom,
    private readonly options: LineOfSightOptions,
    private readonly populations: readonly Population[],
    private readonly isExempt: (client: ClientLike, life: Life, layout: TrackedType) => boolean,
  ) {
    const { hits } = room.past;
    const { speed, verticalSpeed = speed } = options;
    this.axes = levelAxes(hits.scene.flat ? 2 : 3, hits.scene.up);
    this.speeds = { speed, verticalSpeed };
    this.level = new Level([], this.axes, true);
    this.barriers = new Barriers(this.level);
  }

  /** Call for each frame, before any `judge`. */
  refresh(): void {
    const { past, timeline, steppedMs } = this.room;
    const { scene } = past.hits;
    const { types, seeThrough = [] } = this.options;
    const isOpaque = ({ material }: { readonly material?: string }) => !material || !seeThrough.includes(material);
    const walls = scene.fixedWalls;
    if (walls !== this.walls) {
      this.walls = walls;
      this.level = new Level(walls?.shapes.filter(isOpaque) ?? [], this.axes, scene.flat);
      this.barriers = new Barriers(this.level);
    }
    const doors = scene.rigs.flatMap(({ name, isWall }) => (isWall ? name : []));
    const needsRays = doors.length > 0 || !!walls?.ask;
    const view = needsRays && { source: past, picture: past.pictureAt(Infinity), shooter: undefined };
    this.probes = view ? new Probes(view, this.axes, isOpaque, !!walls?.ask) : undefined;
    this.types = past.game.layouts.filter(({ name }) => (types?.includes(name) ?? true) && !doors.includes(name));
    for (const [index, population] of this.populations.entries()) {
      if (this.bodies[index]?.population !== population) {
        this.bodies[index] = new Bodies(population, past.history, this.axes, this.speeds, steppedMs);
      }
      this.bodies[index].figure = figureOf(scene, population.layout.name);
    }
    this.gapMs = Math.max(timeline.frameGapMs, past.game.tickMs);
    if (scene.hasWalls || this.hasWarned) return;
    this.hasWarned = true;
    console.warn("colyseus-netcode: interest.lineOfSight hides nothing until netcode.hits.setWalls gives it walls.");
  }

  /**
   * Tests what a chooser has gathered. Returns a memo for each, which is below 0 for one that is hidden, or undefined
   * if walls do not hide this type.
   */
  judge(client: ClientLike, area: Area, chooser: Chooser, choice: Choice): Int32Array | undefined {
    const { layout, table } = chooser.population;
    if (!this.types.includes(layout)) return undefined;
    const { count, slots, owned } = chooser;
    const memos = atLeast(this.spareMemos, count);
    const hiddenSlots = (this.hiddenSlots = atLeast(this.hiddenSlots, count));
    const { level } = this;
    const memosBefore = choice.memos;
    const bodies = this.bodies[layout.index];
    const eyeAheadMs = this.eyeAheadMs(client);
    const aheadMs = this.targetAheadMs(layout, eyeAheadMs);
    const hold = Math.ceil(HOLD_MS / this.gapMs);
    const asksGame = this.options.exempt !== undefined;
    let hidden = 0;
    this.placeEyes(area, eyeAheadMs);
    for (let i = 0; i < owned; i++) memos[i] = 0;
    for (let i = owned; i < count; i++) {
      const slot = slots[i];
      const target = bodies.volumeAt(slot, aheadMs, level);
      const place = target.isNew ? -1 : chooser.placeBefore(slot);
      const before = place < 0 ? -1 : memosBefore[place];
      let memo = before - 1;
      if (before <= 0) {
        const isExempt = asksGame && this.isExempt(client, table.lives[slot] as Life, layout);
        memo = isExempt ? 0 : this.test(target, before);
        // Spread out, so that all which came together are not tested together.
        if (memo === 0) memo = hold + (slot % 3) - 1;
        else if (target.slot >= 0) hiddenSlots[hidden++] = target.slot;
      }
      memos[i] = memo;
    }
    choice.memos = memos;
    this.spareMemos = memosBefore;
    if (hidden > 0) area.noteHidden(this.room.past.history, layout, new Subset(copyOf(hiddenSlots, hidden)));
    return memos;
  }

  /** The memo of a target that no eye can see, or else 0. */
  private test(target: Volume, before: number): number {
    const { eyes, eyeCount, level, barriers, probes } = this;
    let wall = before < 0 ? -2 - before : -1;
    if (eyeCount === 0) return 0;
    for (let k = before === 0 ? 1 : 0; k < eyeCount; k += 2) {
      const eye = eyes[k];
      if (level.areOnOtherStoreys(eye, target)) continue;
      wall = barriers.between(eye, target, wall);
      if (wall < 0 && !probes?.areAllBlocked(eye, target)) return 0;
    }
    return -2 - wall;
  }

  private placeEyes({ centres, bodies }: Area, aheadMs: number): void {
    const { eyes, axes, speeds, level } = this;
    const { camera = 0 } = this.options;
    const seconds = aheadMs / 1000;
    const climb = speeds.verticalSpeed * seconds;
    this.eyeCount = 2 * centres.length;
    while (eyes.length < this.eyeCount) eyes.push(new Volume());
    for (const [k, centre] of centres.entries()) {
      const eye = eyes[2 * k];
      const body = bodies[k];
      if (body) {
        const type = this.bodies[body.population.layout.index];
        type.enclose(eye, body.life, type.figure, aheadMs);
      } else eye.enclose(centre, axes, figureOf(this.room.past.hits.scene), speeds.speed * seconds, climb, climb);
      eye.radius += camera;
      eye.high += camera;
      eye.low -= camera;
      const wider = eyes[2 * k + 1];
      wider.widen(eye, WIDER);
      level.confine(eye);
      level.confine(wider);
    }
  }

  /** How long after the server had a player's body at one place, the player may still be drawing that frame. */
  private eyeAheadMs({ sessionId }: ClientLike): number {
    const { past, sessions } = this.room;
    const { latency, stamper } = sessions.get(sessionId) ?? {};
    const inputTicks = INPUT_TICKS + (stamper?.batch ?? 1) - 1;
    const steadyMs = Math.max(this.gapMs, past.game.interpolationDelayMs ?? 0);
    const delayMs = latency?.isKnown ? latency.pingMs + longestDelayMs(latency, steadyMs) : Infinity;
    return Math.min(delayMs, Math.max(MAX_DELAY_MS, past.maxRewindMs)) + this.gapMs + inputTicks * past.game.tickMs;
  }

  /** Most types are drawn between this frame and the next, and must have been sent in the one before. */
  private targetAheadMs({ spec, isShared }: TrackedType, eyeAheadMs: number): number {
    const { simulate, extrapolateMs = 0, updateMs = 0 } = spec;
    return 2 * (this.gapMs + updateMs) + (simulate || isShared ? eyeAheadMs : extrapolateMs);
  }
}
