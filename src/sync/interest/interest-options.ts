import type { Callback } from "../../base/callback.js";
import { checker } from "../../base/check.js";
import type { ClientLike } from "../../colyseus/room.js";
import type { StateViewLike } from "../../colyseus/views.js";
import type { GameTracks, NetcodeDefinition } from "../../definition/definition.js";
import type { TrackedType } from "../../definition/tracked-type.js";
import { checkLineOfSight, type LineOfSightOptions } from "./sight/options.js";

type TypeName<Game extends NetcodeDefinition> = keyof GameTracks<Game> & string;

/** A test of the type narrows the entity. */
type FilterValues<Game extends NetcodeDefinition, Client> = {
  [Type in TypeName<Game>]: [
    client: Client,
    entity: GameTracks<Game>[Type]["entity"] extends object ? GameTracks<Game>[Type]["entity"] : object,
    type: Type,
  ];
}[TypeName<Game>];

/** One number for every type that it can apply to, or a number for each of some types. */
export type ByType<Game extends NetcodeDefinition> = number | { readonly [Type in TypeName<Game>]?: number };

/** The `interest` option of `withNetcode`. */
export interface InterestOptions<Game extends NetcodeDefinition = NetcodeDefinition, Client = ClientLike> {
  /** The class itself, from `@colyseus/schema`. Without it, only streamed types are managed. */
  StateView?: new () => StateViewLike;
  /** How far a client sees, in world units. A streamed type that has none is seen at any distance. */
  radius?: ByType<Game>;
  /** For streamed types: one of importance 2 is sent as accurately as if it were half as far away. 1 by default. */
  importance?: ByType<Game>;
  /** An entity leaves only once it is this share beyond the radius, so one on the edge does not flicker. 0.1 by default. */
  hysteresis?: number;
  /** Return false to keep an entity in range from a client, as for stealth. It is not asked about a client's own. */
  filter?: Callback<FilterValues<Game, Client>, boolean>;
  /** Keeps from a client what the walls of `hits.setWalls` hide from it. */
  lineOfSight?: LineOfSightOptions<TypeName<Game>, FilterValues<Game, Client>>;
}

/** What the option says of each type that it manages. Every streamed type is one. */
export type ManagedTypes = Map<
  TrackedType,
  { readonly radius: number; readonly importance: number; readonly hasRadius: boolean }
>;

/** The types that a number can be given for, and what to say of one that is named and is not among them. */
export interface Eligible {
  readonly types: readonly TrackedType[];
  readonly otherwise: string;
}

export const streamedTypes = (game: NetcodeDefinition): Eligible => ({
  types: game.layouts.filter(({ stream }) => stream),
  otherwise: "which is not streamed. Schema sends each entity that a client has at full accuracy",
});

/** Throws if a `ByType` is malformed. `subject` is its name in the error. */
export function readByType(
  game: NetcodeDefinition,
  subject: string,
  given: ByType<NetcodeDefinition> | undefined,
  { types, otherwise }: Eligible,
): Map<TrackedType, number> {
  const check = (holds: boolean, problem: string) => {
    if (!holds) throw new Error(`${subject} ${problem}.`);
  };
  const names = game.layouts.map(({ name }) => name);
  const isByName = !!given && typeof given === "object";
  const entries = isByName ? Object.entries(given) : types.map(({ name }) => [name, given] as const);
  check(entries.length > 0 || !isByName, "names no type. Give a number, or one for each type");
  check(entries.length > 0, `applies to no type. The first is "${names[0]}", ${otherwise}`);
  return new Map(
    entries.map(([name, value]) => {
      const layout = game.layouts[names.indexOf(name)];
      check(!!layout, `names "${name}", and the tracked types are ${names.join(", ")}`);
      check(types.includes(layout), `names "${name}", ${otherwise}`);
      check(typeof value === "number" && value > 0, `of ${name} is ${value}. Give a number above 0`);
      return [layout, value as number];
    }),
  );
}

const NEEDS_VIEW =
  "interest.StateView must be the StateView class of @colyseus/schema, which needs Colyseus 0.16 or later";

/** Throws if the option is malformed. */
export function managedTypes(game: NetcodeDefinition, options: InterestOptions): ManagedTypes {
  const { StateView, radius, importance, hysteresis = 0, filter, lineOfSight } = options;
  const check = checker("withNetcode");
  const streamed = streamedTypes(game);
  check(StateView === undefined || typeof StateView?.prototype?.has === "function", NEEDS_VIEW);
  check(
    hysteresis >= 0 && hysteresis <= 1,
    `interest.hysteresis is ${hysteresis}. Give a share of the radius, from 0 to 1`,
  );
  check(filter === undefined || typeof filter === "function", "interest.filter must be a function");
  const hideable = {
    types: StateView ? game.layouts : streamed.types,
    otherwise: `which is not streamed. For that, ${NEEDS_VIEW}`,
  };
  const needsRadius = radius !== undefined || StateView !== undefined || streamed.types.length === 0;
  const radii = needsRadius ? readByType(game, "withNetcode: interest.radius", radius, hideable) : undefined;
  const importances =
    importance === undefined ? undefined : readByType(game, "withNetcode: interest.importance", importance, streamed);
  const types = game.layouts.filter((layout) => layout.stream || radii?.has(layout));
  if (lineOfSight !== undefined) checkLineOfSight(lineOfSight, types);
  return new Map(
    types.map((type) => [
      type,
      { radius: radii?.get(type) ?? Infinity, importance: importances?.get(type) ?? 1, hasRadius: !!radii?.has(type) },
    ]),
  );
}
