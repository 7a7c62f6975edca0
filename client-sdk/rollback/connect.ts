import { checkNames } from "../../src/base/check.js";
import { MAX_AHEAD_MS } from "../../src/prediction/timed-inputs.js";
import type { SimulationDefinition } from "../../src/rollback/simulation.js";
import type { MatchWelcome } from "../../src/rollback/wire.js";
import { Channel } from "../connection/channel.js";
import type { ClientRoom } from "../connection/colyseus.js";
import type { MatchOptions, RollbackMatch } from "./api.js";
import { ClientMatch } from "./client-match.js";

/** 8 ticks at 60 a second. A longer guess is too often visibly wrong. */
const PREDICTION_MS = 133;
const MIN_PREDICTION_TICKS = 5;

/** Joins the match of a room made with `withRollback`. It is usable at once. */
export function connectRollback<World, Input, Settings, Commands = unknown>(
  room: ClientRoom,
  simulation: SimulationDefinition<World, Input, Settings, Commands>,
  options: MatchOptions = {},
): RollbackMatch<World, Input, Commands> {
  if (!simulation?.rules) throw new Error("connectRollback: the second argument must come from defineSimulation.");
  checkNames("connectRollback", options, { maxPredictionTicks: 0, inputDelayTicks: 0, spectate: 0 });
  const { tickMs, fingerprint } = simulation;
  const mostTicks = Math.floor(MAX_AHEAD_MS / 2 / tickMs + 1e-6);
  const usualTicks = Math.max(MIN_PREDICTION_TICKS, Math.round(PREDICTION_MS / tickMs));
  const { maxPredictionTicks = Math.min(usualTicks, mostTicks), inputDelayTicks = 0, spectate = false } = options;
  for (const [name, ticks] of Object.entries({ maxPredictionTicks, inputDelayTicks })) {
    if (Number.isInteger(ticks) && ticks >= 0 && ticks <= mostTicks) continue;
    throw new Error(`connectRollback: ${name} is ${ticks}. Give a whole number from 0 to ${mostTicks}.`);
  }
  const open = (match: ClientMatch<World, Input, Settings>) =>
    new Channel(room, {
      model: "Rollback",
      fingerprint,
      hello: () => ({ spectate }),
      welcome: (data) => match.welcome(data as MatchWelcome),
      message: (reader) => match.receive(reader),
      fail: (error) => match.fail(error),
    });
  const settled = { maxPredictionTicks, inputDelayTicks, spectate };
  const match = new ClientMatch<World, Input, Settings>(simulation, settled, room, open, () => performance.now());
  return match as RollbackMatch<World, Input, Commands>;
}
