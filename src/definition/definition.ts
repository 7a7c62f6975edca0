import { hashText } from "../base/hash.js";
import type { Fingerprint } from "../wire/handshake.js";
import { InputCodec } from "../wire/input-codec.js";
import type { InputSpec } from "../wire/input-field.js";
import { describeHitboxes } from "./hitboxes.js";
import type { InputOf } from "./input.js";
import type { EntityIn, FieldName, Picked, TrackSpec } from "./track-spec.js";
import { type LooseSpec, MAX_EXTRAPOLATE_MS, TrackedType } from "./tracked-type.js";

/** What is known of one tracked type at compile time. */
export interface TrackTypes {
  /** The live schema entity. */
  entity: unknown;
  /** The plain object of tracked fields that is drawn and rewound. */
  drawn: unknown;
  /** What `step` works on. */
  body: unknown;
  hitbox: string;
}

/**
 * The result of `track`. It is a function because TypeScript checks a call that returns one
 * after its siblings, and only then can `step` know the type of its input.
 */
export type Track<Types extends TrackTypes = TrackTypes, Input = never> = (
  name: string,
  index: number,
  input?: Input,
) => TrackedType & { types?: Types };

export type UpAxis = "x" | "y" | "z";

/** What both sides import. `defineNetcode` makes it. */
export interface NetcodeDefinition<
  Input = unknown,
  Types extends Record<string, TrackTypes> = Record<string, TrackTypes>,
> {
  readonly tickRate: number;
  readonly tickMs: number;
  readonly up: UpAxis;
  readonly interpolationDelayMs: number | undefined;
  /** Absent if the game sends no inputs. */
  readonly codec: InputCodec<unknown> | undefined;
  readonly layouts: readonly TrackedType[];
  /** Whether any type is extrapolated, or simulated forward. Views say more if so. */
  readonly extrapolates: boolean;
  readonly simulates: boolean;
  /** How far past its frame every type is extrapolated. */
  readonly leastExtrapolateMs: number;
  readonly fingerprint: Fingerprint;
  /** For the compiler only. */
  readonly types?: { input: Input; tracks: Types };
}

/** The input values of a definition. */
export type GameInput<Game extends NetcodeDefinition> = NonNullable<Game["types"]>["input"];

/** The `TrackTypes` of a definition, by type name. */
export type GameTracks<Game extends NetcodeDefinition> = NonNullable<Game["types"]>["tracks"];

/** The shape of `net.entities` and `seen.entities`: for each tracked type, the drawn values by id. */
export type Entities<Game extends NetcodeDefinition> = {
  readonly [Type in keyof GameTracks<Game>]: ReadonlyMap<string, Readonly<GameTracks<Game>[Type]["drawn"]>>;
};

/** Tracks a map, array or set of entities in the room's state, or a single entity. */
export function track<
  State,
  Source,
  Input,
  Position extends FieldName<EntityIn<Source>, number>,
  Rotation extends FieldName<EntityIn<Source>, number> = never,
  Field extends FieldName<EntityIn<Source>> = never,
  Hitbox extends string = never,
  Body = EntityIn<Source>,
>(
  select: (state: State) => Source,
  spec: TrackSpec<EntityIn<Source>, Position, Rotation, Field, Hitbox, Body, Input>,
): Track<
  {
    entity: EntityIn<Source>;
    drawn: NoInfer<Picked<EntityIn<Source>, Position | Rotation | Field>>;
    body: NoInfer<Body>;
    hitbox: NoInfer<Hitbox>;
  },
  Input
> {
  return (name, index) =>
    new TrackedType(name, index, select as (state: unknown) => unknown, spec as unknown as LooseSpec);
}

export interface NetcodeSpec<Inputs extends InputSpec, Tracks> {
  /** Ticks a second. 60 by default. */
  tickRate?: number;
  /** The axis that a yaw turns about in 3D. "y" by default. */
  up?: UpAxis;
  /** A fixed interpolation delay. By default the delay follows each client's jitter. */
  interpolationDelayMs?: number;
  input?: Inputs;
  entities: Tracks & Record<string, Track<TrackTypes, InputOf<Inputs>>>;
}

type TypesOf<Tracks> = { [Name in keyof Tracks]: Tracks[Name] extends Track<infer Types, never> ? Types : never };

/** Describes a game's inputs and entities, once, for the server and the client. */
export function defineNetcode<Tracks, Inputs extends InputSpec = Record<never, never>>(
  spec: NetcodeSpec<Inputs, Tracks>,
): NetcodeDefinition<InputOf<Inputs>, TypesOf<Tracks>> {
  const { tickRate = 60, up = "y", interpolationDelayMs, input } = spec;
  const check = (holds: boolean, problem: string) => {
    if (!holds) throw new Error(`defineNetcode: ${problem}.`);
  };
  check(tickRate >= 1 && tickRate <= 240, "tickRate must be from 1 to 240");
  check(["x", "y", "z"].includes(up), 'up must be "x", "y" or "z"');
  check(
    (interpolationDelayMs ?? 0) >= 0 && (interpolationDelayMs ?? 0) <= 1000,
    "interpolationDelayMs must be from 0 to 1000",
  );

  const codec = input && new InputCodec<unknown>(input);
  const layouts = Object.entries<Track>(spec.entities ?? {}).map(([name, makeLayout], index) => {
    check(typeof makeLayout === "function", `entities.${name} must be made by track()`);
    return makeLayout(name, index);
  });
  const fingerprint: Fingerprint = {
    tickRate,
    up,
    interpolationDelayMs: interpolationDelayMs ?? "adaptive",
    input: hashText(codec?.description ?? ""),
    entities: layouts.map(({ name }) => name).join(),
  };
  for (const layout of layouts) {
    const { numbers, held, periods, scales, rotation, life, predicted, hitboxes } = layout;
    const { extrapolateMs, simulate, predict, updateMs } = layout.spec;
    layout.check(!predict || !!codec, "predict needs an input in defineNetcode");
    const fields = [numbers, held, periods, scales, rotation, life, predicted, extrapolateMs, !simulate];
    if (updateMs) fields.push(updateMs);
    fingerprint[`entities.${layout.name}`] = hashText(JSON.stringify([fields, hitboxes && describeHitboxes(hitboxes)]));
  }
  return {
    tickRate,
    tickMs: 1000 / tickRate,
    up,
    interpolationDelayMs,
    codec,
    layouts,
    extrapolates: layouts.some((layout) => layout.spec.extrapolateMs),
    simulates: layouts.some((layout) => layout.spec.simulate),
    leastExtrapolateMs: Math.min(MAX_EXTRAPOLATE_MS, ...layouts.map(({ spec }) => spec.extrapolateMs ?? 0)),
    fingerprint,
  };
}
