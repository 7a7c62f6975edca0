import { type Fields, getField } from "../../src/definition/access.js";
import type { GameTracks, NetcodeDefinition } from "../../src/definition/definition.js";
import type { TrackedType } from "../../src/definition/tracked-type.js";
import { ErrorFade, keptAfter } from "../../src/prediction/error-fade.js";
import { addOnHost } from "./add-on-host.js";
import type { Net } from "./net-types.js";
import type { SentAction } from "./outbox.js";

/** What `predictSpawn` returns. Its fields change as the server answers. */
export interface PredictedSpawn {
  /** Its id in `net.entities`: a local one, and after the handover the server's. */
  readonly id: string;
  readonly status: "predicted" | "handed-over" | "withdrawn";
}

/** How many entities each action has predicted, and so which of the server's is whose. */
const spawnCounts = /* @__PURE__ */ new WeakMap<SentAction, Map<TrackedType, number>>();
let lastLocalId = 0;

/**
 * Draws the entity that an action will make, at once, with `values` and moved on by the type's `simulate`. It hands
 * over to the one that the room passes to `this.netcode.spawned`, and is withdrawn if the action makes none.
 */
export function predictSpawn<Game extends NetcodeDefinition, Type extends keyof GameTracks<Game> & string>(
  net: Net<Game>,
  action: SentAction,
  type: Type,
  values: GameTracks<Game>[Type]["drawn"],
): PredictedSpawn {
  const host = addOnHost(net, "predictSpawn");
  const layout = net.game.layouts.find(({ name }) => name === type);
  if (!layout) throw new Error(`predictSpawn: the definition tracks no "${type}".`);
  const missing = layout.numbers.find((keys) => !Number.isFinite(getField(values as object, keys)));
  if (missing) throw new Error(`predictSpawn: "${missing.join(".")}" of a ${type} entity must be a number.`);
  const counts = spawnCounts.get(action) ?? new Map<TrackedType, number>();
  const place = counts.get(layout) ?? 0;
  spawnCounts.set(action, counts.set(layout, place + 1));

  const drawing = host.drawings[layout.index];
  const localId = `predicted ${++lastLocalId}`;
  const spawn: { id: string; status: PredictedSpawn["status"] } = { id: localId, status: "predicted" };
  const { stream } = host;
  const startMs = stream?.presentMs ?? 0;
  const [start, local, actual] = [0, 1, 2].map(() => new Float64Array(layout.stride));
  const held: unknown[] = [];
  const fade = new ErrorFade(layout);
  let link: { id: string; frame: number } | undefined;
  layout.readDrawn(values as object, start, 0, held, 0);

  const drawLocal = (): Fields => {
    const target = drawing.pin(localId);
    layout.write(target, start, 0, held, 0);
    try {
      layout.spec.simulate?.(target, Math.max(0, (stream?.presentMs ?? 0) - startMs) / 1000);
    } catch (error) {
      drawing.report(error);
    }
    return target;
  };
  const endLocal = (status: PredictedSpawn["status"]) => {
    spawn.status = status;
    drawing.unpin(localId);
  };

  const stopListening = host.hooks.on("stamp", ({ extras }, frame) => {
    const made = extras?.spawned?.filter(([number, index]) => number === action.number && index === layout.index);
    if (made?.[place]) link = { id: made[place][2], frame: frame.number };
  });
  const stopDrawing = host.hooks.on("drawn", (elapsedMs) => {
    const isDue = link && (host.picture?.view.frame ?? -1) >= link.frame;
    const entity = link && isDue ? drawing.entities.get(link.id) : undefined;
    if (spawn.status === "predicted") {
      const isLost = host.stream !== stream || (!link && action.status !== "pending");
      const target = drawLocal();
      if (!isDue && !isLost) return;
      layout.readDrawn(target, local, 0, [], 0);
      endLocal(isLost ? "withdrawn" : "handed-over");
      spawn.id = link?.id ?? localId;
      if (entity && layout.readDrawn(entity, actual, 0, held, 0)) fade.absorb(local, actual);
    }
    if (entity && layout.readDrawn(entity, actual, 0, held, 0) && fade.apply(actual, keptAfter(elapsedMs))) {
      layout.write(entity, actual, 0, held, 0);
      return;
    }
    stopListening();
    stopDrawing();
  });
  drawLocal();
  return spawn;
}
