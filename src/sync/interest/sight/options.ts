import type { Callback } from "../../../base/callback.js";
import { checker, checkNames } from "../../../base/check.js";
import type { TrackedType } from "../../../definition/tracked-type.js";

/** Marks a name from options that are typed for no game. Those fit every game, and a mistyped literal fits none. */
interface Unchecked {
  readonly unchecked?: never;
}

/** The `lineOfSight` option of `interest`. */
export interface LineOfSightOptions<Type extends string = string, Values extends unknown[] = [never, never, never]> {
  /** The fastest that a player or target can set off, in world units a second. Faster movement is noticed. */
  speed: number;
  /** The same for up and down, such as the speed at which a jump starts. `speed` by default. */
  verticalSpeed?: number;
  /** How far the camera may be from its player's body, as in a third-person game. 0 by default. */
  camera?: number;
  /** The types that walls hide. By default, all that `interest` manages and that are not walls. */
  types?: readonly (string extends Type ? string & Unchecked : Type | Unchecked)[];
  /** The materials of walls that hide nothing, such as glass. */
  seeThrough?: readonly string[];
  /** Return true to send an entity to a client whatever walls there are, as for a team mate or a spectator. */
  exempt?: Callback<Values, boolean>;
}

/** Throws if the option is malformed. */
export function checkLineOfSight(options: LineOfSightOptions, managed: readonly TrackedType[]): void {
  const check = checker("withNetcode");
  check(
    typeof options?.speed === "number",
    "interest.lineOfSight needs the fastest that a player moves, in world units a second, as in { speed: 6 }",
  );
  const all = { speed: 0, verticalSpeed: 0, camera: 0, types: 0, seeThrough: 0, exempt: 0 } as const;
  checkNames("withNetcode's interest.lineOfSight", options, all);
  const { speed, verticalSpeed = 0, camera = 0, types = [], seeThrough = [], exempt } = options;
  for (const [name, value] of Object.entries({ speed, verticalSpeed, camera })) {
    check(Number.isFinite(value) && value >= 0, `interest.lineOfSight.${name} is ${value}. Give a number of 0 or more`);
  }
  for (const [name, list] of Object.entries({ types, seeThrough })) {
    check(Array.isArray(list), `interest.lineOfSight.${name} must be an array of names`);
  }
  check(exempt === undefined || typeof exempt === "function", "interest.lineOfSight.exempt must be a function");
  const names = managed.map(({ name }) => name);
  for (const type of types) {
    check(
      names.includes(type),
      `interest.lineOfSight.types names "${type}", and the types that are streamed or have a radius are ${names.join(", ")}`,
    );
  }
}
