import type { Subscribable } from "../base/emitter.js";
import { dot, offset } from "../geometry/vector.js";
import type { Life } from "../history/history.js";
import { holdsView, type Picture } from "../history/picture.js";
import { isBehindWalls } from "../history/walled-picture.js";
import { Body } from "../hits/body.js";
import { posedHitboxes } from "../hits/posed.js";
import type { Line } from "../hits/types.js";
import type { PlayEvents } from "../replay/record/view-log.js";
import { flightNotes } from "../weapons/flight-notes.js";
import type { Rewind, RewindSource } from "../weapons/rewind.js";
import type { VerdictRecord } from "../weapons/verdict.js";
import type { ReportedEntity, ReportedVerdict, ShotReport } from "../wire/shot-report.js";

/** For one client. Further shots in the same frame go unreported. */
const MAX_REPORTS_PER_FRAME = 4;
/** As JSON. */
const MAX_REPORT_BYTES = 8 * 1024;
const MAX_VERDICTS = 16;
const MAX_ENTITIES = 4;
/** An entity more than this many reaches from the ray has nothing to do with the shot. */
const NEAR_REACHES = 8;
const JUST_BEFORE_MS = 1e-6;

interface Shooter {
  readonly id: string;
  /** Undefined while it is away. */
  readonly stamper: { add(extra: "shots", report: ShotReport): void } | undefined;
}

/** What the inspector needs of a room. */
export interface InspectedRoom {
  readonly rewinder: RewindSource;
  readonly events: Subscribable<PlayEvents>;
  readonly clients: ReadonlyMap<string, Shooter>;
  onVerdict(listener: (record: VerdictRecord) => void): void;
}

/** The verdicts that one action has had since the last frame. */
interface Judgement {
  readonly records: VerdictRecord[];
  readonly picture: Picture;
  readonly judgedMs: number;
  readonly flown: boolean;
}

/**
 * Tells each shooter how their shots were judged. It reads only pictures that were made for that shooter, so it
 * cannot place what is hidden from them. Reports ride in stamps, which a client without `/debug` does not look into.
 */
export class ShotInspector {
  private readonly latest = new WeakMap<Shooter, Rewind>();
  private readonly waiting = new Map<Shooter, Map<number, Judgement>>();

  constructor(private readonly room: InspectedRoom) {
    room.events.on("acted", (rewind) => this.acted(rewind));
    room.onVerdict((record) => this.note(record));
    // Only the next frame shows where everything stood when a shot arrived.
    room.events.on("frame", () => this.flush());
  }

  /** A time alone would not give the same picture of extrapolated entities. */
  private acted(rewind: Rewind): void {
    const session = this.room.clients.get(rewind.shooter ?? "");
    if (session) this.latest.set(session, rewind);
  }

  private note(record: VerdictRecord): void {
    const { shooter, action, timeMs, grantedMs, adjusted } = record;
    const { clients, rewinder } = this.room;
    const session = clients.get(shooter ?? "");
    if (!session?.stamper || !action) return;
    const judgements = this.waiting.get(session) ?? new Map<number, Judgement>();
    this.waiting.set(session, judgements);
    if (!judgements.has(action.number) && judgements.size < MAX_REPORTS_PER_FRAME) {
      const latest = this.latest.get(session);
      const rewind = latest?.action?.number === action.number ? latest : undefined;
      const cappedByMs = rewind && adjusted === "weapon" ? rewind.grantedMs - grantedMs : 0;
      judgements.set(action.number, {
        records: [],
        picture: rewind?.picture.timeMs === timeMs ? rewind.picture : rewinder.pictureAt(timeMs, shooter),
        judgedMs: rewinder.nowMs,
        flown: !rewind || timeMs > rewind.picture.timeMs + cappedByMs + 1e-3,
      });
    }
    judgements.get(action.number)?.records.push(record);
  }

  private flush(): void {
    if (this.waiting.size === 0) return;
    const waiting = [...this.waiting];
    this.waiting.clear();
    for (const [{ id, stamper }, judgements] of waiting) {
      for (const [action, judgement] of stamper ? judgements : []) {
        const report = shrink(this.report(id, action, judgement));
        if (report) stamper?.add("shots", report);
      }
    }
  }

  private report(shooter: string, action: number, { records, picture, judgedMs, flown }: Judgement): ShotReport {
    const { rewinder } = this.room;
    const { scene } = rewinder.hits;
    const kept = records.sort((a, b) => rank(a) - rank(b)).slice(0, MAX_VERDICTS);
    const { askedMs, grantedMs, adjusted } = kept[0];
    // A frame of the same tick already has what the shot did, such as its victim's respawn.
    const arrival = rewinder.pictureAt(judgedMs - JUST_BEFORE_MS, shooter);
    const isHeld = holdsView(rewinder.history, picture.view);
    const entities = (isHeld ? this.involved(shooter, kept, picture) : []).map((life) => ({
      type: life.table.layout.name,
      id: life.id,
      rewound: posedHitboxes(scene, picture, life),
      arrived: posedHitboxes(scene, arrival, life.table.lifeAt(life.id, arrival.view.frame)),
    }));
    const hits = records.filter(({ hit }) => hit).length;
    const verdicts = kept.map((record) => ({ ...describe(record), ...(isHeld && this.flightOf(record, picture)) }));
    return { action, askedMs, grantedMs, adjusted, flown, count: records.length, hits, verdicts, entities };
  }

  /** A projectile's near miss and its blast, less whoever the shooter cannot see. */
  private flightOf({ ray, hit, id }: VerdictRecord, picture: Picture): Pick<ReportedVerdict, "passed" | "blast"> {
    const notes = ray && flightNotes.get(ray);
    if (!notes) return {};
    const shows = ({ type, id }: { type: string; id: string }) => {
      const life = picture.history.tables.find(({ layout }) => layout.name === type)?.lifeAt(id, picture.view.frame);
      return !!life && picture.has(life) && !isBehindWalls(picture, life);
    };
    const near = hit || id !== undefined ? undefined : notes.nearest();
    const passed = near && near.gap > 0 && { type: near.life.table.layout.name, id: near.life.id, by: near.gap };
    const blast = notes.caught
      .filter(shows)
      .slice(0, MAX_VERDICTS)
      .map(({ type, id }) => ({ type, id }));
    return { passed: passed && shows(passed) ? passed : undefined, blast: blast.length > 0 ? blast : undefined };
  }

  /** The lives that the verdicts name, and then those nearest to the first ray. */
  private involved(shooter: string, records: VerdictRecord[], picture: Picture): Life[] {
    const { rewinder } = this.room;
    const { ray } = records[0];
    const body = new Body();
    const found: [life: Life, order: number][] = [];
    for (const rig of rewinder.hits.scene.rigs) {
      const named = records.map(({ type, id }) => (type === rig.name ? id : undefined));
      const limit = NEAR_REACHES * rig.reachIn(picture);
      for (const life of rig.table.lives) {
        if (!life || !picture.has(life)) continue;
        const place = named.indexOf(life.id);
        if (place >= 0) found.push([life, place - MAX_VERDICTS]);
        else if (ray && !isBehindWalls(picture, life)) {
          body.locate(picture, life);
          const gap = distanceTo(ray, body.position);
          if (gap <= limit && rewinder.ownerOf(life) !== shooter) found.push([life, gap]);
        }
      }
    }
    found.sort((a, b) => a[1] - b[1]);
    return found.slice(0, MAX_ENTITIES).map(([life]) => life);
  }
}

function rank(record: VerdictRecord): number {
  return record.hit ? -2 : record.reason === "missed" ? (record.missedBy ?? Number.MAX_VALUE) : -1;
}

function distanceTo({ origin, direction, range }: Line, point: ArrayLike<number>): number {
  const from = offset(point, origin, -1);
  const beside = offset(from, direction, -Math.max(0, Math.min(range, dot(from, direction))));
  return Math.sqrt(dot(beside, beside));
}

function describe(record: VerdictRecord): ReportedVerdict {
  const { type, id, ray: line } = record;
  const end = record.hit ? record.point : record.wall?.point;
  const length = line && (end ? dot(offset(end, line.origin, -1), line.direction) : line.range);
  const ray = line && {
    origin: line.origin,
    direction: line.direction,
    length: length === Infinity ? undefined : length,
  };
  if (record.hit) return { outcome: "hit", type, id, hitbox: record.hitbox, ray };
  return { outcome: record.reason, type, id, missedBy: record.missedBy, ray, wall: record.wall && true };
}

/** Seven decimals are finer than any game's units need, and halve the text. */
const shorten = (_key: string, value: unknown) => (typeof value === "number" ? Math.round(value * 1e7) / 1e7 : value);

/** Leaves out the least telling parts until a report fits. Undefined if its names alone are too long. */
function shrink(report: ShotReport): ShotReport | undefined {
  const half = <Item>(list: readonly Item[]) => list.slice(0, list.length >> 1);
  const thin = ({ rewound, arrived, ...key }: ReportedEntity) => ({
    ...key,
    rewound: half(rewound),
    arrived: half(arrived),
  });
  for (let { entities, verdicts } = report; ; ) {
    const text = JSON.stringify({ ...report, verdicts, entities }, shorten);
    if (Buffer.byteLength(text) <= MAX_REPORT_BYTES) return JSON.parse(text);
    if (entities.length > 1) entities = entities.slice(0, -1);
    else if (verdicts.length > 1) verdicts = half(verdicts);
    else if (entities.length > 0) entities = entities[0].rewound.length > 1 ? entities.map(thin) : [];
    else return undefined;
  }
}
