import { checker, checkNames } from "../../base/check.js";
import type { InputClass } from "../../colyseus/predict-inputs.js";

/** For a room that expects clients without the package. */
export interface OtherClientsOptions {
  /** How far behind the newest patch they draw other entities. 100 by default, as in 0.18's `Predict`. */
  delayMs?: number;
  /** How long `setInput` holds a stick or a button, for builds that send nothing on release. By default, until it changes. */
  holdMs?: number;
  /** Takes the inputs of 0.18's own netcode, in this Schema class. `inputSchema` makes one from the definition. */
  input?: InputClass;
}

export const DEFAULT_DELAY_MS = 100;

export function checkDelay(caller: string, delayMs: number): number {
  checker(caller)(
    Number.isFinite(delayMs) && delayMs >= 0,
    `delayMs is ${typeof delayMs === "string" ? `"${delayMs}"` : delayMs}. Give the number of milliseconds by which that client draws behind, 0 or more`,
  );
  return delayMs;
}

/** Undefined for a room that expects none. */
export function resolveOtherClients(given: boolean | OtherClientsOptions = false): OtherClientsOptions | undefined {
  if (typeof given === "boolean") return given ? {} : undefined;
  const check = checker("withNetcode");
  check(typeof given === "object" && given !== null, "otherClients must be true, false or { delayMs, holdMs, input }");
  checkNames("withNetcode's otherClients", given, { delayMs: 0, holdMs: 0, input: 0 });
  checkDelay("withNetcode's otherClients", given.delayMs ?? DEFAULT_DELAY_MS);
  const { holdMs = Infinity } = given;
  check(typeof holdMs === "number" && holdMs > 0, "otherClients.holdMs must be a number above 0");
  check(
    given.input === undefined || typeof given.input?.prototype?.assign === "function",
    "otherClients.input must be a Schema class, such as inputSchema(game, schema) gives",
  );
  return given;
}
