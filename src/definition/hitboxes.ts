import { type Box, type Capsule, type Shape, type Sphere, shapeReach } from "../geometry/shapes.js";
import { type Quaternion, toQuat, toVec3, type Vector } from "../geometry/vector.js";

export interface Traits {
  /** Among one entity's hitboxes that a query meets, the highest wins, wherever it lies. Default 0. */
  readonly priority?: number;
  /** What a wall is made of, for shots with `penetration`. */
  readonly material?: string;
}

/** A shape in its entity's own space: relative to its position, and turning with its rotation. */
export type Hitbox = Shape & Traits;

/** Hitboxes by name. */
export type HitboxSet<Name extends string = string> = { readonly [N in Name]?: Hitbox };

declare const names: unique symbol;

/** What `stances` and `posed` make. The brand keeps out plain functions, which declare no reach. */
export type HitboxPose<Drawn, Name extends string> = (drawn: Drawn) => { readonly [names]: Name };

/** All that `track` takes as `hitboxes`: named shapes, `stances(...)` or `posed(...)`. */
export type Hitboxes<Drawn, Name extends string> = { readonly [N in Name]: Hitbox } | HitboxPose<Drawn, Name>;

/** What a `HitboxPose` is at run time. */
export interface PoseFunction {
  (drawn: unknown): HitboxSet | undefined;
  readonly reach?: number;
  readonly stances?: Readonly<Record<string, HitboxSet>>;
}

const ORIGIN = [0, 0, 0];

/** A ball, or a circle in 2D. `at` defaults to the origin. */
export function sphere(options: { at?: Vector; radius: number } & Traits): Sphere & Traits {
  const { at = ORIGIN, radius, priority = 0, material } = options;
  return { kind: "sphere", at: toVec3(at), radius, priority, material };
}

/** Everything within `radius` of the segment between `from` and `to`. */
export function capsule(options: { from: Vector; to: Vector; radius: number } & Traits): Capsule & Traits {
  const { from, to, radius, priority = 0, material } = options;
  return { kind: "capsule", from: toVec3(from), to: toVec3(to), radius, priority, material };
}

/** A box of full `size`, centred on `at`. `rotation` is a quaternion, or in 2D an angle in radians. */
export function box(options: { at?: Vector; size: Vector; rotation?: Quaternion | number } & Traits): Box & Traits {
  const { at = ORIGIN, size, rotation, priority = 0, material } = options;
  return { kind: "box", at: toVec3(at), size: toVec3(size), rotation: toQuat(rotation), priority, material };
}

/** Switches between fixed sets of hitboxes by an entity's rewound values. Choose `undefined` for none. */
export function stances<Drawn, Sets extends Record<string, HitboxSet>>(
  sets: Sets,
  choose: (drawn: Drawn) => NoInfer<keyof Sets> | undefined,
): HitboxPose<Drawn, { [S in keyof Sets]: keyof Sets[S] & string }[keyof Sets]> {
  return Object.assign((drawn: Drawn) => sets[choose(drawn) as string], { stances: sets }) as never;
}

/**
 * Places hitboxes from an entity's rewound values, such as its pitch. `pose` runs only for entities within
 * `reach` of a query, so no hitbox may extend farther than that from the entity's position.
 */
export function posed<Drawn, Name extends string>(
  options: { reach: number },
  pose: (drawn: Drawn) => HitboxSet<Name> | undefined,
): HitboxPose<Drawn, Name> {
  return Object.assign((drawn: Drawn) => pose(drawn), { reach: options.reach }) as never;
}

/** The reach of a shape from the origin. Throws if it is not a shape with finite sizes. */
export function checkedReach(shape: Shape | undefined, label: string): number {
  const reach = shape?.kind ? shapeReach(shape) : Number.NaN;
  if (shape && Number.isFinite(reach) && Math.min(...(shape.kind === "box" ? shape.size : [shape.radius])) >= 0) {
    return reach;
  }
  throw new Error(
    `${label} is ${JSON.stringify(shape)}. Make it with sphere, capsule or box, from finite numbers and no negative size.`,
  );
}

/** The farthest that any hitbox extends from its entity's position. Throws on a malformed hitbox. */
export function hitboxReach(hitboxes: Hitboxes<never, string> | undefined): number {
  let sets = [(hitboxes ?? {}) as HitboxSet];
  if (typeof hitboxes === "function") {
    const { reach = 0, stances } = hitboxes as unknown as PoseFunction;
    if (!stances) {
      if (reach > 0 && reach < Infinity) return reach;
      throw new Error("A hitbox function needs a finite reach above 0. Write posed({ reach }, yourFunction).");
    }
    sets = Object.values(stances);
  }
  return Math.max(0, ...sets.flatMap(Object.entries).map(([name, shape]) => checkedReach(shape, `Hitbox "${name}"`)));
}

/** The hitboxes as JSON text that is the same on every engine, for the definition's fingerprint. */
export function describeHitboxes(hitboxes: Hitboxes<never, string> | undefined): string {
  const pose = hitboxes as PoseFunction | undefined;
  // Engines round sines differently, and a turned box holds some.
  return JSON.stringify(typeof pose === "function" ? (pose.stances ?? pose.reach) : (pose ?? null), (_, value) =>
    typeof value === "number" ? Math.round(value * 1e6) : value,
  );
}
