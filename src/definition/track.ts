import type { ContextOf } from "./messages.js";
import type { EntityIn, FieldName, Picked, StepContext, TrackSpec } from "./track-spec.js";
import { type LooseSpec, TrackedType } from "./tracked-type.js";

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

/** What the definition around a `track` tells the compiler, for the sake of its `step`. */
export interface Surroundings {
  /** The name of this type, and of all of them. */
  name: string;
  names: string;
  /** The `TrackTypes` of those that were made before the definition. */
  known: unknown;
  effects: unknown;
  actions: unknown;
  context: unknown;
}

/** Lets the compiler infer a type from the place of a call, and never compares it. */
// biome-ignore lint/suspicious/noEmptyInterface: a member would make it compare.
export interface Hint<_Type> {}

/** What the definition says nothing about reaches a `track` as `never`. */
type OrUnknown<Type> = [Type] extends [never] ? unknown : Type;

/**
 * The drawn entity of each type, as `step` knows it. The compiler meets a `step` before it has finished with the
 * `track` calls beside it, so for those it falls back on the entities of the state's field of that name.
 */
type SeenTypes<Around extends Surroundings, State, Own> = string extends Around["names"]
  ? Record<string, unknown>
  : {
      [Name in Around["names"]]: Name extends Around["name"]
        ? Own
        : OrUnknown<Around["known"]> extends Record<Name, { drawn: infer Drawn }>
          ? Drawn
          : Name extends keyof State
            ? Picked<EntityIn<State[Name]>, FieldName<EntityIn<State[Name]>>>
            : unknown;
    };

/**
 * The result of `track`. It is a function because TypeScript checks a call that returns one
 * after its siblings, and only then can `step` know the type of its input.
 */
export type Track<Types extends TrackTypes = TrackTypes, Input = never, Around = never> = (
  name: string,
  index: number,
  input: Input,
  around?: Hint<Around>,
) => TrackedType & { types?: Types };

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
  Around extends Surroundings = Surroundings,
  Predicted extends FieldName<Body> = never,
  Owner extends FieldName<EntityIn<Source>, string> = never,
  Life extends FieldName<EntityIn<Source>> = never,
>(
  select: (state: State) => Source,
  spec: TrackSpec<
    EntityIn<Source>,
    Position,
    Rotation,
    Field,
    Hitbox,
    Body,
    Input,
    Picked<EntityIn<Source>, Position | Rotation | Field>,
    NoInfer<
      StepContext<
        SeenTypes<Around, State, Picked<EntityIn<Source>, Position | Rotation | Field>>,
        OrUnknown<Around["effects"]>,
        ContextOf<OrUnknown<Around["context"]>>
      >
    >,
    NoInfer<OrUnknown<Around["actions"]>>,
    Predicted,
    Owner,
    Life
  >,
): Track<
  {
    entity: EntityIn<Source>;
    drawn: NoInfer<Picked<EntityIn<Source>, Position | Rotation | Field>>;
    body: NoInfer<Body>;
    hitbox: NoInfer<Hitbox>;
  },
  Input,
  Around
> {
  return (name, index) =>
    new TrackedType(name, index, select as (state: unknown) => unknown, spec as unknown as LooseSpec);
}
