import type { NetcodeDefinition } from "../../definition/definition.js";
import type { SimulationDefinition } from "../../rollback/simulation.js";
import type { Run } from "../format/frame-reader.js";
import { inflateChunk } from "../format/inflate.js";
import { fitLayouts } from "./layouts.js";
import { type Replay, type ReplayBytes, readReplay } from "./replay.js";
import { RollbackPlayer } from "./rollback-player.js";
import { StatePlayer } from "./state-player.js";

/** The player of a state-sync file. */
export type StateReplayPlayer<Game extends NetcodeDefinition = NetcodeDefinition> = StatePlayer<Game> & {
  readonly replay: Replay;
  /** The definition's types and fields that the file lacks, as "drones" and "players.armour". */
  readonly missing: readonly string[];
};

/** Opens a state-sync replay, paused at its start. `game`, of any version, adds its types and its `simulate` functions. */
export function openReplay<Game extends NetcodeDefinition = NetcodeDefinition>(
  source: ReplayBytes | Replay,
  game?: Game,
): StateReplayPlayer<Game>;
/** Opens a rollback replay, paused at its start. `simulation` must have the version that was recorded. */
export function openReplay<World, Input, Settings>(
  source: ReplayBytes | Replay,
  simulation: SimulationDefinition<World, Input, Settings>,
): RollbackPlayer<World, Input>;
export function openReplay(
  source: ReplayBytes | Replay,
  game?: NetcodeDefinition | SimulationDefinition,
): StateReplayPlayer | RollbackPlayer {
  const replay = readReplay(source);
  const { info, markers, actions, shots, events } = replay;
  if (info.kind === "rollback" || (game && "rules" in game)) {
    return new RollbackPlayer(replay, game as SimulationDefinition);
  }
  const { layouts, missing } = fitLayouts(info, game);
  const { durationMs, maxRewindMs } = info;
  const timing = { durationMs, maxRewindMs, tickMs: 1000 / info.tickRate };
  const player = new StatePlayer({ layouts, runs: runsOf(replay), markers, actions, shots, events, ...timing });
  for (const { name } of game?.layouts ?? []) (player.entities as Record<string, unknown>)[name] ??= new Map();
  return Object.assign(player, { replay, missing });
}

/** Stepping back reads the same few runs again and again, so those stay inflated. */
const KEPT_RUNS = 3;

function runsOf(replay: Replay): Run[] {
  const kept = new Map<object, Uint8Array>();
  let frames = 0;
  return replay.chunks("F").map((chunk) => {
    const read = () => {
      const bytes = kept.get(chunk) ?? inflateChunk(chunk);
      kept.delete(chunk);
      kept.set(chunk, bytes);
      if (kept.size > KEPT_RUNS) kept.delete(kept.keys().next().value as object);
      return bytes;
    };
    const { offset, count, from, to } = chunk;
    return { offset, count, from, to, first: (frames += count) - count, read };
  });
}
