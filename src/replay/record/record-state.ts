import type { Life, Table } from "../../history/history.js";
import type { Picture } from "../../history/picture.js";
import { judgedHitboxes } from "../../weapons/judged-hitboxes.js";
import { MAX_ENTITIES, MAX_VALUES } from "../format/frame-reader.js";
import type { ReplayLoss, ReplayShot } from "../format/moments.js";
import { ENTRY_BYTES, RecordingBudget } from "./budget.js";
import type { RecordOptions } from "./options.js";
import type { RecordingHost } from "./recording.js";
import { StateRecorder } from "./state-recorder.js";
import type { LoggedClient, ViewLog } from "./view-log.js";

/** About what one takes once it is compressed. */
const HITBOX_BYTES = 24;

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

/** Gives a recorder what happens in a state-sync room, within each client's budget. */
export function recordState(options: RecordOptions, port: RecordingHost, viewLog: ViewLog): StateRecorder {
  const { rewinder, clients, events } = viewLog.room;
  const { tables } = rewinder.history;
  const recorder = new StateRecorder(options, port, viewLog);
  const reported = new WeakSet<LoggedClient>();
  const exceeded = (client: LoggedClient) => {
    if (reported.has(client) || !recorder.file.isOpen) return;
    reported.add(client);
    const advice =
      "Some of its actions and verdicts are left out. Send fewer or smaller actions, or set minIntervalMs.";
    recorder.file.report("budget", `Client ${client.id} has gone over its share of the recording. ${advice}`);
  };
  // Apart, so that what is there to be drawn never costs a verdict its place, and nor does a blast in a crowd.
  const budgets = Array.from({ length: 3 }, () => new RecordingBudget(exceeded));
  const [evidence, scenery, queries] = budgets;
  /** Bots and the room itself have no budget. */
  const spend = (budget: typeof evidence, shooter: string | undefined, isHit: boolean, measure: () => number) => {
    const session = shooter === undefined ? undefined : clients.get(shooter);
    return !session || budget.spend(session, viewLog.nowMs, isHit, measure);
  };
  const admit = (
    what: ReplayLoss["what"],
    shooter: string | undefined,
    isHit: boolean,
    measure: () => number,
    budget = evidence,
  ) => {
    if (!recorder.isOpen) return false;
    if (spend(budget, shooter, isHit, measure)) return true;
    recorder.countLoss(what, shooter);
    return false;
  };

  viewLog.events.on("frame", (frame, clientViews) => {
    if (!recorder.isOpen) return;
    if (!isPlayable(tables)) return recorder.overflow("the room has more entities than a replay can play");
    for (const session of clients.values()) for (const budget of budgets) budget.open(session, frame.timeMs);
    recorder.addFrame(frame, clientViews);
  });
  viewLog.events.on("action", (action) => {
    let bytes: number | undefined;
    const measure = () => ENTRY_BYTES + ((bytes = jsonBytes(action.payload)) ?? 0);
    if (!admit("actions", action.shooter, false, measure)) return;
    if (bytes === undefined || !recorder.note("A", action)) recorder.note("A", { ...action, payload: undefined });
  });

  // The pellets of one shot name the same few entities in one picture.
  const posed = new WeakMap<Picture, Map<Life, object[]>>();
  const hitboxesOf = ({ type, id = "", shooter, hit, query }: ReplayShot, picture: Picture | undefined) => {
    const table = tables.find(({ layout }) => layout.name === type);
    const life = picture && table?.lifeAt(id, picture.view.frame);
    if (!life) return undefined;
    const known = posed.get(picture) ?? new Map<Life, object[]>();
    posed.set(picture, known);
    const pose = () => {
      const hitboxes = judgedHitboxes(rewinder, picture, life);
      known.set(life, hitboxes);
      return HITBOX_BYTES * hitboxes.length;
    };
    if (!known.has(life) && spend(query ? queries : scenery, shooter, hit, pose) && !known.has(life)) pose();
    return known.get(life);
  };
  viewLog.logQueries();
  viewLog.events.on("shot", (shot, picture) => {
    if (!admit("shots", shot.shooter, shot.hit, () => ENTRY_BYTES, shot.query ? queries : evidence)) return;
    let hitboxes: object[] | undefined;
    port.guard(() => (hitboxes = hitboxesOf(shot, picture)));
    if (!recorder.note("S", { ...shot, hitboxes }) && !recorder.note("S", shot))
      recorder.note("S", { ...shot, own: [] });
  });
  viewLog.events.on("event", (event) => {
    if (!admit("events", event.by, false, () => ENTRY_BYTES + (jsonBytes(event.data) ?? 0), scenery)) return;
    if (!recorder.note("E", event)) recorder.countLoss("events", event.by);
  });
  events.on("stepped", ({ id }, { words }) => recorder.isOpen && recorder.addInput(id, words));
  viewLog.room.onRefusal((id, reason) => recorder.isOpen && recorder.countRefusal(id, reason));
  return recorder;
}
