import type { Callback } from "../../base/callback.js";
import { checker } from "../../base/check.js";
import type { ClientLike } from "../../colyseus/room.js";
import type { StateViewLike } from "../../colyseus/views.js";
import type { GameTracks, NetcodeDefinition } from "../../definition/definition.js";
import type { TrackedType } from "../../definition/tracked-type.js";

type TypeName<Game extends NetcodeDefinition> = keyof GameTracks<Game> & string;

/** A test of the type narrows the entity. */
type FilterValues<Game extends NetcodeDefinition, Client> = {
  [Type in TypeName<Game>]: [
    client: Client,
    entity: GameTracks<Game>[Type]["entity"] extends object ? GameTracks<Game>[Type]["entity"] : object,
    type: Type,
  ];
}[TypeName<Game>];

/** The `interest` option of `withNetcode`. */
export interface InterestOptions<Game extends NetcodeDefinition = NetcodeDefinition, Client = ClientLike> {
  /** The class itself, from `@colyseus/schema`. */
  StateView: new () => StateViewLike;
  /** How far a client sees, in world units: one distance for every tracked type, or one for each type to manage. */
  radius: number | { readonly [Type in TypeName<Game>]?: number };
  /** An entity leaves only once it is this share beyond the radius, so one on the edge does not flicker. 0.1 by default. */
  hysteresis?: number;
  /** Return false to keep an entity in range from a client, as for stealth. It is not asked about a client's own. */
  filter?: Callback<FilterValues<Game, Client>, boolean>;
}

/** Throws if the option is malformed. Gives the radius of each managed type. */
export function radiiOf(game: NetcodeDefinition, options: InterestOptions): Map<TrackedType, number> {
  const { StateView, radius, hysteresis = 0, filter } = options;
  const check = checker("withNetcode");
  check(
    typeof StateView?.prototype?.has === "function",
    "interest.StateView must be the StateView class of @colyseus/schema, which needs Colyseus 0.16 or later",
  );
  check(
    hysteresis >= 0 && hysteresis <= 1,
    `interest.hysteresis is ${hysteresis}. Give a share of the radius, from 0 to 1`,
  );
  check(filter === undefined || typeof filter === "function", "interest.filter must be a function");
  const names = game.layouts.map(({ name }) => name);
  const entries =
    radius && typeof radius === "object" ? Object.entries(radius) : names.map((name) => [name, radius] as const);
  check(entries.length > 0, "interest.radius names no type. Give a distance, or one for each type");
  return new Map(
    entries.map(([name, distance]) => {
      check(names.includes(name), `interest.radius names "${name}", and the tracked types are ${names.join(", ")}`);
      check(
        typeof distance === "number" && distance > 0,
        `interest.radius of ${name} is ${distance}. Give a distance above 0`,
      );
      return [game.layouts[names.indexOf(name)], distance as number];
    }),
  );
}
