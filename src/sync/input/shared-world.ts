import { hashText, mix } from "../../base/hash.js";
import { snapshotJson } from "../../base/snapshot-json.js";
import type { Life } from "../../history/history.js";
import type { Picture } from "../../history/picture.js";
import { SharedPicture } from "../../history/shared-picture.js";
import { readValues, trailTicks } from "../../prediction/pose.js";
import { rowsBehind, type Trail } from "../../prediction/shared-rows.js";
import { sourceOf, stepWorld, type World, worldOf } from "../../prediction/step.js";
import { MAX_LATE_MS } from "../../prediction/timed-inputs.js";
import type { Rewind } from "../../weapons/rewind.js";
import type { InputWords } from "../../wire/input-codec.js";
import { markExact, readAsDecoded, restoreExact } from "../state/as-decoded.js";
import type { Predicted } from "./entity-stepper.js";
import type { InputRunner, RunnerRoom } from "./input-runner.js";
import { type Candidate, chooseNearest, type NearbyOptions } from "./nearby.js";
import type { Raiser } from "./server-step.js";
import { type Hearer, SharedEffects } from "./shared-effects.js";
import { StepClock } from "./step-clock.js";
import type { Stepped } from "./trails.js";

/** What the shared world needs of each client. */
export interface Sharer extends Hearer {
  readonly queue: { readonly slot: number; readonly dealtWith: number; runActions(): void };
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

/** The entities with `predict.shared`: their step as one world, and which of them each client predicts. */
export class SharedWorld {
  /** Those of the tick that is running. Every client can work them out. */
  seed = 0;
  timeMs = 0;
  tick = 0;
  readonly clock: StepClock;
  readonly effects: SharedEffects;
  private entities: Stepped[] = [];
  private world: World | undefined;
  private isStepping = false;
  /** By owner: the last tick's input, as it would be repeated. */
  private readonly held = new Map<string, InputWords>();
  /** The trails that each client's shots have asked for since the entities last moved. */
  private readonly flown = new Map<Sharer, Trail[]>();
  private framed: { number: number; entities: Shared[] } | undefined;
  /** What each client was last told to predict, by `sourceOf`. */
  private readonly predicted = new WeakMap<Sharer, Map<string, Predicted>>();

  constructor(
    private readonly room: SharedRoom,
    private readonly roomId: () => string,
    private readonly options: NearbyOptions,
  ) {
    this.clock = new StepClock(room.past.game.tickMs);
    this.effects = new SharedEffects(room.past.history);
  }

  /** Call before the tick's inputs. */
  begin(tick: number): void {
    const { past, stepper } = this.room;
    this.tick = tick;
    this.seed = mix(hashText(this.roomId()), tick);
    this.timeMs = this.clock.timeOf(tick, past.nowMs);
    this.held.clear();
    this.effects.forgetOld();
    this.isStepping = true;
    this.flown.clear();
    for (const stepped of stepper.all(true)) this.room.guard(() => stepper.trails.before(stepped));
  }

  stepped(owner: string, words: InputWords): void {
    this.held.set(owner, this.room.past.game.codec?.repeat(words) ?? words);
  }

  lateTicks(owner: string): number {
    const queue = this.room.sessions.get(owner)?.queue;
    const lateTicks = queue ? queue.slot - queue.dealtWith : 0;
    return Math.max(0, Math.min(lateTicks, Math.ceil(MAX_LATE_MS / this.room.past.game.tickMs)));
  }

  raise(effect: [source: string, name: string, data: unknown], by: Raiser): void {
    this.effects.raise(effect, by);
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
      this.effects.raise([sourceOf(type, id), name, snapshotJson(data)]);
      events.emit("effect", { type, id, name, data });
    };
    const setting = { dt: game.tickMs / 1000, seed: this.seed, timeMs: this.timeMs, context: inputs.context, effect };
    const exact = markExact();
    this.room.guard(() => {
      try {
        for (const one of entities) if (one.body === one.entity) readAsDecoded(one);
        stepWorld(game, world, entities, setting);
        for (const one of entities) stepper.trails.after(one);
      } finally {
        restoreExact(exact);
      }
    });
    this.isStepping = false;
    this.flown.clear();

    this.effects.tell(sessions, (session, source) => {
      const predicted = this.predicted.get(session);
      return source === sourceOf("", "") ? predicted?.size : predicted?.has(source);
    });
    for (const { queue } of sessions.values()) queue.runActions();
  }

  /** All that a client predicts from this frame on: its own entities, and the shared ones near them that it can see. */
  predictedBy(session: Sharer, own: readonly Stepped[], frame: number, sees: (life: Life) => boolean): Predicted[] {
    const { past } = this.room;
    const newest = past.pictureAt(Infinity);
    this.flown.clear();
    this.effects.link(session, sees);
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
    if (this.trailsOf(session).length === 0) return rewind;
    const { tickMs } = this.room.past.game;
    const { picture: seen, action, adjusted, grantedMs } = rewind;
    // What comes late was aimed that much earlier. An action in mid-tick belongs to the input before the tick's.
    const lateTicks = this.lateTicks(session.id) - (this.isStepping && action && action.number > 0 ? 1 : 0);
    const isAimed = action && adjusted !== "unpredicted";
    const startTick =
      this.stateTick -
      Math.min(behindTicks, trailTicks(tickMs)) -
      (isAimed ? Math.max(0, Math.min(lateTicks, Math.floor(grantedMs / tickMs))) : 0);
    const knownTicks = () => this.stateTick - startTick;
    const rowsFor = (past: Picture) =>
      rowsBehind(this.trailsOf(session), knownTicks() - (past.timeMs - seen.timeMs) / tickMs, past);
    const shared = {
      startTick,
      get knownMs() {
        return knownTicks() * tickMs;
      },
      over: (past: Picture) => new SharedPicture(past, rowsFor),
    };
    const picture = shared.over(seen);
    return { ...rewind, picture, shared, adjusted: adjusted ?? (picture.canBeHit ? "shared" : undefined) };
  }

  /** The last tick that every entity has taken. */
  private get stateTick(): number {
    return this.isStepping ? this.tick - 1 : this.tick;
  }

  /** Of what a client predicts of others, up to `stateTick`. */
  private trailsOf(session: Sharer): Trail[] {
    const { past, stepper } = this.room;
    const { history, game } = past;
    let trails = this.flown.get(session);
    if (trails) return trails;
    this.flown.set(session, (trails = []));
    for (const entity of this.predicted.get(session)?.values() ?? []) {
      const life =
        entity.isOther && history.tables[entity.layout.index].lifeAt(entity.id, history.newest?.number ?? -1);
      // One that has gone may have no body left to read.
      if (!life || past.fate(life) === "gone") continue;
      const trail = stepper.trails.whole(entity);
      const states = this.isStepping ? trail : [...trail, readValues(entity)];
      // Nothing is swept across a cut.
      const livedTicks = (past.nowMs - (history.frame(life.born)?.timeMs ?? -Infinity)) / game.tickMs;
      trails.push({ entity, life, states: states.slice(-Math.max(1, Math.floor(livedTicks))) });
    }
    return trails;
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
