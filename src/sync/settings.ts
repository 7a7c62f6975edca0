import { checker, checkNames } from "../base/check.js";
import type { ClientLike } from "../colyseus/room.js";
import type { NetcodeDefinition } from "../definition/definition.js";
import { checkRecordOptions, type RecordOptions } from "../replay/record/options.js";
import { resolveTiers, type TierThresholds } from "../rewind/tiers.js";
import { checkLaneOptions, type LaneOptions } from "../server/lane-options.js";
import { type OtherClientsOptions, resolveOtherClients } from "./foreign/options.js";
import { checkNearby, type NearbyOptions } from "./input/nearby.js";
import type { InterestOptions } from "./interest/interest-options.js";

/** The third argument of `withNetcode`. */
export interface NetcodeOptions<Game extends NetcodeDefinition = NetcodeDefinition, Client = ClientLike>
  extends LaneOptions {
  /** The furthest back that a client's shot is tested. It bounds how far behind cover a victim is hit. 500 by default. */
  maxRewindMs?: number;
  /** How much history is kept. By default a second, or twice `maxRewindMs` if that is more. */
  historyMs?: number;
  /** The pings above which the tiers start. By default 0.3, 0.7, 1 and 1.5 times `maxRewindMs`, and at least 80, 150, 250 and 400. */
  tiers?: Partial<TierThresholds>;
  /** Set to false behind a distant proxy that answers WebSocket pings itself. One beside the server is noticed. */
  socketPings?: boolean;
  /** Writes a replay of each match. */
  record?: RecordOptions;
  /** Tells each shooter how their shots were judged, for the debug overlay. Off by default. */
  inspectShots?: boolean;
  /** Sends each client only the entities near it. */
  interest?: InterestOptions<Game, Client>;
  /** The bytes a second that streamed types may take for each client. By default, whatever its line carries. */
  streamBudget?: number;
  /** How many of the entities with `predict.shared` each client predicts, and from how far. */
  sharedPrediction?: NearbyOptions;
  /** Has `step` move clients without the package too, from `setInput` or from the inputs of 0.18's own netcode. */
  otherClients?: boolean | OtherClientsOptions;
}

export interface Settings {
  readonly maxRewindMs: number;
  readonly historyMs: number;
  readonly tiers: TierThresholds;
  /** Whether the game chose where rewind ends. If not, a view within the cap is honoured on every tier. */
  readonly hasStrictTiers: boolean;
  readonly socketPings: boolean;
  readonly record?: RecordOptions;
  readonly inspectShots: boolean;
  readonly interest?: InterestOptions;
  readonly streamBudget: number;
  readonly sharedPrediction: NearbyOptions;
  readonly otherClients: OtherClientsOptions | undefined;
}

const MAX_REWIND_MS = 500;
const MAX_HISTORY_MS = 30_000;
const LEAST_STREAM_BUDGET = 200;

export function checkStreamBudget(caller: string, bytesPerSecond: number): number {
  checker(caller)(
    typeof bytesPerSecond === "number" && bytesPerSecond >= LEAST_STREAM_BUDGET,
    `the stream's budget is ${bytesPerSecond}. Give bytes a second, ${LEAST_STREAM_BUDGET} or more`,
  );
  return bytesPerSecond;
}

function checkOptionNames(options: NetcodeOptions): void {
  checkNames("withNetcode", options, {
    maxRewindMs: 0,
    historyMs: 0,
    tiers: 0,
    socketPings: 0,
    record: 0,
    inspectShots: 0,
    interest: 0,
    streamBudget: 0,
    sharedPrediction: 0,
    otherClients: 0,
    secondLane: 0,
    datagrams: 0,
  });
  checkNames("withNetcode's tiers", options.tiers, { reduced: 0, clamped: 0, off: 0, restricted: 0 });
  checkNames("withNetcode's interest", options.interest, {
    StateView: 0,
    radius: 0,
    importance: 0,
    hysteresis: 0,
    filter: 0,
    lineOfSight: 0,
  });
}

export function resolveSettings(options: NetcodeOptions): Settings {
  checkOptionNames(options);
  const { maxRewindMs = Math.min(MAX_REWIND_MS, options.historyMs ?? Infinity) } = options;
  const { historyMs = Math.min(MAX_HISTORY_MS, Math.max(1000, 2 * maxRewindMs)) } = options;
  const tiers = resolveTiers(options.tiers ?? {}, maxRewindMs);
  const check = checker("withNetcode");
  check(maxRewindMs >= 0 && maxRewindMs <= MAX_HISTORY_MS, `maxRewindMs must be from 0 to ${MAX_HISTORY_MS}`);
  check(
    historyMs >= maxRewindMs && historyMs <= MAX_HISTORY_MS,
    `historyMs must be from maxRewindMs (${maxRewindMs}) to ${MAX_HISTORY_MS}`,
  );
  check(
    0 <= tiers.reduced && tiers.reduced <= tiers.clamped && tiers.clamped <= tiers.off && tiers.off <= tiers.restricted,
    `tiers must rise from reduced to clamped, off and restricted, and they are ${Object.values(tiers).join(", ")}`,
  );
  checkRecordOptions("withNetcode", options.record);
  checkLaneOptions("withNetcode", options);
  const { inspectShots = false, socketPings = true, interest } = options;
  check(typeof inspectShots === "boolean", "inspectShots must be true or false");
  check(typeof socketPings === "boolean", "socketPings must be true or false");
  const hasStrictTiers = options.tiers?.off !== undefined || tiers.off < maxRewindMs;
  const streamBudget = checkStreamBudget("withNetcode", options.streamBudget ?? Infinity);
  const { record } = options;
  const sharedPrediction = checkNearby(options.sharedPrediction ?? {});
  return {
    maxRewindMs,
    historyMs,
    tiers,
    hasStrictTiers,
    socketPings,
    record,
    inspectShots,
    interest,
    streamBudget,
    sharedPrediction,
    otherClients: resolveOtherClients(options.otherClients),
  };
}
