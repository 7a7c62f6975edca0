/** A ball, or a circle in 2D. */
export interface Sphere {
  readonly kind: "sphere";
  readonly at: readonly [number, number, number];
  readonly radius: number;
}

/** Everything within `radius` of the segment between `from` and `to`. */
export interface Capsule {
  readonly kind: "capsule";
  readonly from: readonly [number, number, number];
  readonly to: readonly [number, number, number];
  readonly radius: number;
}

/** A box of full `size`, centred on `at` and turned about it by a unit quaternion. It is flat in 2D. */
export interface Box {
  readonly kind: "box";
  readonly at: readonly [number, number, number];
  readonly size: readonly [number, number, number];
  readonly rotation: readonly [number, number, number, number];
}

/** A solid, closed shape as plain data. */
export type Shape = Sphere | Capsule | Box;

const length = (v: readonly number[]) => Math.sqrt(v[0] * v[0] + v[1] * v[1] + v[2] * v[2]);

/** No point of the shape is farther than this from the origin. */
export function shapeReach(shape: Shape): number {
  if (shape.kind === "sphere") return length(shape.at) + shape.radius;
  if (shape.kind === "capsule") return Math.max(length(shape.from), length(shape.to)) + shape.radius;
  // The farthest corner, found in the box's own axes.
  const [x, y, z] = shape.at;
  const [i, j, k, w] = shape.rotation;
  const a = 2 * (k * y - j * z);
  const b = 2 * (i * z - k * x);
  const c = 2 * (j * x - i * y);
  return length([
    Math.abs(x + w * a + k * b - j * c) + shape.size[0] / 2,
    Math.abs(y + w * b + i * c - k * a) + shape.size[1] / 2,
    Math.abs(z + w * c + j * a - i * b) + shape.size[2] / 2,
  ]);
}
