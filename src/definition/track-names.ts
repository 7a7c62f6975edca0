import { checkNames } from "../base/check.js";
import type { TrackedType } from "./tracked-type.js";

/** Throws on an option of `track` that does not exist. The server calls it, which keeps the names out of browsers. */
export function checkTrackNames({ name, spec }: TrackedType): void {
  const subject = `track("${name}")`;
  checkNames(subject, spec, {
    position: 0,
    rotation: 0,
    fields: 0,
    scale: 0,
    owner: 0,
    parent: 0,
    life: 0,
    teleportDistance: 0,
    hitboxes: 0,
    stream: 0,
    updateMs: 0,
    extrapolateMs: 0,
    simulate: 0,
    predict: 0,
    ownerOnly: 0,
  });
  checkNames<{ yaw?: unknown; degrees?: unknown; quaternion?: unknown } | undefined>(
    `${subject}'s rotation`,
    spec.rotation,
    { yaw: 0, degrees: 0, quaternion: 0 },
  );
  checkNames(`${subject}'s stream`, spec.stream, { resolution: 0, tolerance: 0, fields: 0 });
  checkNames(`${subject}'s predict`, spec.predict, { fields: 0, step: 0, actions: 0, shared: 0, tolerance: 0 });
}
