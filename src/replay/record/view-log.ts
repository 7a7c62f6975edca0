import { Emitter, type Subscribable } from "../../base/emitter.js";
import type { Frame, Life, Table } from "../../history/history.js";
import { holdsView, type Picture, type Visible, viewAt } from "../../history/picture.js";
import type { Rewind, RewindSource } from "../../weapons/rewind.js";
import type { Tested, VerdictRecord } from "../../weapons/verdict.js";
import type { InputWords } from "../../wire/input-codec.js";
import { quantiseTime } from "../../wire/stamp.js";
import type { View } from "../../wire/view.js";
import type { OwnPose, ReplayAction, ReplayEvent, ReplayShot, Viewpoint } from "../format/moments.js";
import { type Emitted, EventLog } from "./event-log.js";

/** What the log needs to know of a client. */
export interface LoggedClient {
  readonly id: string;
  readonly isConnected: boolean;
  /** Such a client draws its own entities in the present too. */
  readonly usesPredict: boolean;
  readonly latency: { readonly pingMs: number };
  /** Undefined if nothing is hidden from it. */
  readonly sight: { at(frame: number): Visible; has(life: Life, frame: number): boolean } | undefined;
}

/** What happens in a room, in the order that it does. */
export interface PlayEvents {
  /** A client's input is being applied. `picture` makes the one that it was given with. */
  stepped: [client: LoggedClient, input: { readonly words: InputWords; picture(): Picture }];
  /** An action is about to reach its handler. */
  acted: [rewind: Rewind, payload: unknown];
  /** That handler has returned. */
  handled: [];
  /** The game has called `emit`. An addressed event is for one client. */
  emitted: [event: Emitted, addressed: boolean];
  /** The coming frame's stamp takes it to a client. */
  heard: [event: Emitted, id: string];
  frame: [frame: Frame];
}

/** What the log needs of a room. */
export interface LoggedRoom {
  readonly rewinder: RewindSource;
  readonly events: Subscribable<PlayEvents>;
  readonly clients: ReadonlyMap<string, LoggedClient>;
  /** The usual time from one frame to the next. */
  frameGapMs(): number;
  /** The type's index and the id of each entity that an owner predicts. */
  ownedBy(owner: string): readonly { layout: { index: number }; id: string }[];
  onRefusal(listener: (id: string, reason: string) => void): void;
  guard(run: () => void): void;
}

/** What one client was looking at when a frame was made. */
export interface ClientView {
  readonly id: string;
  readonly view: View;
  /** The lives that it predicts. */
  readonly own: readonly Life[];
  /** Undefined if nothing is hidden from it. */
  readonly visible: Visible | undefined;
}

interface LastLook {
  /** The picture of the latest input since the last frame, and when that was applied. */
  look: (() => Picture) | undefined;
  lookedMs: number;
  /** How far behind the room's time the last known view lay, and how far ahead its simulated entities. */
  lagMs: number | undefined;
  leadMs: number;
}

interface ViewLogEvents {
  frame: [frame: Frame, clientViews: readonly ClientView[]];
  action: [action: ReplayAction];
  /** With the picture that it was judged on, if history still has that. */
  shot: [shot: ReplayShot, picture: Picture | undefined];
  event: [event: ReplayEvent];
}

/** A verdict as it is kept. Most are never looked at again, so they are not copied into one object until then. */
interface LoggedVerdict extends Viewpoint {
  readonly record: VerdictRecord;
}

const toShot = ({ record, timeMs, view, own }: LoggedVerdict): ReplayShot => ({ ...record, timeMs, view, own });

const withAhead = ({ frame, fraction, overMs }: View, aheadMs: number): View => ({ frame, fraction, overMs, aheadMs });

/** Of each shooter, so that one who floods the room pushes out nobody else's. A kill cam shows half as many. */
const MAX_SHOTS = 512;

/** Keeps what each client was looking at, and every verdict and event, for as long as history keeps the frames. */
export class ViewLog {
  readonly events: Emitter<ViewLogEvents>;
  readonly emitted = new EventLog();
  /** By shooter, oldest first. */
  private readonly shots = new Map<string, LoggedVerdict[]>();
  private lastShotMs = 0;
  private readonly clientViews = new WeakMap<Frame, ClientView[]>();
  private readonly lastLook = new WeakMap<LoggedClient, LastLook>();
  private readonly predicted: readonly Table[];
  private readonly hasOwners: boolean;
  private readonly row: Float64Array;
  private acting: { rewind: Rewind; timeMs: number } | undefined;
  /** Whose action is being handled, or whose shot was judged a moment ago. */
  private cause: { readonly by: string | undefined; readonly timeMs: number; readonly isHandler: boolean } | undefined;

  constructor(readonly room: LoggedRoom) {
    this.events = new Emitter((run) => room.guard(run));
    this.predicted = room.rewinder.history.tables.filter(({ layout }) => layout.spec.predict);
    this.hasOwners = this.predicted.some(({ layout }) => layout.spec.owner !== undefined);
    this.row = new Float64Array(Math.max(0, ...this.predicted.map(({ layout }) => layout.stride)));
    room.events.on("frame", (frame) => this.framed(frame));
    room.events.on("stepped", (client, input) => this.stepped(client, () => input.picture()));
    room.events.on("acted", (rewind, payload) => this.acted(rewind, payload));
    room.events.on("handled", () => (this.cause = undefined));
    room.events.on("emitted", (event, addressed) => {
      const { cause, nowMs } = this;
      this.emitted.emitted(event, nowMs, cause?.timeMs === nowMs ? cause.by : undefined, addressed);
    });
    room.events.on("heard", (event, id) => this.emitted.heard(event, id));
    room.rewinder.hits.onEvidence("verdict", (record, picture, test) => this.judged(record, picture, test));
  }

  /** From now on, "shot" also gives what shooters' queries find. Kill cams do without. */
  logQueries(): void {
    this.room.rewinder.hits.onEvidence("query", (record, picture, test) => {
      // A projectile or a pool of fire may ask at every tick, so finding nobody is news only in a handler.
      if (record.id !== undefined || this.cause?.isHandler) this.judged(record, picture, test);
    });
  }

  get nowMs(): number {
    return quantiseTime(this.room.rewinder.nowMs);
  }

  viewAt(frame: Frame, id: string): ClientView | undefined {
    return this.clientViews.get(frame)?.find((clientView) => clientView.id === id);
  }

  /** Oldest first. */
  shotsOf(shooter: string): ReplayShot[] {
    return this.shots.get(shooter)?.map(toShot) ?? [];
  }

  /** Only the last input before a frame has its picture made. */
  private stepped(client: LoggedClient, look: () => Picture): void {
    const lastLook = this.lastLookOf(client);
    lastLook.look = look;
    lastLook.lookedMs = this.nowMs;
  }

  private acted(rewind: Rewind, payload: unknown): void {
    const { shooter = "", action, picture } = rewind;
    const timeMs = this.nowMs;
    const client = this.room.clients.get(shooter);
    this.acting = { rewind, timeMs };
    this.cause = { by: rewind.shooter, timeMs, isHandler: true };
    if (client) this.learn(this.lastLookOf(client), picture, timeMs);
    if (!action || !this.events.has("action")) return;
    this.events.emit("action", {
      timeMs,
      shooter,
      name: action.name,
      number: action.number,
      payload,
      view: picture.view,
      own: this.poses(shooter),
    });
  }

  private judged(record: VerdictRecord, picture: Picture, test: Tested | undefined): void {
    const { shots, acting } = this;
    const { shooter, action } = record;
    const isActing = acting && acting.rewind.action === action && acting.rewind.picture.timeMs === record.timeMs;
    const { view } = picture;
    const timeMs = (this.lastShotMs = Math.max(isActing ? acting.timeMs : this.nowMs, this.lastShotMs));
    const shot = { record, shooter, timeMs, view, own: shooter === undefined ? [] : this.poses(shooter) };
    if (shooter !== undefined && !test?.query) {
      const own = shots.get(shooter);
      if (!own) shots.set(shooter, [shot]);
      else if (own.push(shot) > MAX_SHOTS) own.splice(0, MAX_SHOTS / 4);
    }
    if (!this.cause?.isHandler) this.cause = { by: shooter, timeMs: this.nowMs, isHandler: false };
    if (!this.events.has("shot")) return;
    const isHeld = holdsView(this.room.rewinder.history, view);
    this.events.emit("shot", Object.assign(toShot(shot), test), isHeld ? picture : undefined);
  }

  private framed(frame: Frame): void {
    const { shots, room } = this;
    const clientViews: ClientView[] = [];
    for (const client of room.clients.values()) {
      const { id, sight } = client;
      const visible = sight?.at(frame.number);
      const own = client.isConnected || client.usesPredict ? this.livesOf(id, frame.number) : [];
      const seen = sight ? own.filter((life) => sight.has(life, frame.number)) : own;
      clientViews.push({ id, view: this.viewOf(client, frame), own: seen, visible });
    }
    this.clientViews.set(frame, clientViews);
    this.acting = this.cause = undefined;
    const oldestMs = room.rewinder.history.frames[0].timeMs;
    for (const [shooter, own] of shots) {
      while (own.length > 0 && own[0].timeMs < oldestMs) own.shift();
      if (own.length === 0) shots.delete(shooter);
    }
    const events = this.emitted.framed(frame.timeMs, oldestMs, room.clients.size);
    if (this.events.has("event")) for (const event of events) this.events.emit("event", event);
    this.events.emit("frame", frame, clientViews);
  }

  /** The view of the input that was applied in this frame's tick. Without one, the last known lag holds. */
  private viewOf(client: LoggedClient, frame: Frame): View {
    const { rewinder } = this.room;
    const { game } = rewinder;
    const lastLook = this.lastLookOf(client);
    const picture = lastLook.look?.();
    lastLook.look = undefined;
    if (picture?.from) {
      this.learn(lastLook, picture, lastLook.lookedMs);
      if (lastLook.lookedMs === frame.timeMs) return game.simulates ? picture.view : withAhead(picture.view, 0);
    }
    const lagMs = lastLook.lagMs ?? client.latency.pingMs + (game.interpolationDelayMs ?? this.room.frameGapMs());
    const view = viewAt(rewinder.history, frame.timeMs - Math.min(lagMs, rewinder.maxRewindMs));
    const frameMs = rewinder.history.frame(view.frame)?.timeMs ?? 0;
    return withAhead(view, game.simulates ? Math.max(0, frame.timeMs + lastLook.leadMs - frameMs) : 0);
  }

  private learn(lastLook: LastLook, { from, timeMs, view }: Picture, nowMs: number): void {
    if (!from) return;
    lastLook.lagMs = Math.max(0, nowMs - timeMs);
    lastLook.leadMs = from.timeMs + view.aheadMs - nowMs;
  }

  private livesOf(owner: string, frame: number): Life[] {
    const { rewinder } = this.room;
    // Where the id is the owner, history alone can say, and much more cheaply.
    const lives = this.hasOwners
      ? this.room.ownedBy(owner).map(({ layout, id }) => rewinder.history.tables[layout.index].lifeAt(id, frame))
      : this.predicted.map((table) => table.lifeAt(owner, frame));
    return lives.includes(undefined) ? lives.filter((life) => life !== undefined) : (lives as Life[]);
  }

  /** From the live entities, because a shot falls between two frames and an aim can move far in that time. */
  private poses(owner: string): OwnPose[] {
    const { row, room } = this;
    const poses: OwnPose[] = [];
    for (const { table, id, entity, read } of this.livesOf(owner, room.rewinder.history.newest?.number ?? -1)) {
      if (!read(entity, row, 0, [], 0)) continue;
      const numbers = table.layout.periods.map((_, k) => row[k]);
      if (numbers.every(Number.isFinite)) poses.push([table.layout.index, id, numbers]);
    }
    return poses;
  }

  private lastLookOf(client: LoggedClient): LastLook {
    let lastLook = this.lastLook.get(client);
    if (!lastLook)
      this.lastLook.set(client, (lastLook = { look: undefined, lookedMs: 0, lagMs: undefined, leadMs: 0 }));
    return lastLook;
  }
}
