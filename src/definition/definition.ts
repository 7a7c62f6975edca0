import { hashText } from "../base/hash.js";
import type { Fingerprint } from "../wire/handshake.js";
import { InputCodec } from "../wire/input-codec.js";
import type { InputSpec } from "../wire/input-field.js";
import { describeHitboxes } from "./hitboxes.js";
import type { InputOf } from "./input.js";
import type { ContextOf, Heard, MessageName, MessageSchemas, Messages, Schema } from "./messages.js";
import type { Track, TrackTypes } from "./track.js";
import type { WorldContext } from "./track-spec.js";
import { linkParents, MAX_EXTRAPOLATE_MS, type TrackedType } from "./tracked-type.js";

export type UpAxis = "x" | "y" | "z";

/** The schemas of each kind of message by name, or `unknown` for a kind that is not declared. */
export interface MessageTypes {
  actions: unknown;
  events: unknown;
  effects: unknown;
  context: unknown;
}

/** What both sides import. `defineNetcode` makes it. */
export interface NetcodeDefinition<
  Input = unknown,
  Types extends Record<string, TrackTypes> = Record<string, TrackTypes>,
  Declared extends MessageTypes = MessageTypes,
> {
  readonly version: string | undefined;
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
  /** What places the riders of some type, if any rides. */
  readonly riding: object | undefined;
  readonly messages: Messages;
  /** The actions that some type has in `predict.actions`. */
  readonly predictedActions: ReadonlySet<string>;
  readonly needsContext: boolean;
  /** Whether any type has `predict.shared`, and the step of those as one world. */
  readonly shares: boolean;
  /** Whether inputs move any of those. Then every player has one input for each tick. */
  readonly steersShared: boolean;
  readonly step: ((world: never, context: WorldContext) => void) | undefined;
  readonly fingerprint: Fingerprint;
  /** For the compiler only. */
  readonly types?: { input: Input; tracks: Types; messages: Declared };
}

/** The input values of a definition. */
export type GameInput<Game extends NetcodeDefinition> = NonNullable<Game["types"]>["input"];

/** The `TrackTypes` of a definition, by type name. */
export type GameTracks<Game extends NetcodeDefinition> = NonNullable<Game["types"]>["tracks"];

/** The schemas that a definition declares for one kind of message. */
export type GameMessages<Game extends NetcodeDefinition, Kind extends keyof MessageTypes> = NonNullable<
  Game["types"]
>["messages"][Kind];

/** What `step` is given as its `context`. */
export type GameContext<Game extends NetcodeDefinition> = ContextOf<GameMessages<Game, "context">>;

/** The data of a declared event, as a client gets it. */
export type EventData<Game extends NetcodeDefinition, Name extends MessageName<GameMessages<Game, "events">>> = Heard<
  GameMessages<Game, "events">,
  Name
>;

/** The shape of `net.entities` and `seen.entities`: for each tracked type, the drawn values by id. */
export type Entities<Game extends NetcodeDefinition> = {
  readonly [Type in keyof GameTracks<Game>]: ReadonlyMap<string, Readonly<GameTracks<Game>[Type]["drawn"]>>;
};

type Entry<Types extends TrackTypes, Inputs, Name, Names, Known, Declared> = Track<
  Types,
  InputOf<Inputs>,
  NoInfer<{ name: Name; names: Names; known: Known } & Declared>
>;

/** The argument of `defineNetcode`. */
export interface NetcodeSpec<
  Inputs extends InputSpec,
  Tracks,
  Actions = unknown,
  Events = unknown,
  Effects = unknown,
  Names extends string = string,
  Known = unknown,
  Context = unknown,
  World = unknown,
  Declared = { actions: Actions; effects: Effects; context: Context },
> {
  /** Change it when old clients must no longer play. One with another version is refused. */
  version?: string;
  /** Ticks a second. 60 by default. */
  tickRate?: number;
  /** The axis that a yaw turns about in 3D. "y" by default. */
  up?: UpAxis;
  /** A fixed interpolation delay. By default the delay follows each client's jitter. */
  interpolationDelayMs?: number;
  input?: Inputs;
  /** What clients `send`. The server refuses a payload that does not fit. */
  actions?: Actions & MessageSchemas;
  /** What the room passes to `emit`. */
  events?: Events & MessageSchemas;
  /** What `step` passes to `effect`. */
  effects?: Effects & MessageSchemas;
  /** The type of what each side gives `step` as its `context`, as in `typed<Level>()`. */
  context?: Context & Schema;
  // The compiler puts off each `track` call, so it first learns only the names, and the tracks that are constants.
  entities: Tracks & {
    [Name in keyof Known]: Entry<Known[Name] & TrackTypes, Inputs, Name, Names, Known, Declared>;
  } & {
    [Name in Names]: Entry<TrackTypes, Inputs, Name, Names, Known, Declared>;
  };
  /** Steps the types with `predict.shared` as one world, once a tick, after the players' steps. Runs on both sides. */
  step?: (world: World, context: NoInfer<WorldContext<Effects, ContextOf<Context>>>) => void;
}

/**
 * The bodies of each predicted type by id. The compiler meets `step` before it has finished with the `track` calls beside
 * it, so it knows the bodies only of tracks that are constants. It takes the others for numbers.
 */
type SharedWorld<Names extends string, Known> = {
  readonly [Name in Names]: ReadonlyMap<
    string,
    Known extends Record<Name, { body: infer Body }> ? Body : Record<string, number>
  >;
};

type TypesOf<Tracks> = { [Name in keyof Tracks]: Tracks[Name] extends Track<infer Types> ? Types : never };

/** Describes a game's inputs, entities and messages, once, for the server and the client. */
export function defineNetcode<
  Tracks,
  Inputs extends InputSpec = Record<never, never>,
  Actions = unknown,
  Events = unknown,
  Effects = unknown,
  Names extends string = string,
  Known = unknown,
  Context = unknown,
  World = SharedWorld<Names, Known>,
>(
  spec: NetcodeSpec<Inputs, Tracks, Actions, Events, Effects, Names, Known, Context, World>,
): NetcodeDefinition<
  InputOf<Inputs>,
  TypesOf<Tracks>,
  { actions: Actions; events: Events; effects: Effects; context: Context }
> {
  const { version, tickRate = 60, up = "y", interpolationDelayMs, input, actions, events, effects } = spec;
  const messages: Messages = { actions, events, effects };
  const layouts = Object.entries((spec.entities ?? {}) as Record<string, Track>).map(([name, makeLayout], index) =>
    makeLayout(name, index, undefined as never),
  );
  linkParents(layouts, up);
  const predictedActions = new Set(layouts.flatMap(({ spec }) => Object.keys(spec.predict?.actions ?? {})));
  // Ticks are counted in inputs, so a game that is steered by actions alone sends empty ones.
  const codec = input || predictedActions.size > 0 ? new InputCodec<unknown>(input ?? {}) : undefined;
  const fingerprint: Fingerprint = {
    tickRate,
    up,
    interpolationDelayMs: interpolationDelayMs ?? "adaptive",
    input: hashText(codec?.description ?? ""),
    entities: layouts.map(({ name }) => name).join(),
  };
  if (version) fingerprint.version = version;
  for (const layout of layouts) {
    const { numbers, held, periods, scales, rotation, life, predicted, hitboxes } = layout;
    const { extrapolateMs, simulate, updateMs, ownerOnly } = layout.spec;
    const fields: unknown[] = [numbers, held, periods, scales, rotation, life, predicted, extrapolateMs, !simulate];
    if (updateMs) fields.push(updateMs);
    if (layout.riding) fields.push(layout.spec.parent);
    if (layout.stream) fields.push(layout.stepsPerUnit);
    if (layout.lifeIsNegated || layout.loops.some(Boolean)) fields.push(layout.lifeIsNegated, layout.loops);
    if (layout.isShared) fields.push("shared");
    if (ownerOnly) fields.push({ ownerOnly });
    fingerprint[`entities.${layout.name}`] = hashText(JSON.stringify([fields, hitboxes && describeHitboxes(hitboxes)]));
  }
  return {
    version,
    tickRate,
    tickMs: 1000 / tickRate,
    up,
    interpolationDelayMs,
    codec,
    layouts,
    extrapolates: layouts.some((layout) => layout.spec.extrapolateMs),
    simulates: layouts.some((layout) => layout.spec.simulate),
    leastExtrapolateMs: Math.min(MAX_EXTRAPOLATE_MS, ...layouts.map(({ spec }) => spec.extrapolateMs ?? 0)),
    riding: layouts.find(({ riding }) => riding)?.riding,
    messages,
    predictedActions,
    needsContext: !!spec.context,
    shares: layouts.some(({ isShared }) => isShared),
    steersShared: layouts.some(({ isShared, spec }) => isShared && (spec.predict?.step ?? spec.predict?.actions)),
    step: spec.step as NetcodeDefinition["step"],
    fingerprint,
  };
}
