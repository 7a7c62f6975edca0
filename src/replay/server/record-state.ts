import type { NetcodeHost } from "../../room/netcode-host.js";
import { describeType } from "../header.js";
import { MAX_FRAMES_PER_CHUNK } from "../values.js";
import { FrameWriter } from "./frame-writer.js";
import { FileRecording, type Recording, type RecordOptions } from "./recording.js";
import type { Witness } from "./witness.js";

const MAX_RUN_BYTES = 4 * 1024 * 1024;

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
