// The reasons in a verdict, and what a room with `inspectShots` tells a shooter.

import type { Shape } from "../geometry/shapes.js";
import type { Vec3 } from "../geometry/vector.js";

/**
 * Why a picture is not the one that was asked for:
 * - `cap`: it was older than `maxRewindMs`, or than history.
 * - `latency`: the client's page keeps holding back what its socket has received.
 * - `tier`: the client's ping is so high that it is tested against the present.
 * - `no-view`: the shot was aimed or sent before the first frame, or before a reconnection.
 * - `handover`: the client was still gliding an entity back to its place that it had just stopped predicting,
 *   or drew a vehicle with riders where it had not been.
 * - `mismatch`: the client's frames were not the server's, so it drew something else at that moment.
 * - `unpredicted`: the server's `step` raised the shot and the client's did not, so the picture is the one just after.
 * - `shared`: the client predicts an entity that it does not own, which is tested where the server had it.
 * - `estimated`: the client does not run the package, so its picture is worked out from its ping or its render time.
 */
export type Adjustment =
  "cap" | "latency" | "tier" | "no-view" | "mismatch" | "handover" | "unpredicted" | "shared" | "estimated";

/**
 * Why a shot hurt nobody:
 * - `missed`: it met no hitbox.
 * - `blocked`: a wall, or an entity other than the claimed one, was in the way.
 * - `out-of-range`: it would have hit with a longer range, or a projectile ran out of time or made way for newer ones.
 * - `cut`, `gone`: it hit, but that life has since been cut, or has left.
 * - `absent`: the claimed target was not in the shooter's picture.
 * - `covered`: it hit, but `coverCheck` finds the victim behind a wall by now.
 * - `shooter-gone`: the shooter's own life was cut, or left, before the shot arrived.
 * - `bad-origin`: the muzzle was far from the shooter, or beyond a wall.
 * - `bad-shot`: the message held no usable ray.
 * - `bad-claim`: no such projectile is in flight for this shooter.
 */
export type MissReason =
  | "missed"
  | "blocked"
  | "out-of-range"
  | "cut"
  | "gone"
  | "absent"
  | "covered"
  | "shooter-gone"
  | "bad-origin"
  | "bad-shot"
  | "bad-claim";

type PosedHitbox = Shape & { readonly name: string };

/** One verdict: that of a whole shot, or of one pellet or pierced victim. */
export interface ReportedVerdict {
  readonly outcome: "hit" | MissReason;
  /** The entity that it is about, if there is one. */
  readonly type?: string;
  readonly id?: string;
  readonly hitbox?: string;
  readonly missedBy?: number;
  /** `length` runs to the hit, the wall or the end of the range. It is absent if the ray has no end. */
  readonly ray?: { readonly origin: Vec3; readonly direction: Vec3; readonly length?: number };
  /** Whether a wall ended the ray. */
  readonly wall?: boolean;
  /** For a projectile: the entity that it came nearest to without hitting, and those within its blast. */
  readonly passed?: { readonly type: string; readonly id: string; readonly by: number };
  readonly blast?: readonly { readonly type: string; readonly id: string }[];
}

/** An entity near a shot. A list is empty if the shooter could not see the entity at that moment. */
export interface ReportedEntity {
  readonly type: string;
  readonly id: string;
  /** What the shot was tested against. */
  readonly rewound: readonly PosedHitbox[];
  /** Where they stood when the server judged the shot. */
  readonly arrived: readonly PosedHitbox[];
}

/** How one action's shot was judged. */
export interface ShotReport {
  /** As in a verdict. */
  readonly askedMs: number;
  readonly grantedMs: number;
  readonly adjusted?: Adjustment | "weapon";
  /** The number of the client's action. */
  readonly action: number;
  /** True for a projectile, which is judged on a later picture than the one that it was fired in. */
  readonly flown: boolean;
  /** How many verdicts the action had, and how many were hits. `verdicts` may hold fewer. */
  readonly count: number;
  readonly hits: number;
  /** Hits first, and then the misses that came closest. */
  readonly verdicts: readonly ReportedVerdict[];
  /** Those that the verdicts name, and then the nearest to the ray. */
  readonly entities: readonly ReportedEntity[];
}
