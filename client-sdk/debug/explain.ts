import { dot, offset } from "../../src/geometry/vector.js";
import type { PosedHitbox } from "../../src/hits/types.js";
import type { ReportedEntity, ReportedVerdict, ShotReport } from "../../src/wire/shot-report.js";
import type { ActionRefusal } from "../../src/wire/stamp.js";
import { anchorOf } from "./shape-points.js";

/** An entity near a shot, at three moments. */
export interface ShotEntity extends ReportedEntity {
  /** As on screen at `net.send`. Empty for a projectile, which lands later. */
  readonly drawn: readonly PosedHitbox[];
}

/** A verdict in plain words. They include entities' ids, so show them as text and never as HTML. */
export interface Explanation {
  readonly outcome: "hit" | "miss" | "refused" | "waiting" | "unreported";
  /** One line. */
  readonly summary: string;
  /** A sentence each: why, and which picture it was judged on. */
  readonly details: readonly string[];
}

/** What to call an entity, such as a player's name. Undefined leaves its id. */
export type NameOf = (type: string, id: string) => string | undefined;

export const DIED: Explanation = {
  outcome: "miss",
  summary: "Too late: you were dead",
  details: ["You had died on the server by the time that the shot arrived, so the room did not judge it."],
};

export const UNJUDGED: Explanation = {
  outcome: "unreported",
  summary: "No verdict has come",
  details: ["The room ran the action, and its handler called no confirm method, or its projectile is still in flight."],
};

export const WAITING: Explanation = { outcome: "waiting", summary: "Waiting for the server", details: [] };

export const UNREPORTED: Explanation = {
  outcome: "unreported",
  summary: "No verdict has come",
  details: [
    "The room ran the action. Verdicts come only with withNetcode(Room, game, { inspectShots: true }), and only " +
      "from confirm methods and projectiles that have landed.",
  ],
};

const REFUSALS: Record<ActionRefusal | "cancelled", [summary: string, detail: string]> = {
  "too-soon": ["sent too soon", "It followed the last one by less than the action's minIntervalMs."],
  "too-many-actions": ["too many actions", "This client sent more actions than the room takes."],
  "invalid-action": ["invalid payload", "The payload does not fit the action's schema."],
  "unknown-action": ["unknown action", "The room has no onAction of this name."],
  cancelled: ["not fired", "The server's step did not raise it, as when it had no ammunition."],
  "future-view": ["impossible view", "It named a frame that the server had not sent."],
};

export function explainRefusal(reason: keyof typeof REFUSALS): Explanation {
  const [summary, detail] = REFUSALS[reason];
  return { outcome: "refused", summary: `Refused: ${summary}`, details: [detail] };
}

/** Three significant digits, in the game's own units. */
export const formatDistance = (distance: number): string => `${Number(distance.toPrecision(3))}`;

type Called = (entity: { readonly type?: string; readonly id?: string }) => string;

/** A projectile that hit nobody may yet have come close, or have hurt by its blast. */
function describeFlight(verdict: ReportedVerdict, flown: boolean, called: Called): string[] {
  const { outcome, passed, blast, wall } = verdict;
  const caught = blast && `The blast reached ${blast.map(called).join(", ")}`;
  const end = wall ? "a wall stopped it" : "it ran out of time";
  const lines = passed
    ? [`Missed ${called(passed)} by ${formatDistance(passed.by)}`, `Then ${end}.`]
    : describe(verdict, flown, called(verdict));
  if (!caught) return lines;
  return outcome === "hit" ? [...lines, `${caught}.`] : [caught, `${lines[0]}.`, ...lines.slice(1)];
}

function describe({ outcome, id, hitbox, missedBy, wall }: ReportedVerdict, flown: boolean, target: string): string[] {
  switch (outcome) {
    case "hit":
      return [`Hit ${target} in the ${hitbox}`];
    case "missed":
      if (missedBy === undefined) return [wall ? "Missed, and met a wall" : "Missed", "No target was near the shot."];
      return [`Missed ${target} by ${formatDistance(missedBy)}`];
    case "blocked":
      if (wall && id === undefined) return ["Stopped by a wall"];
      return [`Blocked on the way to ${target}`, `${wall ? "A wall" : "A wall or another entity"} was in the way.`];
    case "out-of-range":
      if (flown)
        return [
          "Ran out of time",
          "The projectile met nothing before its lifetime ended, or before too many newer ones were in flight.",
        ];
      return [`Fell short of ${target}`, "The aim was good, and a longer range would have hit."];
    case "cut":
      return [
        `Too late: ${target} had respawned`,
        "It hit, but the target died or teleported before the shot arrived.",
      ];
    case "gone":
      return [
        `Too late: ${target} was dead or gone`,
        "It hit, but the target had died or been removed before the shot arrived.",
      ];
    case "absent":
      return ["The claimed target was not there", "It came later, is hidden from you, or never existed."];
    case "covered":
      return [`Too late: ${target} reached cover`, "It hit, but coverCheck found the target behind a wall by then."];
    case "shooter-gone":
      return ["Too late: you were dead", "You died or teleported before the shot arrived."];
    case "bad-origin":
      return ["Rejected: bad muzzle", "The origin was too far from you, or beyond a wall. See the muzzle option."];
    case "bad-shot":
      return ["Rejected: no usable ray", "A shot needs a finite origin, and a direction that is not zero."];
    case "bad-claim":
      return ["Rejected: no such projectile", "It was never launched, or had been claimed already."];
  }
}

function describePicture({ askedMs, grantedMs, adjusted, flown }: ShotReport): string {
  const asked = `Your picture was ${Math.round(askedMs)} ms old`;
  const only = `${asked}, but only ${Math.round(grantedMs)} ms were rewound`;
  switch (adjusted) {
    case undefined:
      if (flown) return `It flew on your timeline, ${Math.round(grantedMs)} ms behind the server.`;
      return `Tested against exactly what you saw, ${Math.round(grantedMs)} ms back.`;
    case "cap":
      return `${only}: that is the room's maxRewindMs.`;
    case "weapon":
      return `${only}: that is this weapon's maxRewindMs.`;
    case "latency":
      return `${only}: your measured ping explains no more.`;
    case "tier":
      return `${asked}. Your ping is too high for rewinding, so the present was tested.`;
    case "handover":
      return "Something that had just changed hands was still gliding back to where the server tests it.";
    case "estimated":
    case "unpredicted":
      return "Your own step did not fire this shot, so the picture of the render frame after it was tested.";
    case "shared":
      return "Shared entities were tested where the server had them, and you saw your own prediction of them.";
    case "no-view":
      return "It was sent with nothing on screen, so the present was tested.";
    case "mismatch":
      return `${asked}, and an entity in it was not as the server had it. The server's log names the entity.`;
  }
}

/** The farthest that any hitbox moved between two poses. */
function shift(before: readonly PosedHitbox[], after: readonly PosedHitbox[]): number {
  const moves = before.map((shape) => {
    const move = offset(anchorOf(after.find(({ name }) => name === shape.name) ?? shape), anchorOf(shape), -1);
    return Math.sqrt(dot(move, move));
  });
  return Math.max(0, ...moves);
}

/** Reports are rounded, so a smaller shift is none. */
const ROUNDING = 1e-5;

export function explainReport(report: ShotReport, [first]: readonly ShotEntity[], nameOf?: NameOf): Explanation {
  const called: Called = ({ type = "", id }) => (id === undefined ? "the target" : (nameOf?.(type, id) ?? id));
  const { verdicts, count, hits, flown } = report;
  const [summary, ...details] = describeFlight(verdicts[0], flown, called);
  if (count > 1) details.push(`${hits} of ${count} pellets or victims counted as hits.`);
  const drawnOff = first ? shift(first.drawn, first.rewound) : 0;
  const picture = describePicture(report);
  if (drawnOff <= ROUNDING) details.push(picture);
  else if (report.adjusted)
    details.push(picture, `So ${called(first)} was tested ${formatDistance(drawnOff)} units from where you saw it.`);
  else {
    details.push(
      `Rewound ${Math.round(report.grantedMs)} ms in full, but ${called(first)} was drawn ${formatDistance(drawnOff)} units from ` +
        "where it was tested. The server animates it, or this client predicts it.",
    );
  }
  const moved = first ? shift(first.rewound, first.arrived) : 0;
  if (moved > ROUNDING)
    details.push(`On the server it had moved ${formatDistance(moved)} units further by the time the shot arrived.`);
  return { outcome: hits > 0 || verdicts[0].blast ? "hit" : "miss", summary, details };
}
