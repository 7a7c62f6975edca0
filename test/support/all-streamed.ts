// Stands in for the package in the "streamed" project, where the scenario tests run again with every type streamed.
import { track as realTrack } from "../../src/index.js";

export * from "../../src/index.js";

/** As fine as the `number` fields that the scenarios were written for. */
const STEP = 2 ** -20;

export function track(select, spec) {
  const others = Object.entries(spec?.fields ?? {}).flatMap(([name, kind]) => (kind === "hold" ? [] : name));
  const names = [spec?.rotation?.yaw ?? spec?.rotation?.quaternion ?? [], others].flat();
  const fields = Object.fromEntries(names.map((name) => [name, STEP]));
  return realTrack(select, { stream: { resolution: STEP, fields }, ...spec });
}
