/** A point or direction: `[x, y, z]` or `{ x, y, z }`. Leave z out in 2D. */
export type Vector = readonly number[] | { readonly x: number; readonly y: number; readonly z?: number };

/** A rotation: `[x, y, z, w]` or `{ x, y, z, w }`. */
export type Quaternion =
  readonly number[] | { readonly x: number; readonly y: number; readonly z: number; readonly w: number };

/** How the package returns a point or direction. z is 0 in 2D. */
export type Vec3 = [x: number, y: number, z: number];

/** How the package returns a rotation. */
export type Quat = [x: number, y: number, z: number, w: number];

/** Copies either form of vector into an array. */
export function toVec3(vector: Vector): Vec3 {
  return "x" in vector ? [vector.x, vector.y, vector.z ?? 0] : [vector[0], vector[1], vector[2] ?? 0];
}

/** Makes a unit quaternion from either form, or from an angle in radians that turns x towards y. */
export function toQuat(rotation: Quaternion | number = 0): Quat {
  if (typeof rotation === "number") return [0, 0, Math.sin(rotation / 2), Math.cos(rotation / 2)];
  const [x, y, z, w] = "w" in rotation ? [rotation.x, rotation.y, rotation.z, rotation.w] : rotation;
  const length = Math.sqrt(x * x + y * y + z * z + w * w);
  return [x / length, y / length, z / length, w / length];
}

/** Scales a vector to unit length, in place, and returns the length that it had. */
export function normalise(vector: Vec3): number {
  const length = Math.sqrt(vector[0] * vector[0] + vector[1] * vector[1] + vector[2] * vector[2]);
  if (length > 0) for (let i = 0; i < 3; i++) vector[i] /= length;
  return length;
}

/** `point + amount * direction`. */
export function offset(point: ArrayLike<number>, direction: ArrayLike<number>, amount: number): Vec3 {
  return [point[0] + amount * direction[0], point[1] + amount * direction[1], point[2] + amount * direction[2]];
}

export function dot(a: ArrayLike<number>, b: ArrayLike<number>): number {
  return a[0] * b[0] + a[1] * b[1] + a[2] * b[2];
}

export function cross(a: Readonly<Vec3>, b: Readonly<Vec3>): Vec3 {
  return [a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]];
}
