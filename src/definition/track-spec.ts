import type { Vec3 } from "../geometry/vector.js";
import type { Hitboxes } from "./hitboxes.js";
import type { DataThen, MessageName, Received, Sent } from "./messages.js";
import type { ParentSpec } from "./parent.js";
import type { StreamSpec } from "./quantisation.js";

type Primitive = string | number | boolean | null | undefined;

/** Unlike `NonNullable`, it does not look inside a class. */
type Present<Value> = Exclude<Value, null | undefined>;

/**
 * The names of an entity's fields of a given type, with dots for nested ones. It looks into no other object, because
 * that may be the room, whose own type needs the definition's.
 */
export type FieldName<Entity, Value = Primitive> = Entity extends unknown
  ? {
      [Key in keyof Entity & string]: [Present<Entity[Key]>] extends [Value]
        ? Key
        : [Present<Entity[Key]>] extends [Primitive]
          ? never
          : `${Key}.${string}`;
    }[keyof Entity & string]
  : never;

/** The places of an array, as in "position.0". */
type IndexName<List, Value> = List extends ArrayLike<Value> ? `${number}` : never;

/** A name, if what follows its dots exists. If not, the names that could stand there. */
type Checked<Entity, Name extends string, Value> = Name extends `${infer Key}.${infer Rest}`
  ? Rest extends FieldName<Present<Member<Entity, Key>>, Value> | IndexName<Present<Member<Entity, Key>>, Value>
    ? Rest extends Checked<Present<Member<Entity, Key>>, Rest, Value>
      ? Name
      : never
    : `${Key}.${FieldName<Present<Member<Entity, Key>>, Value>}`
  : Name;

type Numeric<Entity, Name extends string> = Checked<Entity, Name, number>;
type Four<Item> = readonly [Item, Item, Item, Item];
type Member<Entity, Key> = Entity extends unknown
  ? Key extends keyof Entity
    ? Entity[Key]
    : ItemAt<Entity, Key>
  : never;
type ItemAt<List, Key> = Key extends `${number}` ? (List extends ArrayLike<infer Item> ? Item : never) : never;
type Head<Name> = Name extends `${infer First}.${string}` ? First : Name;
type Tail<Name, Key extends string> = Name extends `${Key}.${infer Rest}` ? Rest : never;

/** A plain object with just the named fields of an entity. */
export type Picked<Entity, Name extends string> = {
  [Key in Head<Name> & string]: Key extends Name
    ? Member<Entity, Key>
    : Picked<NonNullable<Member<Entity, Key>>, Tail<Name, Key>>;
};

/** What a collection holds. Anything else is a single entity. */
export type EntityIn<Source> = Source extends { [Symbol.iterator](): Iterator<infer Item> }
  ? Item extends [unknown, infer Entity]
    ? Entity
    : Item
  : NonNullable<Source>;

/**
 * How a field gets from one frame to the next. Angles take the short way round. So does a `loop`, such as an
 * animation's phase, which is drawn from 0 up to but not including that length.
 */
export type FieldKind = "linear" | "angle" | "degrees" | "hold" | { readonly loop: number };

/**
 * The third argument of `step`. Everything in it is the same on both sides. `Types` has the drawn entity of each
 * tracked type by name, and `Effects` is the definition's `effects`.
 */
export interface StepContext<Types = Record<string, unknown>, Effects = unknown, Context = unknown> {
  /** The length of a tick, in seconds. */
  readonly dt: number;
  /** The room's time at this tick, as in `this.netcode.nowMs`, to within 50 ms. */
  readonly timeMs: number;
  /** What the room gave `setContext`, and the client as its `context` option. */
  readonly context: Context;
  /** The id of the entity that is being stepped. */
  readonly id: string;
  /** Where this entity was on its player's screen when they gave the input, in world units. Shots start there. */
  drawnPosition(): Vec3;
  /** A number from 0 up to but not including 1. The client can foresee it. */
  random(): number;
  /** Asks for a sound, a shot or the like. It fires once, however often the tick is replayed. `data` is JSON. */
  effect<Name extends MessageName<Effects>>(name: Name, ...data: DataThen<Sent<Effects, Name>>): void;
  /** The other entities of a tracked type, as this player saw them when they gave the input. */
  seen<Type extends keyof Types & string>(type: Type): ReadonlyMap<string, Readonly<Types[Type]>>;
  seen<Drawn>(type: keyof Types & string): ReadonlyMap<string, Readonly<Drawn>>;
}

/** The second argument of the definition's own `step`. */
export interface WorldContext<Effects = unknown, Context = unknown>
  extends Pick<StepContext<unknown, Effects, Context>, "dt" | "timeMs" | "context" | "random"> {
  /** As in an entity's `step`. It goes to those who predict the body that it is `about`, or else to all who predict. */
  effect<Name extends MessageName<Effects>>(name: Name, ...data: DataThen<Sent<Effects, Name>, [about?: object]>): void;
}

export interface PredictSpec<
  Body,
  Input,
  Context = StepContext,
  Actions = unknown,
  Name extends string = FieldName<Body>,
> {
  /** Every field that `step` changes. One that the schema lacks goes to the owner alone. */
  fields: readonly Checked<NoInfer<Body>, Name, Primitive>[];
  /** Every client near the entity predicts it, and the definition's `step` may change its fields too. */
  shared?: boolean;
  /** A number that is off by no more than this causes no correction. One for all fields, or one for each. 0 by default. */
  tolerance?: number | NoInfer<{ [Name in FieldName<Body>]?: number }>;
  /** Advances the entity by one tick of its owner's. Runs on both sides. Only a shared type may go without. */
  step?: (body: Body, input: Input, context: Context) => void;
  /** What an action of `net.send` does to the entity, such as setting a destination. Runs before the next `step`. */
  actions?: {
    [Action in MessageName<Actions>]?: (
      body: NoInfer<Body>,
      payload: Received<Actions, Action>,
      context: Context,
    ) => void;
  };
}

/** The second argument of `track`. */
export interface TrackSpec<
  Entity,
  Position extends string,
  Rotation extends string,
  Field extends string,
  Hitbox extends string,
  Body,
  Input,
  Drawn = Picked<Entity, Position | Rotation | Field>,
  Context = StepContext,
  Actions = unknown,
  Predicted extends string = FieldName<Body>,
  Owner extends string = FieldName<Entity, string>,
  Life extends string = FieldName<Entity>,
> {
  /** Two fields in 2D, three in 3D. */
  position: readonly [Numeric<Entity, Position>, Numeric<Entity, Position>, Numeric<Entity, Position>?];
  rotation?: { yaw: Numeric<Entity, Rotation>; degrees?: boolean } | { quaternion: Four<Numeric<Entity, Rotation>> };
  /** Other fields to draw and rewind. */
  fields?: { [Name in Field]: Name extends Checked<Entity, Name, Primitive> ? FieldKind : never };
  /** World units per schema unit: one factor for the position, or a factor by field. */
  scale?: number | NoInfer<{ [Name in Position | Rotation | Field]?: number }>;
  /**
   * The field that holds the owner's session id, or a function that gives it. By default, the map key.
   * A client predicts what it owns, shoots from it, and does not hit it.
   */
  owner?: Checked<Entity, Owner, string> | ((entity: Entity, id: string) => string | undefined);
  /**
   * A field whose every change is a cut. While it is `false`, the entity is neither drawn nor hit.
   * `{ not: "dead" }` is for a flag that means the opposite.
   */
  life?:
    | Checked<Entity, Life, Primitive>
    | { readonly not: Checked<Entity, Life, boolean | number> & FieldName<Entity, boolean | number> };
  /** A move of more than this between two frames is a cut. By default the server judges by size and speed. */
  teleportDistance?: number;
  /** `ridesOn(type, field)`, for an entity that can stand on a lift, a ship or a car. */
  parent?: NoInfer<ParentSpec<FieldName<Entity, string>>>;
  hitboxes?: Hitboxes<NoInfer<Drawn>, Hitbox>;
  /** Has the package carry the tracked fields, in far fewer bytes than Schema. The source may then be plain objects. */
  stream?: NoInfer<StreamSpec<Rotation | Field>>;
  /** How often these entities move, if that is less often than patches. They are then drawn evenly, a little later. */
  updateMs?: number;
  /** When frames are late, carry on along the last motion for up to this long. */
  extrapolateMs?: number;
  /** Moves an entity on by `dt` seconds in one go. It is then drawn in the player's present, not the past. */
  simulate?: (entity: NoInfer<Drawn>, dt: number) => void;
  predict?: PredictSpec<Body, Input, Context, Actions, Predicted>;
  /** Fields outside the schema that only the owner is sent, and that only the room changes. Each is JSON. */
  ownerOnly?: readonly NoInfer<keyof Entity & string>[];
}
