import type { NetcodeHost } from "../../room/netcode-host.js";
import type { Table } from "../../shared/history.js";
import { describeType } from "../header.js";
import { MAX_ENTITIES, MAX_VALUES } from "../reel.js";
import { MAX_FRAMES_PER_CHUNK } from "../values.js";
import { FrameWriter } from "./frame-writer.js";
import { FileRecording, type Recording, type RecordOptions } from "./recording.js";
import type { Witness } from "./witness.js";

const MAX_RUN_BYTES = 4 * 1024 * 1024;

/** A player holds at least eight frames at once. */
function isPlayable(tables: readonly Table[]): boolean {
  let [entities, values] = [0, 0];
  for (const { current, lives, layout } of tables) {
    entities += current.length;
    values += 8 * lives.length * (layout.stride + layout.held.length);
  }
  return entities <= MAX_ENTITIES && values <= MAX_VALUES;
}

/** Records a state-sync room, from the end of its `onCreate` until it is disposed of. */
export function recordState(options: RecordOptions, host: NetcodeHost, witness: Witness): Recording {
  const { game, settings, port } = host;
  const { tables } = host.past.history;
  const frames = new FrameWriter(game.layouts);
  const flush = () => {
    const { count, fromMs, toMs } = frames;
    if (count > 0) recording.add("F", count, fromMs, toMs, frames.take());
  };
  const recording = new FileRecording(options, port, () => witness.nowMs, flush);

  host.events.on("start", () => {
    const { tickRate, up, layouts } = game;
    recording.start({
      kind: "state",
      tickRate,
      up,
      maxRewindMs: settings.maxRewindMs,
      types: layouts.map(describeType),
    });
  });
  witness.events.on("frame", (frame, gazes) => {
    if (!recording.isOpen) return;
    if (!isPlayable(tables)) {
      flush();
      recording.report(
        "overflow",
        "The recording has stopped, because the room has more entities than a replay can play.",
      );
      return;
    }
    for (const { id } of gazes) recording.notePlayer(id);
    frames.write(frame, (type) => (tables[type].changedAt === frame.number ? tables[type].current : undefined), gazes);
    if (frames.count >= MAX_FRAMES_PER_CHUNK || frames.writer.length > MAX_RUN_BYTES) flush();
  });
  witness.events.on("action", (action) => {
    try {
      if (recording.note("A", action)) return;
    } catch {
      // An action's schema may parse its payload into something that JSON cannot hold.
    }
    recording.note("A", { ...action, payload: undefined });
  });
  witness.events.on("shot", (shot) => {
    if (!recording.note("S", shot)) recording.note("S", { ...shot, own: [] });
  });
  return recording;
}
