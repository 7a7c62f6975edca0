import { hashText, mix } from "../../base/hash.js";
import { snapshotJson } from "../../base/snapshot-json.js";
import type { Life } from "../../history/history.js";
import type { Picture } from "../../history/picture.js";
import { type Rows, SharedPicture } from "../../history/shared-picture.js";
import { poseBehind, readValues } from "../../prediction/pose.js";
import { sourceOf, stepWorld, type World, worldOf } from "../../prediction/step.js";
import type { Rewind } from "../../weapons/rewind.js";
import type { InputWords } from "../../wire/input-codec.js";
import { asDecoded } from "../state/as-decoded.js";
import type { Predicted, Stepped } from "./entity-stepper.js";
import type { InputRunner, RunnerRoom } from "./input-runner.js";
import { type Candidate, chooseNearest, type NearbyOptions } from "./nearby.js";
import { StepClock } from "./step-clock.js";

/** What the shared world needs of each client. */
export interface Sharer {
  readonly id: string;
  readonly queue: { readonly slot: number; runActions(): void };
  readonly stamper: { add(key: "effects", item: [number, string, string, unknown]): void } | undefined;
}

export interface SharedRoom extends RunnerRoom {
  readonly inputs: InputRunner;
  readonly sessions: ReadonlyMap<string, Sharer>;
}

interface Shared extends Candidate {
  readonly stepped: Stepped;
  readonly life: Life;
  readonly source: string;
  readonly owner: string | undefined;
}

/** An effect for those who predict its entity, or with no entity for all who predict anything. */
interface Raised {
  readonly effect: [source: string, name: string, data: unknown];
  /** Has been told already. */
  readonly owner: string | undefined;
}

/** Projectiles meet shared entities at this many moments in a tick, so that many can use the same rows. */
const FLIGHT_STEPS = 8;

/** The entities with `predict.shared`: their step as one world, and which of them each client predicts. */
export class SharedWorld {
  /** Those of the tick that is running. Every client can work them out. */
  seed = 0;
  timeMs = 0;
  tick = 0;
  readonly clock: StepClock;
  private entities: Stepped[] = [];
  private world: World | undefined;
  private isStepping = false;
  /** By owner: the last tick's input, as it would be repeated. */
  private readonly held = new Map<string, InputWords>();
  private readonly raised: Raised[] = [];
  /** The rows that projectiles have asked for since the entities last moved. */
  private readonly flown = new Map<string, Rows>();
  private framed: { number: number; entities: Shared[] } | undefined;
  /** What each client was last told to predict, by `sourceOf`. */
  private readonly predicted = new WeakMap<Sharer, Map<string, Predicted>>();

  constructor(
    private readonly room: SharedRoom,
    private readonly roomId: () => string,
    private readonly options: NearbyOptions,
  ) {
    this.clock = new StepClock(room.past.game.tickMs);
  }

  /** Call before the tick's inputs. */
  begin(tick: number): void {
    const { past, stepper } = this.room;
    this.tick = tick;
    this.seed = mix(hashText(this.roomId()), tick);
    this.timeMs = this.clock.timeOf(tick, past.nowMs);
    this.held.clear();
    this.isStepping = true;
    this.flown.clear();
    for (const stepped of stepper.all(true)) this.room.guard(() => stepper.remember(stepped));
  }

  stepped(owner: string, words: InputWords): void {
    this.held.set(owner, this.room.past.game.codec?.repeat(words) ?? words);
  }

  raise(owner: string | undefined, source: string, name: string, data: unknown): void {
    this.raised.push({ owner, effect: [source, name, data] });
  }

  /** Call after the tick's inputs. */
  step(): void {
    const { past, stepper, inputs, events, sessions } = this.room;
    const { game } = past;
    inputs.runDueBots();
    const entities = game.step ? stepper.all(false) : [];
    const isSame = ({ body, id }: Stepped, index: number) =>
      body === this.entities[index].body && id === this.entities[index].id;
    if (entities.length !== this.entities.length || !entities.every(isSame)) this.world = undefined;
    this.entities = entities;
    const world = (this.world ??= worldOf(game, entities));
    const effect = (type: string, id: string, name: string, data: unknown) => {
      this.raise(undefined, sourceOf(type, id), name, snapshotJson(data));
      events.emit("effect", { type, id, name, data });
    };
    const setting = { dt: game.tickMs / 1000, seed: this.seed, timeMs: this.timeMs, context: inputs.context, effect };
    const decoded = entities.filter(({ body, entity }) => body === entity);
    this.room.guard(() => asDecoded(decoded, () => stepWorld(game, world, entities, setting)));
    this.isStepping = false;
    this.flown.clear();

    for (const { owner, effect: told } of this.raised.splice(0)) {
      for (const session of sessions.values()) {
        const predicted = this.predicted.get(session);
        const hears = told[0] === sourceOf("", "") ? predicted?.size : predicted?.has(told[0]);
        if (hears && session.id !== owner) session.stamper?.add("effects", [session.queue.slot, ...told]);
      }
    }
    for (const { queue } of sessions.values()) queue.runActions();
  }

  /** All that a client predicts from this frame on: its own entities, and the shared ones near them that it can see. */
  predictedBy(session: Sharer, own: readonly Stepped[], frame: number, sees: (life: Life) => boolean): Predicted[] {
    const { past } = this.room;
    const newest = past.pictureAt(Infinity);
    this.flown.clear();
    const before = this.predicted.get(session);
    const centres = own.map(({ layout, id }) => {
      return positionIn(newest, past.history.tables[layout.index].lifeAt(id, frame) as Life);
    });
    const others = this.sharedIn(newest).filter(({ owner, life }) => owner !== session.id && sees(life));
    const near = chooseNearest(others, centres, this.options, ({ source }) => before?.has(source) ?? false);
    const all: Predicted[] = [
      ...own,
      ...near.map(({ stepped, owner }) => ({ ...stepped, isOther: true, words: this.held.get(owner ?? "") })),
    ];
    this.predicted.set(session, new Map(all.map((entity) => [sourceOf(entity.layout.name, entity.id), entity])));
    return all;
  }

  /** A player's view, with what they predict of others where the server had it at the moment that they drew. */
  inPresent(session: Sharer, rewind: Rewind, behindTicks: number): Rewind {
    const rows = this.rowsOf(session, behindTicks);
    if (rows.size === 0) return rewind;
    const { tickMs } = this.room.past.game;
    const { timeMs } = rewind.picture;
    const drawnTick = this.stateTick - behindTicks;
    const rowsFor = (past: Picture) => {
      if (past.timeMs === timeMs) return rows;
      const behind = Math.max(0, this.stateTick - drawnTick - (past.timeMs - timeMs) / tickMs);
      const rounded = Math.round(behind * FLIGHT_STEPS) / FLIGHT_STEPS;
      const key = `${session.id} ${rounded}`;
      return this.flown.get(key) ?? (this.flown.set(key, this.rowsOf(session, rounded)).get(key) as Rows);
    };
    const withShared = (past: Picture) => new SharedPicture(past, rowsFor);
    const picture = withShared(rewind.picture);
    return { ...rewind, picture, withShared, adjusted: rewind.adjusted ?? (picture.canBeHit ? "shared" : undefined) };
  }

  /** The last tick that every entity has taken. */
  private get stateTick(): number {
    return this.isStepping ? this.tick - 1 : this.tick;
  }

  private rowsOf(session: Sharer, behindTicks: number): Rows {
    const { past, stepper } = this.room;
    const newest = past.pictureAt(Infinity);
    const rows = new Map<Life, Float64Array>();
    for (const entity of this.predicted.get(session)?.values() ?? []) {
      const life = entity.isOther && past.history.tables[entity.layout.index].lifeAt(entity.id, newest.view.frame);
      // One that has gone may have no body left to read.
      if (!life || past.fate(life) === "gone") continue;
      const trail = stepper.trailOf(entity);
      const states = this.isStepping ? trail : [...trail, readValues(entity)];
      rows.set(life, poseBehind(entity, states, behindTicks, rowIn(newest, life)));
    }
    return rows;
  }

  private sharedIn(newest: Picture): Shared[] {
    const { past, stepper } = this.room;
    const { frame } = newest.view;
    if (this.framed?.number === frame) return this.framed.entities;
    const entities = stepper.all(true).flatMap((stepped) => {
      const { layout, id } = stepped;
      const life = past.history.tables[layout.index].lifeAt(id, frame);
      if (!life) return [];
      const position = positionIn(newest, life);
      return { stepped, life, owner: stepper.ownerOf(life), source: sourceOf(layout.name, id), position };
    });
    this.framed = { number: frame, entities };
    return entities;
  }
}

function rowIn(picture: Picture, life: Life): Float64Array {
  const row = new Float64Array(life.table.layout.stride);
  picture.sample(life, row);
  return row;
}

const positionIn = (picture: Picture, life: Life) => rowIn(picture, life).subarray(0, life.table.layout.dimensions);
