import type { NetcodeDefinition } from "../../src/definition/definition.js";
import { readLine } from "../../src/hits/read.js";
import type { ShotReport } from "../../src/wire/shot-report.js";
import { addOnHost } from "../sync/add-on-host.js";
import type { Net } from "../sync/net-types.js";
import type { SentAction } from "../sync/outbox.js";
import { type Drawn, DrawnHitboxes } from "./drawn-hitboxes.js";
import {
  DIED,
  type Explanation,
  explainRefusal,
  explainReport,
  type NameOf,
  type ShotEntity,
  UNJUDGED,
  UNREPORTED,
  WAITING,
} from "./explain.js";

/** One shot, and what is known of it so far. */
export interface InspectedShot extends Explanation {
  readonly action: SentAction;
  /** Undefined until the server's report comes. */
  readonly report: Omit<ShotReport, "entities"> | undefined;
  readonly entities: readonly ShotEntity[];
}

/** What `inspectShots` returns. */
export interface ShotLog {
  /** The latest shots, newest first. It is a new array after each change. */
  readonly shots: readonly InspectedShot[];
  dispose(): void;
}

const KEPT_SHOTS = 20;
/** Pictures of the screen that await a report. Enough for 60 actions a second on a slow link. */
const KEPT_CAPTURES = 64;
/** A report comes with the stamp after the one that says the action has run. */
const STAMPS_TO_WAIT = 3;

interface Sent {
  readonly action: SentAction;
  readonly order: number;
  capture: DrawnHitboxes | undefined;
  stampsSinceDone: number;
  /** Whether the player's own entity went while this awaited its verdict. */
  hasDied?: boolean;
}

/** Only these are remembered while they wait. A projectile's report can come hundreds of actions later. */
const KEPT_ACTIONS = 1024;

/**
 * Collects the latest shots with their verdicts, as data. A shot is an action that has an `origin` and a
 * `direction`, or that the room gave a verdict on. The room needs the `inspectShots` option.
 */
export function inspectShots<Game extends NetcodeDefinition>(
  net: Net<Game>,
  { nameOf }: { readonly nameOf?: NameOf } = {},
): ShotLog {
  const { hooks } = addOnHost(net, "inspectShots");
  const recent: Sent[] = [];
  let listed: { sent: Sent; shot: InspectedShot }[] = [];
  let shots: readonly InspectedShot[] = [];
  let sends = 0;
  let hasHadReport = false;

  const list = (sent: Sent, explanation: Explanation, report?: ShotReport, entities: ShotEntity[] = []) => {
    const shot = { action: sent.action, ...explanation, report, entities };
    listed = [{ sent, shot }, ...listed.filter((other) => other.sent !== sent)];
    listed = listed.sort((a, b) => b.sent.order - a.sent.order).slice(0, KEPT_SHOTS);
    shots = listed.map((entry) => entry.shot);
  };

  const stopSends = hooks.on("sent", (action, payload) => {
    const capture = new DrawnHitboxes(net as unknown as Drawn);
    const sent: Sent = { action, order: sends++, capture, stampsSinceDone: 0 };
    if (recent.push(sent) > KEPT_ACTIONS) recent.shift();
    if (recent.length > KEPT_CAPTURES) recent[recent.length - 1 - KEPT_CAPTURES].capture = undefined;
    if (readLine(payload, false)) list(sent, WAITING);
  });

  const stopStamps = hooks.on("stamp", ({ extras }) => {
    for (const report of extras?.shots ?? []) {
      const sent = recent.find(({ action }) => action.number === report.action);
      hasHadReport = true;
      if (!sent) continue;
      const capture = report.flown ? undefined : sent.capture;
      const entities = report.entities.map((entity) => ({
        ...entity,
        drawn: capture?.of(entity.type, entity.id) ?? [],
      }));
      list(sent, explainReport(report, entities, nameOf), report, entities);
    }
    for (const { sent, shot } of listed) {
      const { status } = sent.action;
      if (shot.outcome !== "waiting" || status === "pending") continue;
      if (status !== "done") list(sent, status === "cancelled" && sent.hasDied ? DIED : explainRefusal(status));
      else if (++sent.stampsSinceDone > STAMPS_TO_WAIT)
        list(sent, sent.hasDied ? DIED : hasHadReport ? UNJUDGED : UNREPORTED);
    }
  });

  const stopLeaves = (net as unknown as Net).on("leave", (type, id) => {
    if (id !== net.room.sessionId || !net.game.layouts.some(({ name, spec }) => name === type && spec.predict)) return;
    for (const { sent, shot } of listed) if (shot.outcome === "waiting") sent.hasDied = true;
  });

  return {
    get shots() {
      return shots;
    },
    dispose() {
      stopSends();
      stopStamps();
      stopLeaves();
      recent.length = 0;
    },
  };
}
