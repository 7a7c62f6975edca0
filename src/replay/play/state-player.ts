import type { Entities, GameMessages, NetcodeDefinition } from "../../definition/definition.js";
import type { NameAndData } from "../../definition/messages.js";
import type { TrackedType } from "../../definition/tracked-type.js";
import { Drawing } from "../../history/drawing.js";
import type { Frame } from "../../history/history.js";
import { Picture, ridingOf, viewAt } from "../../history/picture.js";
import { parentIn } from "../../history/ride-notes.js";
import { parentsFirst } from "../../history/riding.js";
import type { EntityKey } from "../../wire/stamp.js";
import type { View } from "../../wire/view.js";
import { FrameReader, type Run } from "../format/frame-reader.js";
import {
  type Between,
  firstWhere,
  type ReplayAction,
  type ReplayEvent,
  type ReplayMarker,
  type ReplayShot,
  type Viewpoint,
} from "../format/moments.js";
import { Playback, type PlaybackEvents } from "./playback.js";

/** The events of a state-sync player. */
export interface StatePlayerEvents<Game extends NetcodeDefinition = NetcodeDefinition> extends PlaybackEvents {
  /** As `net.on("event")`: what the watched client was sent, as its picture reaches that moment. */
  event: NameAndData<GameMessages<Game, "events">>;
  action: [action: ReplayAction];
  shot: [shot: ReplayShot];
}

/** What a file or a kill cam holds. */
export interface Footage {
  readonly layouts: readonly TrackedType[];
  readonly runs: readonly Run[];
  readonly durationMs: number;
  readonly tickMs: number;
  /** The furthest back that a view lies. */
  readonly maxRewindMs: number;
  readonly markers: readonly ReplayMarker[];
  readonly actions: Between<ReplayAction>;
  readonly shots: Between<ReplayShot>;
  readonly events: Between<ReplayEvent>;
}

/** Room for the frames on either side of a view, at the slowest patch rates in use. */
const MARGIN_MS = 1000;

/** Plays tracked frames, through the history and the drawing that a live client uses. */
export class StatePlayer<Game extends NetcodeDefinition = NetcodeDefinition> extends Playback<StatePlayerEvents<Game>> {
  /** What to draw, as in `net.entities`. The maps and their objects are updated in place. */
  readonly entities: Entities<Game>;
  /** The verdicts and the actions, all or between two times. */
  readonly shots: Between<ReplayShot>;
  readonly actions: Between<ReplayAction>;
  private readonly footage: Footage;
  private readonly drawings: Drawing[];
  private readonly scratch: Float64Array;
  private ownWatching: string | undefined;
  private chosen: Viewpoint | undefined;
  private reel: FrameReader | undefined;
  private pinned: readonly EntityKey[] = [];
  /** What was last drawn from the reel. Neither it nor a `Drawing` can go back. */
  private drawnMs = 0;
  private drawnFrame = 0;
  /** The time of the frame that the picture has reached, and of the last one whose events have fired. */
  private seenMs = 0;
  private toldMs = 0;
  /** Whether the watched one is a client. A bot hears what the server's view does. */
  private isClient = false;

  constructor(footage: Footage) {
    super(footage.durationMs, footage.tickMs, footage.markers);
    const { layouts } = footage;
    const drawings = layouts.map((layout) => new Drawing(layout));
    this.entities = Object.fromEntries(layouts.map(({ name, index }) => [name, drawings[index].entities])) as never;
    this.shots = footage.shots;
    this.actions = footage.actions;
    this.footage = footage;
    this.drawings = drawings;
    this.scratch = new Float64Array(Math.max(0, ...layouts.map(({ stride }) => stride)));
    this.show(false);
  }

  /** The client whose view is shown, or undefined for the server's own. */
  get watching(): string | undefined {
    return this.ownWatching;
  }

  /** Shows the match as a client saw it: others late, itself on time, and nothing that was hidden from it. */
  watch(shooter: string | undefined): void {
    if (shooter === this.ownWatching) return;
    this.ownWatching = shooter;
    this.reel = undefined;
    this.show(false);
  }

  /** Pauses on exactly the picture that a shot or an action was judged on, and watches its shooter. */
  inspect(shot: Viewpoint): void {
    this.pause();
    if (shot.shooter !== this.ownWatching) this.reel = undefined;
    this.ownWatching = shot.shooter;
    this.chosen = shot;
    try {
      this.seek(shot.timeMs);
    } finally {
      this.chosen = undefined;
    }
  }

  protected override tracks(): (readonly [string, Between<Viewpoint>])[] {
    return [
      ["action", this.actions],
      ["shot", this.shots],
    ];
  }

  /** The watched client is drawn on time, so the events of its own shots fire then, and not with its late picture. */
  protected override passed(fromMs: number, skipsFirst: boolean): void {
    const { footage, ownWatching: id, toldMs, seenMs, seeks, isClient } = this;
    this.toldMs = Math.max(toldMs, seenMs);
    if (!this.events.has("event")) return;
    const isOwn = ({ by }: ReplayEvent) => id !== undefined && by === id;
    for (const { name, data, heardBy, addressed } of [
      ...[...footage.events(toldMs, seenMs)].filter((event) => event.timeMs > toldMs && !isOwn(event)),
      ...[...footage.events(fromMs, this.timeMs)].filter(
        (event) => (event.timeMs > fromMs || !skipsFirst) && isOwn(event),
      ),
    ]) {
      const hears = isClient ? (heardBy?.includes(id as string) ?? true) : !addressed;
      // A listener may seek, or watch another.
      if (hears && seeks === this.seeks && id === this.ownWatching)
        this.events.emit("event", ...([name, data] as never));
    }
  }

  protected show(isPlaying: boolean): void {
    const { timeMs } = this;
    const exact = this.chosen ?? (isPlaying && timeMs < this.durationMs ? undefined : this.firedAt(timeMs));
    const reel = this.wind(timeMs, exact);
    const { history } = reel;
    const now = new Picture(history, viewAt(history, timeMs));
    let view = exact ? { ...exact.view, frame: exact.view.frame - reel.base } : seenDuring(reel, now);
    if (!history.frame(view.frame)) view = viewAt(history, view.frame < now.view.frame ? -Infinity : timeMs);
    if (history.frame(this.drawnFrame) && view.frame < this.drawnFrame) {
      if (exact || !isPlaying) {
        this.reel = undefined;
        this.show(false);
        return;
      }
      view = { ...view, frame: this.drawnFrame, fraction: 0 };
    }
    this.drawnFrame = view.frame;
    const sight = now.from && reel.sights.get(now.from);
    this.isClient = !!sight;
    this.seenMs = history.frame(view.frame)?.timeMs ?? 0;
    // At the very start, the first frame's events are still to come.
    if (!isPlaying) this.toldMs = timeMs > 0 || this.ownWatching !== undefined ? this.seenMs : -1;
    this.draw(new Picture(history, view), now, sight?.own ?? [], exact);
  }

  private firedAt(timeMs: number): Viewpoint | undefined {
    const watching = this.ownWatching;
    if (watching === undefined) return undefined;
    return [...this.actions(timeMs, timeMs), ...this.shots(timeMs, timeMs)].findLast((it) => it.shooter === watching);
  }

  /** Reads on if that is the shorter way, and otherwise starts again from the run that the oldest view needs. */
  private wind(timeMs: number, exact: Viewpoint | undefined): FrameReader {
    const { layouts, runs, maxRewindMs } = this.footage;
    const runWith = (isAfter: (run: Run) => boolean) => Math.max(0, firstWhere(runs, isAfter) - 1);
    // Riders who are getting on or off are drawn from earlier frames too.
    const leastMs = layouts.some(({ riding }) => riding) ? MARGIN_MS : 0;
    let lengthMs = this.ownWatching === undefined ? leastMs : maxRewindMs + MARGIN_MS;
    let reel = this.reel;
    this.reel = undefined;
    // A game may judge a shot on any time in its own history, which can be longer than the reel's.
    if (exact && !reel?.history.frame(exact.view.frame - 1 - reel.base)) {
      const run = runs[runWith(({ first }) => first >= exact.view.frame)];
      lengthMs = Math.max(lengthMs, (run ? timeMs - run.from : 0) + MARGIN_MS);
      reel = undefined;
    }
    const start = runWith(({ from }) => from > timeMs - lengthMs);
    if (!reel || timeMs < this.drawnMs || start > reel.next) {
      reel = new FrameReader(layouts, runs, start, lengthMs, this.ownWatching);
      this.drawnFrame = -1;
    }
    reel.windTo(timeMs);
    // Winding on may have let go of the very frame that was wanted.
    if (exact && this.drawnFrame >= 0 && !reel.history.frame(exact.view.frame - 1 - reel.base)) {
      return this.wind(timeMs, exact);
    }
    this.drawnMs = timeMs;
    return (this.reel = reel);
  }

  /** A client draws what it predicts at the time that the server applies its input, and all else from its view. */
  private draw(seen: Picture, now: Picture, own: readonly EntityKey[], exact: Viewpoint | undefined): void {
    const drawings = this.drawings;
    const owned = new Set(own.map(String));
    for (const key of this.pinned) if (!owned.has(String(key))) drawings[key[0]].unpin(key[1]);
    this.pinned = own;
    for (const drawing of drawings) drawing.draw(seen);
    const poses = new Map(exact?.own.map(([type, id, numbers]) => [`${type},${id}`, numbers]));
    const frame = now.from as Frame;
    const lives = own.flatMap(([type, id]) => {
      const life = now.history.tables[type].lifeAt(id, now.view.frame);
      return life && now.has(life) ? { layout: life.table.layout, id, life } : [];
    });
    for (const { layout, id, life } of parentsFirst(lives, (entity) => parentIn(entity.life, frame))) {
      const target = now.draw(life, drawings[layout.index].pin(id), this.scratch);
      const pose = poses.get(`${layout.index},${id}`);
      const parent = parentIn(life, frame);
      // Numbers in the spaces of two parents cannot be blended.
      const isBoarding = parent !== parentIn(life, now.nextOf(life) ?? frame);
      const isPosed = pose?.length === layout.stride && !isBoarding;
      if (!isPosed && !layout.riding && !layout.isParent) continue;
      const row = isPosed ? Float64Array.from(pose) : new Float64Array(layout.stride);
      if (!isPosed) (isBoarding ? now.at({ ...now.view, fraction: 0 }) : now).sampleLocal(life, row);
      ridingOf(layout)?.put(seen, parent, row);
      layout.write(target, row, 0, frame.held[layout.index], life.slot * layout.held.length);
      seen.move(layout, id, row);
    }
    for (const drawing of drawings) drawing.followParents(seen);
  }
}

/** The watched client's view at a time between two frames, from its views at those frames. */
function seenDuring({ history, sights }: FrameReader, now: Picture): View {
  const first = now.from && sights.get(now.from)?.view;
  const second = now.to && sights.get(now.to)?.view;
  if (!first || !second) return first ?? now.view;
  const blend = (of: (view: View) => number) => of(first) + (of(second) - of(first)) * now.view.fraction;
  const frameMs = (frame: number) => (history.frame(frame) ?? history.frames[0]).timeMs;
  const view = viewAt(
    history,
    blend(({ frame, fraction }) => frameMs(frame) + (frameMs(frame + 1) - frameMs(frame)) * fraction),
  );
  return {
    ...view,
    overMs: view.fraction === 0 ? blend(({ overMs }) => overMs) : 0,
    aheadMs: Math.max(0, blend(({ frame, aheadMs }) => frameMs(frame) + aheadMs) - frameMs(view.frame)),
  };
}
