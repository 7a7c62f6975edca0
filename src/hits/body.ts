import type { TrackedType } from "../definition/tracked-type.js";
import { Placement } from "../geometry/placement.js";
import { blendQuaternion } from "../geometry/quaternion.js";
import type { Frame, Life } from "../history/history.js";
import type { Picture } from "../history/picture.js";
import { difference } from "../history/sampling.js";

/** One entity of a picture, as a rigid body. It blends only the numbers that it needs, as `blendRows` does. */
export class Body extends Placement {
  private sampled: Float64Array = new Float64Array(0);
  private from = this.sampled;
  private to = this.sampled;
  private at = 0;
  fraction = 0.5;
  lean = 0.5;

  /** Takes a present life's position. That is enough to reject most, so turning is a second step. */
  locate(picture: Picture, life: Life): void {
    const { stride, dimensions, index } = life.table.layout;
    if (picture.leavesFrames(life.table)) {
      if (this.sampled.length < stride) this.sampled = new Float64Array(stride);
      picture.sample(life, this.sampled);
      this.from = this.to = this.sampled;
      this.at = 0;
    } else {
      this.from = (picture.from as Frame).rows[index];
      this.to = picture.nextOf(life)?.rows[index] ?? this.from;
      this.at = life.slot * stride;
    }
    const { from, to, at, position } = this;
    const { fraction } = picture.view;
    this.fraction = fraction;
    position[0] = from[at] + (to[at] - from[at]) * fraction;
    position[1] = from[at + 1] + (to[at + 1] - from[at + 1]) * fraction;
    position[2] = dimensions === 3 ? from[at + 2] + (to[at + 2] - from[at + 2]) * fraction : 0;
  }

  /** Sets `lean` to a bound on the sine of the angle by which the located life leans. It is quicker than turning. */
  measureLean({ rotation: kind }: TrackedType, up: number): void {
    this.lean = 0;
    if (kind !== "quaternion") return;
    const { rotation: q } = this;
    blendQuaternion(this.from, this.to, this.at + 3, this, q, 0);
    const upright = q[up] * q[up] + q[3] * q[3];
    const whole = q[0] * q[0] + q[1] * q[1] + q[2] * q[2] + q[3] * q[3];
    if (whole > 0) this.lean = 2 * Math.sqrt(Math.abs(1 - upright / whole));
  }

  /** Takes the rotation of the life that was last located. */
  turn({ dimensions, periods, rotation: kind }: TrackedType, up: number): void {
    const { from, to, fraction, rotation } = this;
    const at = this.at + dimensions;
    if (kind === "quaternion") {
      blendQuaternion(from, to, at, this, rotation, 0);
    } else {
      const period = periods[dimensions];
      const half =
        kind === "yaw" ? ((from[at] + difference(from[at], to[at], period) * fraction) * Math.PI) / period : 0;
      rotation[0] = rotation[1] = rotation[2] = 0;
      rotation[dimensions === 2 ? 2 : up] = Math.sin(half);
      rotation[3] = Math.cos(half);
    }
    this.turned();
  }
}
