// What the codes and columns of a summary mean, for a moderator who has not read the manual.

import type { ReplayShot } from "../replay/format/moments.js";

/** Whether an unmodified client causes a refusal. The most telling come first. */
const HONESTY = ["never", "rarely", "by a fault in the game", "often"] as const;

const REFUSALS = new Map<string, [honest: (typeof HONESTY)[number], meaning: string]>([
  ["malformed", ["never", "a packet that made no sense"]],
  ["future-view", ["never", "claimed to see what had not been sent"]],
  ["stale-view", ["never", "claimed an older picture than it can have drawn"]],
  ["invalid-input", ["never", "an input that made no sense"]],
  ["bad-origin", ["rarely", "fired from where the shooter was not"]],
  ["bad-shot", ["rarely", "had no usable ray"]],
  ["bad-claim", ["rarely", "claimed a projectile that was not in flight"]],
  ["unknown-action", ["by a fault in the game", "an action that the room does not have"]],
  ["invalid-action", ["by a fault in the game", "an action with data that the room does not take"]],
  ["too-soon", ["often", "acted sooner than allowed, in a game whose client does not wait"]],
  ["too-many-actions", ["often", "acted too often, in a game whose client does not wait"]],
  ["skipped-input", ["often", "inputs came in a burst, as after a stall on the line"]],
]);

const ADJUSTMENTS: Record<NonNullable<ReplayShot["adjusted"]>, string> = {
  cap: "the shooter's lag was over the room's limit",
  weapon: "the shooter's lag was over the weapon's limit",
  latency: "the shooter's view was older than the ping explains",
  tier: "the room limits this shooter's rewind",
  "no-view": "the shooter had just connected",
  mismatch: "the shooter's copy of the world was off",
  handover: "an entity was changing hands or being ridden",
  unpredicted: "the server raised the shot",
  estimated: "this client does not report its view",
  shared: "the shooter predicted a shared entity",
};

/** The sense of a verdict's reason, if it is a refusal too. */
export const refusalMeaning = (reason: string): string | undefined => REFUSALS.get(reason)?.[1];

/** A file may have any text there. */
export function adjustedHit(adjusted: keyof typeof ADJUSTMENTS): string {
  const cause = Object.hasOwn(ADJUSTMENTS, adjusted) ? ADJUSTMENTS[adjusted] : "it adjusted the view";
  return `hit as the server judged it, since ${cause} (${adjusted})`;
}

/** A line for each of these reasons that is known. */
export function explainRefusals(reasons: ReadonlySet<string>): string[] {
  const lines = HONESTY.flatMap((honesty) => {
    const group = [...REFUSALS].filter(([reason, [honest]]) => honest === honesty && reasons.has(reason));
    const rows = group.map(([reason, [, meaning]]) => `    ${reason.padEnd(18)}${meaning}`);
    return rows.length > 0 ? [`  Honest players cause these ${honesty}:`, ...rows] : [];
  });
  return lines.length > 0 ? ["\nRefusals. The kind says more than the count.", ...lines] : [];
}

export const REWIND_NOTE = "Asked and Granted are the rewind: the median and the most.";
export const GRANTED_NOTE =
  "Granted is over Asked where a shot, such as a bot's, asked for the present and got the newest frame.";
export const BLAST_NOTE =
  "Blasts counts the hits that came from an explosion or another area, and not from a direct shot. None is a head shot.";
export const NO_BLASTS_NOTE =
  'A file of format 1 has only direct hits. A projectile that ends at a wall is "blocked", even if its blast kills.';
export const NO_PROOF_NOTE = "None of these is proof: a bad connection causes most of them too.";
