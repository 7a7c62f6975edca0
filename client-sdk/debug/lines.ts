import type { NetcodeDefinition } from "../../src/definition/definition.js";
import type { Shape } from "../../src/geometry/shapes.js";
import type { HitType } from "../../src/hits/types.js";
import { type Drawn, DrawnHitboxes, isFlat } from "./drawn-hitboxes.js";
import { basisAbout, cornersOf, type Point } from "./shape-points.js";

/** Segments in a full circle. */
const ROUND = 24;
/** In 3D. An outline has fewer. */
const SEGMENTS = { box: 12, sphere: 3 * ROUND, capsule: 4 * ROUND + 4 };

/** The options of `hitboxLines`. */
export interface HitboxLineOptions<Game extends NetcodeDefinition = NetcodeDefinition> {
  /** Return false to leave an entity out, such as the player's own in first person. */
  readonly filter?: (type: HitType<Game>, id: string) => boolean;
}

/** The hitboxes of every entity on screen, as line segments in world space: x, y, z of one end, then of the other. */
export function hitboxLines<Game extends NetcodeDefinition>(
  drawn: Drawn<Game>,
  { filter }: NoInfer<HitboxLineOptions<Game>> = {},
): Float32Array {
  if (!drawn?.game?.layouts) throw new Error("hitboxLines: pass what connectNetcode returns, or { game, entities }.");
  const { game, entities } = drawn as unknown as Drawn;
  const hitboxes = new DrawnHitboxes({ game, entities });
  const shapes: Shape[] = [];
  for (const { name } of game.layouts.filter((layout) => layout.hitboxes)) {
    for (const id of entities[name].keys()) {
      if (filter?.(name as HitType<Game>, id) ?? true) shapes.push(...hitboxes.of(name, id));
    }
  }
  return shapeLines(shapes, { flat: isFlat(game) });
}

/** Any shapes, such as walls, in the form of `hitboxLines`. `flat` gives their outlines in a 2D game. */
export function shapeLines(shapes: Iterable<Shape>, { flat = false }: { readonly flat?: boolean } = {}): Float32Array {
  const all = [...shapes];
  const segments = all.reduce((sum, { kind }) => sum + SEGMENTS[kind], 0);
  const lines = new Lines(new Float32Array(6 * segments), flat);
  for (const shape of all) lines.add(shape);
  return lines.done();
}

class Lines {
  private length = 0;
  private readonly cos = Array.from({ length: ROUND + 1 }, (_, i) => Math.cos((2 * Math.PI * i) / ROUND));
  private readonly sin = Array.from({ length: ROUND + 1 }, (_, i) => Math.sin((2 * Math.PI * i) / ROUND));

  constructor(
    private readonly numbers: Float32Array,
    private readonly flat: boolean,
  ) {}

  done(): Float32Array {
    return this.numbers.subarray(0, this.length);
  }

  add(shape: Shape): void {
    if (shape.kind === "box") this.box(cornersOf(shape));
    else if (shape.kind === "capsule") this.capsule(shape.from, shape.to, shape.radius);
    else {
      const { at, radius } = shape;
      this.arc(at, [1, 0, 0], [0, 1, 0], radius, ROUND);
      if (this.flat) return;
      this.arc(at, [0, 1, 0], [0, 0, 1], radius, ROUND);
      this.arc(at, [0, 0, 1], [1, 0, 0], radius, ROUND);
    }
  }

  /** Two corners share an edge if their indexes differ in one bit. */
  private box(corners: Point[]): void {
    const count = this.flat ? 4 : 8;
    for (let corner = 0; corner < count; corner++) {
      for (let bit = 1; bit < count; bit *= 2) {
        if (corner & bit) continue;
        this.point(corners[corner]);
        this.point(corners[corner | bit]);
      }
    }
  }

  private capsule(from: Point, to: Point, radius: number): void {
    const [along, side, other] = basisAbout([to[0] - from[0], to[1] - from[1], this.flat ? 0 : to[2] - from[2]], 2);
    const back: Point = [-along[0], -along[1], -along[2]];
    for (const across of this.flat ? [side] : [side, other]) {
      this.arc(to, across, along, radius, ROUND / 2);
      this.arc(from, across, back, radius, ROUND / 2);
      for (const reach of [radius, -radius]) for (const end of [from, to]) this.point(end, across, reach);
    }
    if (!this.flat) for (const end of [from, to]) this.arc(end, side, other, radius, ROUND);
  }

  /** Starts at `u` and turns towards `v`. */
  private arc(centre: Point, u: Point, v: Point, radius: number, segments: number): void {
    const { cos, sin, numbers, length } = this;
    for (let axis = 0; axis < (this.flat ? 2 : 3); axis++) {
      const middle = centre[axis];
      const a = radius * u[axis];
      const b = radius * v[axis];
      let value = middle + a;
      for (let i = 1, at = length + axis; i <= segments; i++, at += 6) {
        numbers[at] = value;
        numbers[at + 3] = value = middle + a * cos[i] + b * sin[i];
      }
    }
    this.length += 6 * segments;
  }

  private point(at: Point, towards = at, amount = 0): void {
    const { numbers, length } = this;
    numbers[length] = at[0] + amount * towards[0];
    numbers[length + 1] = at[1] + amount * towards[1];
    if (!this.flat) numbers[length + 2] = at[2] + amount * towards[2];
    this.length = length + 3;
  }
}
