import type { Subscribable } from "../../base/emitter.js";
import type { SimulationDefinition } from "../../rollback/simulation.js";
import type { TickInputs } from "../../rollback/tick.js";
import type { MatchSetup } from "../../rollback/world-stepper.js";
import { MAX_TICKS_PER_CHUNK, TickWriter } from "../format/ticks.js";
import { FileRecording, type Recording, type RecordingHost, type RecordOptions } from "./recording.js";

/** A seek simulates at most this much again. */
const KEYFRAME_SECONDS = 10;
const MAX_RUN_BYTES = 1024 * 1024;

/** What a recording needs of a match. */
export interface RecordedMatch<Settings>
  extends Subscribable<{ start: [MatchSetup<Settings>]; tick: [TickInputs, unknown] }> {
  readonly tick: number;
  encodeWorld(): Uint8Array;
}

/** Records a rollback match from its start. */
export function recordRollback<World, Input, Settings>(
  options: RecordOptions,
  port: RecordingHost,
  match: RecordedMatch<Settings>,
  { version, tickRate, tickMs, codec }: SimulationDefinition<World, Input, Settings>,
): Recording {
  const inputWords = codec.initial.length;
  const ticks = new TickWriter(inputWords);
  const keyframeTicks = Math.floor(KEYFRAME_SECONDS * tickRate);
  let keyframeTick = 0;

  const flushTicks = () => {
    const { count, last } = ticks;
    if (count > 0) recording.add("T", count, last.tick - count + 1, last.tick, ticks.take());
  };
  const addKeyframe = () => {
    flushTicks();
    keyframeTick = match.tick;
    recording.add("K", 1, keyframeTick, keyframeTick, match.encodeWorld());
  };
  // The last keyframe lets `verify` check, and name a field in, the match's last seconds.
  const flush = (isLast: boolean) =>
    isLast && ticks.last.tick === match.tick && match.tick > keyframeTick ? addKeyframe() : flushTicks();
  const recording = new FileRecording(options, port, () => match.tick * tickMs, flush);

  match.on("start", ({ seed, settings }) => {
    recording.start({ kind: "rollback", tickRate, version, seed, settings, input: codec.description, inputWords });
    addKeyframe();
  });
  match.on("tick", (tick) => {
    if (!recording.isOpen) return;
    for (const id of tick.joined) recording.notePlayer(id);
    ticks.write(tick);
    if (tick.tick - keyframeTick >= keyframeTicks) addKeyframe();
    else if (ticks.count >= MAX_TICKS_PER_CHUNK || ticks.writer.length > MAX_RUN_BYTES) flushTicks();
  });
  return recording;
}
