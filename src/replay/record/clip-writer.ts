import type { Frame, Life } from "../../history/history.js";
import { Picture, type Visible, viewAt } from "../../history/picture.js";
import type { RewindSource } from "../../weapons/rewind.js";
import { ByteWriter } from "../../wire/bytes.js";
import type { View } from "../../wire/view.js";
import type { ClipHeader } from "../format/clip.js";
import type { ReplayEvent, ReplayShot } from "../format/moments.js";
import { UNITS_PER_MS } from "../format/values.js";
import { FrameWriter } from "./frame-writer.js";
import type { ClientView, ViewLog } from "./view-log.js";

/** Whether a victim may be shown an entity that was hidden from them, wholly or in any tracked field. */
export type Reveal = (type: string, id: string) => boolean;

export interface ClipRequest {
  readonly victim: string;
  readonly killer: string;
  readonly durationMs: number;
  readonly endMs: number;
  /** The killer's, up to the fatal one. Another may be judged later in the same tick. */
  readonly shots: readonly ReplayShot[];
  readonly reveal: boolean | Reveal;
  readonly data: unknown;
}

/** A clip that would be larger starts later. */
const MAX_CLIP_BYTES = 1024 * 1024;
const MAX_CLIP_SHOTS = 256;
/** As JSON. The latest are kept. */
const MAX_EVENT_BYTES = 64 * 1024;

/** Cuts one kill cam from history: what the killer saw, less what was hidden from the victim. */
export class ClipWriter {
  private readonly rewinder: RewindSource;
  /** Undefined for a bot, which sees all, and as late as it did for its last shot. */
  private readonly killerViews: (ClientView | undefined)[] | undefined;
  private readonly endMs: number;
  /** What each of the two held in each frame. A client that had not yet joined, or has left, may have none. */
  private readonly held: Record<"victim" | "killer", (Visible | undefined)[]>;
  private readonly frames: readonly Frame[];
  /** For each type, the frames in which a life began or ended. In the others its roster need not be made again. */
  private readonly turnovers: Set<number>[];

  constructor(
    private readonly viewLog: ViewLog,
    private readonly request: ClipRequest,
    /** Whether the room hides anything from anyone. */
    private readonly hides: boolean,
    private readonly firstLoggedFrame: number,
  ) {
    this.rewinder = viewLog.room.rewinder;
    this.frames = this.rewinder.history.frames;
    this.endMs = Math.max(request.endMs, this.frames[0].timeMs);
    this.turnovers = this.rewinder.history.tables.map(({ lives }) => {
      const frames = new Set<number>();
      for (const life of lives) if (life) frames.add(life.born).add(life.last + 1);
      return frames;
    });
    const clientViews = this.frames.map((frame) => viewLog.viewAt(frame, request.killer));
    this.killerViews = clientViews.some(Boolean) ? clientViews : undefined;
    const heldBy = (id: string) =>
      this.frames.map(
        (frame) => viewLog.viewAt(frame, id)?.visible ?? viewLog.room.clients.get(id)?.sight?.at(frame.number),
      );
    this.held = { victim: heldBy(request.victim), killer: heldBy(request.killer) };
  }

  /** Throws if even the last moment is too large. */
  write(): Uint8Array {
    const { frames, request, endMs } = this;
    const oldest = frames[0].number;
    // The clip starts no earlier than history holds what the killer was then looking at.
    const held = frames.find((frame) => this.clientView(frame).view.frame > oldest) ?? frames[0];
    let startMs = Math.min(endMs, Math.max(endMs - request.durationMs, held.timeMs));
    for (;;) {
      const shots = request.shots.filter(({ timeMs }) => timeMs >= startMs && timeMs <= endMs).slice(-MAX_CLIP_SHOTS);
      const views = [this.clientView(this.rewinder.history.frameAt(startMs) as Frame), ...shots].map(
        ({ view }) => view.frame,
      );
      const first = Math.max(oldest, Math.min(...views) - 1);
      const run = new FrameWriter(this.rewinder.game.layouts);
      for (const frame of frames.slice(first - oldest)) if (run.writer.length <= MAX_CLIP_BYTES) this.add(run, frame);
      if (run.writer.length <= MAX_CLIP_BYTES) return this.pack(run, first, startMs, shots);
      if (startMs === endMs) throw new Error(`killCam: even its last moment is over ${MAX_CLIP_BYTES >> 20} MiB.`);
      const tooMuchMs = (frames.at(-1) as Frame).timeMs - run.fromMs - 0.9 * (run.toMs - run.fromMs);
      startMs = Math.min(endMs, startMs + Math.max(100, Math.ceil(tooMuchMs)));
    }
  }

  private pack(run: FrameWriter, first: number, startMs: number, shots: ReplayShot[]): Uint8Array {
    const { killer, data } = this.request;
    const header: ClipHeader = {
      killer,
      data,
      durationMs: this.endMs - startMs,
      maxRewindMs: this.rewinder.maxRewindMs,
      run: { count: run.count, from: run.fromMs - startMs, to: run.toMs - startMs },
      shots: shots
        .flatMap((shot) => this.censor(shot))
        .map((shot) => ({
          ...shot,
          timeMs: shot.timeMs - startMs,
          view: { ...shot.view, frame: shot.view.frame - first },
        })),
      events: this.events(run.fromMs).map((event) => ({ ...event, timeMs: event.timeMs - startMs })),
    };
    const writer = new ByteWriter();
    writer.json(header);
    writer.block(run.writer.bytes());
    return writer.bytes();
  }

  /** Those that both the victim and the killer were sent. A bot hears all that is not for one client. */
  private events(fromMs: number): ReplayEvent[] {
    const { viewLog, request, endMs } = this;
    const { victim, killer } = request;
    const events: ReplayEvent[] = [];
    let bytes = 0;
    for (const { timeMs, name, data, by, heardBy, addressed } of [...viewLog.emitted.kept].reverse()) {
      // The fatal shot's events may be dated just after it, if it shared its time with a frame.
      if (timeMs > endMs + 1 / UNITS_PER_MS) continue;
      if (timeMs < fromMs) break;
      const frame = this.frames.find((frame) => frame.timeMs >= timeMs) as Frame;
      const heard = (id: string) => (heardBy ? heardBy.includes(id) : !!viewLog.viewAt(frame, id));
      if (!heard(victim) || (this.killerViews ? !heard(killer) : addressed)) continue;
      // That an event was the killer's doing is told only where nothing is hidden, or the killer was in sight.
      const isOwn =
        by === killer && (!this.hides || this.clientView(frame).own.some((life) => this.shows(life, frame.number)));
      const event = { timeMs: Math.min(timeMs, endMs), name, data, by: isOwn ? by : undefined };
      const length = JSON.stringify(event).length;
      if (bytes + length > MAX_EVENT_BYTES) continue;
      bytes += length;
      events.push(event);
    }
    return events.reverse();
  }

  private clientView(frame: Frame): ClientView {
    const { killer } = this.request;
    const recorded = this.killerViews?.[frame.number - this.frames[0].number];
    if (recorded) return recorded;
    const { history } = this.rewinder;
    const { lagMs, own } = this.guess(frame);
    const view = viewAt(history, frame.timeMs - Math.min(lagMs, this.rewinder.maxRewindMs));
    return { id: killer, view, own, visible: this.held.killer[frame.number - this.frames[0].number] };
  }

  /** Where the log has no view: a player's first logged one holds for the time before it, and a bot's last shot for all. */
  private guess(frame: Frame): { lagMs: number; own: readonly Life[] } {
    const { history } = this.rewinder;
    const lagOf = (timeMs: number, view: View) => Math.max(0, timeMs - new Picture(history, view).timeMs);
    const index = this.firstLoggedFrame - this.frames[0].number;
    const first = frame.number < this.firstLoggedFrame ? this.killerViews?.[index] : undefined;
    if (first) return { lagMs: lagOf(this.frames[index].timeMs, first.view), own: first.own };
    const shot = this.killerViews ? undefined : this.request.shots.at(-1);
    if (!shot) return { lagMs: 0, own: [] };
    const own = shot.own.flatMap(([type, id]) => history.tables[type].lifeAt(id, frame.number) ?? []);
    return { lagMs: lagOf(shot.timeMs, shot.view), own };
  }

  private add(run: FrameWriter, frame: Frame): void {
    const { number } = frame;
    const { tables } = this.rewinder.history;
    const isFirst = run.count === 0;
    const clientView = this.clientView(frame);
    const livesOf = (type: number) => {
      if (!isFirst && !this.hides && !this.turnovers[type].has(number)) return undefined;
      const { lives } = tables[type];
      const slots = clientView.visible?.[type]?.slots;
      const candidates = slots ? Array.from(slots, (slot) => lives[slot]) : lives;
      return candidates.filter((life): life is Life => this.shows(life, number));
    };
    const own = clientView.own.filter((life) => this.shows(life, number));
    // The rosters hide all that must be hidden. What is left to say is how far off the killer held streamed entities.
    const visible = tables.some(({ layout }) => layout.stream)
      ? clientView.visible?.map((subset, type) => (tables[type].layout.stream ? subset : undefined))
      : undefined;
    run.write(frame, livesOf, [{ ...clientView, own, visible }]);
  }

  private shows(life: Life | undefined, frame: number): boolean {
    if (!life || life.born > frame || life.last < frame) return false;
    if (!this.hides) return true;
    const { layout } = life.table;
    const index = frame - this.frames[0].number;
    const sees = (visible: Visible | undefined) => !!visible && visible[layout.index]?.has(life.slot) !== false;
    if (this.killerViews && !sees(this.held.killer[index])) return false;
    const { reveal } = this.request;
    return (
      sees(this.held.victim[index]) || (typeof reveal === "function" ? reveal(layout.name, life.id) : reveal) === true
    );
  }

  /** A ray gives away where its shooter stood, and a verdict names what it met. */
  private censor(shot: ReplayShot): ReplayShot[] {
    if (!this.hides) return [shot];
    const { rewinder } = this;
    const { tables } = rewinder.history;
    const frame = (rewinder.history.frameAt(shot.timeMs) as Frame).number;
    const showsNamed = ({ type, id = "" }: { type?: string; id?: string } = {}) => {
      const table = tables.find(({ layout }) => layout.name === type);
      return !table || this.shows(table.lifeAt(id, shot.view.frame), shot.view.frame);
    };
    // The shot fell after this frame, so the shooter must not have been hidden by the next.
    const staysShown = (life: Life | undefined): life is Life =>
      this.shows(life, frame) && ((life as Life).last === frame || this.shows(life, frame + 1));
    const bodies = tables.flatMap(({ lives }) =>
      lives.filter(
        (life) => life && life.born <= frame && life.last >= frame && rewinder.ownerOf(life) === shot.shooter,
      ),
    );
    const showsShooter = bodies.length > 0 ? bodies.every(staysShown) : this.request.reveal === true;
    if (!showsShooter || !showsNamed(shot) || !showsNamed(shot.hit ? undefined : shot.wall)) return [];
    const own = shot.own.filter(([type, id]) => staysShown(tables[type].lifeAt(id, frame)));
    return [{ ...shot, own }];
  }
}
