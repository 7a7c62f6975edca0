import { hashText, mix, seededRandom } from "../base/hash.js";
import { fieldRounder, getField } from "../definition/access.js";
import type { NetcodeDefinition } from "../definition/definition.js";
import type { StepContext } from "../definition/track-spec.js";
import type { TrackedType } from "../definition/tracked-type.js";
import { type Picture, type Riding, ridingOf } from "../history/picture.js";
import { orZero, type Rounder, rounderFor } from "../wire/precision.js";
import type { FieldEncoding } from "../wire/stamp.js";
import { IN_PICTURE, poseBehind, type Steppable, trailTicks, type Values } from "./pose.js";

/** The server picks both ids, so a client has no say in anything that grows from this. */
export const sessionSeed = (roomId: string, sessionId: string): number => hashText(`${roomId} ${sessionId}`);

/** `count` is how many actions of this name the server has run for the session. Refused ones do not move it. */
export const actionSeed = (seed: number, name: string, count: number): number => mix(hashText(name, seed), count);

/** Tells one entity's effects and random numbers from another's. */
export const sourceOf = (type: string, id: string): string => `${type}/${id}`;

/**
 * Numbers an effect as an action is numbered, but below zero. Both sides can tell it from the effect alone.
 * `earlier` counts those of the same tick, source and name.
 */
export const effectNumber = (tick: number, source: string, name: string, earlier: number): number =>
  -(tick * 2 ** 16 + ((hashText(`${source} ${name}`) + earlier) & 0xffff));

/** The name under which an effect's seeds are counted, apart from those of an action. */
export const effectSeeds = (name: string): string => `effect ${name}`;

/** An action that a type's `predict.actions` has a function for. */
export type PredictedAction = readonly [name: string, payload: unknown];

/** What a step needs to know of its input, beyond the values. */
export interface StepSetting {
  readonly dt: number;
  /** From the session's seed and the input's number. */
  readonly seed: number;
  readonly timeMs: number;
  readonly context: unknown;
  /** Those sent since the input before. */
  readonly actions: readonly PredictedAction[];
  /** How far the player's screen was behind the state that this step starts from. */
  readonly behindTicks: number;
  picture(): Picture;
  /** What was on the player's screen, where the input says. */
  screen?(): Picture;
  /** An entity's last states, up to the one that this step starts from. */
  trailOf(entity: Steppable): readonly Values[];
  effect(type: string, id: string, name: string, data: unknown): void;
}

/** Both sides step through here. Rounding to wire precision makes what the client decodes all there is to know. */
export function stepBody(entity: Steppable, input: unknown, setting: StepSetting): void {
  const riding = ridingOf(entity.layout);
  roundBody(entity);
  try {
    if (riding) ride(riding, entity, input, setting);
    else runStep(entity, input, setting);
  } finally {
    roundBody(entity);
  }
}

function ride(riding: Riding, entity: Steppable, input: unknown, setting: StepSetting): void {
  const look = () => setting.picture();
  riding.step(entity.body, entity.deliveries[0] !== "body", look, () => runStep(entity, input, setting));
}

function runStep(entity: Steppable, input: unknown, setting: StepSetting): void {
  const { body, layout } = entity;
  const { predict } = layout.spec;
  const context = stepContext(setting, entity);
  for (const [name, payload] of setting.actions) predict?.actions?.[name]?.(body, payload, context);
  predict?.step?.(body, input, context);
}

/** For each predicted type, the bodies by id. */
export type World = Record<string, ReadonlyMap<string, object>>;

/** In the order of their ids, because the sides hold them in different orders and a `step` may depend on it. */
export function worldOf({ layouts }: NetcodeDefinition, entities: readonly Steppable[]): World {
  const sorted = [...entities].sort((a, b) => (a.id < b.id ? -1 : 1));
  const bodiesOf = (type: TrackedType) =>
    sorted.flatMap(({ layout, id, body }) => (layout === type ? [[id, body] as const] : []));
  return Object.fromEntries(
    layouts.flatMap((layout) => (layout.spec.predict ? [[layout.name, new Map(bodiesOf(layout))]] : [])),
  );
}

/** Runs the definition's own `step`. `world` is made of `entities`. */
export function stepWorld(
  { step }: NetcodeDefinition,
  world: World,
  entities: readonly Steppable[],
  { dt, timeMs, context, seed, effect }: Pick<StepSetting, "dt" | "timeMs" | "context" | "seed" | "effect">,
): void {
  if (!step) return;
  const raise = (name: string, data?: unknown, about?: object) => {
    const entity = about && entities.find(({ body }) => body === about);
    if (about && !entity) throw new Error(`effect("${name}"): the third argument is one of the world's bodies.`);
    effect(entity?.layout.name ?? "", entity?.id ?? "", name, data);
  };
  entities.forEach(roundBody);
  try {
    step(world as never, { dt, timeMs, context, random: seededRandom(seed), effect: raise });
  } finally {
    entities.forEach(roundBody);
  }
}

function roundBody({ layout, deliveries, body }: Steppable): void {
  (rounders.get(deliveries) ?? makeRounder(layout, deliveries))(body);
}

const rounders = /* @__PURE__ */ new WeakMap<readonly FieldEncoding[], (body: object) => void>();

function makeRounder({ name, predicted }: TrackedType, deliveries: readonly FieldEncoding[]): (body: object) => void {
  let warned = false;
  const checked = deliveries.map((delivery, k): Rounder => {
    const round = delivery === "stamp" || delivery === "body" ? orZero : rounderFor(delivery);
    return (value) => {
      if (Number.isNaN(value) && !warned) {
        warned = true;
        console.warn(
          `colyseus-netcode: ${name}.${predicted[k].join(".")} became NaN, and was set to 0. Does step read a field that this side lacks?`,
        );
      }
      return round(value);
    };
  });
  const rounder = fieldRounder(predicted, checked);
  rounders.set(deliveries, rounder);
  return rounder;
}

/** Its functions work when destructured. */
function stepContext(setting: StepSetting, entity: Steppable): StepContext {
  const { layout, id, body } = entity;
  const type = layout.name;
  let random: (() => number) | undefined;
  let peers: Map<string, unknown> | undefined;
  return {
    dt: setting.dt,
    timeMs: setting.timeMs,
    context: setting.context,
    id,
    drawnPosition: () => {
      const base = layout.numbers.map((keys, k) => (getField(body, keys) as number) * layout.scales[k]);
      const screen = layout.riding && (setting.screen?.() ?? setting.picture());
      const behindTicks = Math.min(setting.behindTicks, trailTicks(setting.dt * 1000));
      const pose = poseBehind(entity, setting.trailOf(entity), behindTicks, base, screen);
      const drawn = setting.behindTicks >= IN_PICTURE ? setting.screen?.() : undefined;
      const life = drawn?.history.tables[layout.index].lifeAt(id, drawn.view.frame);
      if (life && drawn?.has(life)) drawn.sample(life, pose);
      const [x, y, z] = pose;
      return [x, y, layout.dimensions > 2 ? z : 0];
    },
    random: () => (random ??= seededRandom(hashText(sourceOf(type, id), setting.seed)))(),
    effect: (name: string, data?: unknown) => setting.effect(type, id, name, data),
    seen: <Drawn>(other: string) => {
      const entities = setting.picture().entities[other];
      if (!entities) throw new Error(`seen("${other}"): the definition tracks no such type.`);
      if (other !== type) return entities as ReadonlyMap<string, Drawn>;
      // A copy, because the picture also serves this player's other entities.
      peers ??= new Map(entities);
      peers.delete(id);
      return peers as ReadonlyMap<string, Drawn>;
    },
  };
}
