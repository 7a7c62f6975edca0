import type { Table } from "../../history/history.js";
import { MAX_ENTITIES, MAX_VALUES } from "../format/frame-reader.js";
import { describeType } from "../format/header.js";
import { MAX_FRAMES_PER_CHUNK } from "../format/values.js";
import { ENTRY_BYTES, RecordingBudget } from "./budget.js";
import { FrameWriter } from "./frame-writer.js";
import { FileRecording, type Recording, type RecordingHost, type RecordOptions } from "./recording.js";
import type { LoggedClient, ViewLog } from "./view-log.js";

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

/** An action's schema may parse its payload into something that JSON cannot hold. */
function jsonBytes(payload: unknown): number | undefined {
  try {
    return Buffer.byteLength(JSON.stringify(payload) ?? "");
  } catch {
    return undefined;
  }
}

/** Records a state-sync room, from `begin` until it is stopped. */
export function recordState(
  options: RecordOptions,
  port: RecordingHost,
  viewLog: ViewLog,
): Recording & { begin(): void } {
  const { rewinder, clients } = viewLog.room;
  const { game, maxRewindMs } = rewinder;
  const { tables } = rewinder.history;
  const frames = new FrameWriter(game.layouts);
  const flush = () => {
    const { count, fromMs, toMs } = frames;
    if (count > 0) recording.add("F", count, fromMs, toMs, frames.take());
  };
  const recording = new FileRecording(options, port, () => viewLog.nowMs, flush);
  const budget = new RecordingBudget<LoggedClient>(({ id }) => {
    const advice =
      "Some of its actions and verdicts are left out. Send fewer or smaller actions, or set minIntervalMs.";
    recording.report("budget", `Client ${id} has gone over its share of the recording. ${advice}`);
  });
  /** Bots and the room itself have no budget. */
  const admit = (what: "actions" | "shots", shooter: string | undefined, isHit: boolean, measure: () => number) => {
    const session = shooter === undefined ? undefined : clients.get(shooter);
    if (!session || !recording.isOpen || budget.spend(session, viewLog.nowMs, isHit, measure)) return true;
    recording.countLoss(what, session.id);
    return false;
  };

  const begin = () => {
    const { tickRate, up, layouts } = game;
    recording.start({
      kind: "state",
      tickRate,
      up,
      maxRewindMs,
      types: layouts.map(describeType),
    });
  };
  viewLog.events.on("frame", (frame, clientViews) => {
    if (!recording.isOpen) return;
    if (!isPlayable(tables)) {
      recording.overflow("the room has more entities than a replay can play");
      return;
    }
    for (const { id } of clientViews) recording.notePlayer(id);
    for (const session of clients.values()) budget.open(session, frame.timeMs);
    frames.write(
      frame,
      (type) => (tables[type].changedAt === frame.number ? tables[type].current : undefined),
      clientViews,
    );
    if (frames.count >= MAX_FRAMES_PER_CHUNK || frames.writer.length > MAX_RUN_BYTES) flush();
  });
  viewLog.events.on("action", (action) => {
    let bytes: number | undefined;
    if (!admit("actions", action.shooter, false, () => ENTRY_BYTES + ((bytes = jsonBytes(action.payload)) ?? 0)))
      return;
    if (bytes === undefined || !recording.note("A", action)) recording.note("A", { ...action, payload: undefined });
  });
  viewLog.events.on("shot", (shot) => {
    if (!admit("shots", shot.shooter, shot.hit, () => ENTRY_BYTES)) return;
    if (!recording.note("S", shot)) recording.note("S", { ...shot, own: [] });
  });
  return Object.assign(recording, { begin });
}
