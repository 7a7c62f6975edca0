import type { NetcodeDefinition } from "../../definition/definition.js";
import { linkParents, type TrackedType } from "../../definition/tracked-type.js";
import type { SimulationDefinition } from "../../rollback/simulation.js";
import { printable, ReplayError } from "../format/error.js";
import type { Run } from "../format/frame-reader.js";
import { asStored, describeType, layoutOf, type StateHeader, type StoredType } from "../format/header.js";
import { inflateChunk } from "../format/inflate.js";
import { type Replay, type ReplayBytes, readReplay } from "./replay.js";
import { RollbackPlayer } from "./rollback-player.js";
import { StatePlayer } from "./state-player.js";

/** The player of a state-sync file. */
export type StateReplayPlayer<Game extends NetcodeDefinition = NetcodeDefinition> = StatePlayer<Game> & {
  readonly replay: Replay;
};

/** Opens a state-sync replay, paused at its start. `game` adds its types and its `simulate` functions. */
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
  const { info, markers, actions, shots } = replay;
  if (info.kind === "rollback" || (game && "rules" in game)) {
    return new RollbackPlayer(replay, game as SimulationDefinition);
  }
  const layouts = game ? matchingLayouts(info, game) : info.types.map(layoutOf);
  if (!game) linkParents(layouts, info.up);
  const { durationMs, maxRewindMs } = info;
  const timing = { durationMs, maxRewindMs, tickMs: 1000 / info.tickRate };
  const player = new StatePlayer({ layouts, runs: runsOf(replay), markers, actions, shots, ...timing });
  return Object.assign(player, { replay });
}

function matchingLayouts({ types }: StateHeader, { layouts }: NetcodeDefinition): readonly TrackedType[] {
  if (!layouts)
    throw new TypeError("openReplay: the second argument must come from defineNetcode or defineSimulation.");
  const shapeOf = (type?: StoredType) =>
    JSON.stringify(
      type && [
        [type.name, type.dimensions, type.rotation, type.extrapolateMs, type.held, type.parent],
        type.numbers.map(({ name, kind, scale }) => [name, kind, scale]),
      ],
    );
  for (let i = 0; i < Math.max(types.length, layouts.length); i++) {
    if (shapeOf(types[i]) === shapeOf(layouts[i] && describeType(layouts[i]))) continue;
    const name = printable((types[i] ?? layouts[i]).name);
    throw new ReplayError(
      "other-game",
      `The replay is of another version of the game, which tracks "${name}" differently; open it without the definition.`,
    );
  }
  return layouts.map((layout, i) => asStored(layout, types[i]));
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
