import { type Fields, getField, setField } from "../../src/definition/access.js";
import type { GameTracks, NetcodeDefinition } from "../../src/definition/definition.js";
import type { TrackedType } from "../../src/definition/tracked-type.js";
import type { Drawing } from "../../src/history/drawing.js";
import type { Frame } from "../../src/history/history.js";
import { ErrorFade } from "../../src/prediction/error-fade.js";
import { HANDOVER_MS } from "../../src/prediction/handover.js";
import type { Stamp } from "../../src/wire/stamp.js";
import { type AddOnHost, addOnHost } from "./add-on-host.js";
import type { Net } from "./net-types.js";
import type { SentAction } from "./outbox.js";
import type { DrawnProjectile } from "./projectiles.js";

/** What `predictSpawn` returns. Its fields change as the server answers. */
export interface PredictedSpawn {
  /** Its id in `net.entities`: a local one, and after the handover the server's. A projectile keeps the local one. */
  readonly id: string;
  readonly status: "predicted" | "handed-over" | "withdrawn";
}

type Flying = Pick<DrawnProjectile, "position" | "flightMs" | "done" | "stop">;

/** The room removes a projectile's entity within a few frames of its end. One that lasts longer is meant to stay. */
const OUTLASTS_MS = 200;

/** How many entities each action has predicted, and so which of the server's is whose. */
const spawnCounts = /* @__PURE__ */ new WeakMap<SentAction, Map<TrackedType, number>>();
let lastLocalId = 0;

/**
 * Draws the entity that an action will make, at once, with `values` and moved on by the type's `simulate`. It hands
 * over to the one that the room passes to `this.netcode.spawned`, and is withdrawn if the action makes none.
 * Given a projectile from `drawnQueries`, it follows that to its end, and stands for the room's entity all the way.
 */
export function predictSpawn<Game extends NetcodeDefinition, Type extends keyof GameTracks<Game> & string>(
  net: Net<Game>,
  action: SentAction,
  type: Type,
  values: GameTracks<Game>[Type]["drawn"],
  projectile?: Flying,
): PredictedSpawn {
  const host = addOnHost(net, "predictSpawn");
  const layout = net.game.layouts.find(({ name }) => name === type);
  if (!layout) throw new Error(`predictSpawn: the definition tracks no "${type}".`);
  const missing = layout.numbers.find((keys) => !Number.isFinite(getField(values as object, keys)));
  if (missing) throw new Error(`predictSpawn: "${missing.join(".")}" of a ${type} entity must be a number.`);
  if (projectile && !projectile.stop) throw new Error("predictSpawn: the projectile must come from drawn.launch.");
  const counts = spawnCounts.get(action) ?? new Map<TrackedType, number>();
  const place = counts.get(layout) ?? 0;
  spawnCounts.set(action, counts.set(layout, place + 1));

  const spawn = new Spawn(host, host.drawings[layout.index], action, values as object, projectile);
  const stopListening = host.hooks.on("stamp", (stamp, frame) => spawn.hear(stamp, frame, place));
  const stopDrawing = host.hooks.on("drawn", (elapsedMs) => {
    if (projectile ? spawn.follow(projectile) : spawn.handOver(elapsedMs)) return;
    stopListening();
    stopDrawing();
  });
  return spawn.state;
}

/** One predicted entity, until the room's own is drawn as any other. */
class Spawn {
  private readonly localId = `predicted ${++lastLocalId}`;
  readonly state = { id: this.localId, status: "predicted" as PredictedSpawn["status"] };
  private readonly stream: AddOnHost["stream"];
  private readonly startMs: number;
  private readonly start: Float64Array;
  private readonly held: unknown[] = [];
  private readonly fade: ErrorFade;
  private fadeLeftMs = HANDOVER_MS;
  /** The room's entity, and its first frame. */
  private link: { id: string; frame: number; timeMs: number } | undefined;
  private hasEnded = false;

  constructor(
    private readonly host: AddOnHost,
    private readonly drawing: Drawing,
    private readonly action: SentAction,
    values: object,
    private readonly projectile: Flying | undefined,
  ) {
    const { layout } = drawing;
    this.stream = host.stream;
    this.startMs = host.stream?.presentMs ?? 0;
    this.start = new Float64Array(layout.stride);
    this.fade = new ErrorFade(layout);
    layout.readDrawn(values, this.start, 0, this.held, 0);
    this.drawLocal();
  }

  /** `place` says which of the action's entities of this type it is. */
  hear({ extras }: Stamp, { number: frame, timeMs }: Frame, place: number): void {
    const { action, drawing } = this;
    const made = extras?.spawned?.filter(([number, type]) => number === action.number && type === drawing.layout.index);
    if (!made?.[place]) return;
    this.link = { id: made[place][2], frame, timeMs };
    if (this.projectile) drawing.hidden.add(this.link.id);
  }

  /** Gives way to the room's entity once the picture has it. Returns false when there is no more to do. */
  handOver(elapsedMs: number): boolean {
    const { link, state, drawing, fade, held } = this;
    const { layout } = drawing;
    const isDue = link && (this.host.picture?.view.frame ?? -1) >= link.frame;
    const entity = link && isDue ? drawing.entities.get(link.id) : undefined;
    const row = new Float64Array(layout.stride);
    let was: Float64Array | undefined;
    if (state.status === "predicted") {
      const target = this.drawLocal();
      if (!isDue && !this.isLost) return true;
      layout.readDrawn(target, (was = row.slice()), 0, [], 0);
      drawing.unpin(this.localId);
      Object.assign(state, { id: link?.id ?? this.localId, status: this.isLost ? "withdrawn" : "handed-over" });
    }
    if (!entity || !layout.readDrawn(entity, row, 0, held, 0)) return false;
    if (was) fade.absorb(was, row);
    // At an even rate, so that what flies does not lurch.
    const leftMs = Math.max(0, this.fadeLeftMs - elapsedMs);
    const isFading = fade.apply(row, leftMs / this.fadeLeftMs);
    this.fadeLeftMs = leftMs;
    if (isFading) layout.write(entity, row, 0, held, 0);
    return isFading;
  }

  /** Draws the projectile, for one render frame at its end too. Returns false when there is no more to do. */
  follow(projectile: Flying): boolean {
    const { link, state, drawing, isLost } = this;
    const { picture } = this.host;
    const lifeIn = (frame = -1) => link && picture?.history.tables[drawing.layout.index].lifeAt(link.id, frame);
    if (state.status === "predicted" && (link || isLost)) state.status = link ? "handed-over" : "withdrawn";
    if (isLost || (link && !lifeIn(picture?.history.newest?.number))) projectile.stop();
    if (!this.hasEnded && !isLost) {
      this.drawLocal();
      this.hasEnded = projectile.done;
      return true;
    }
    drawing.unpin(this.localId);
    if (!link) return !isLost;
    const isOver =
      !picture ||
      picture.timeMs > link.timeMs + projectile.flightMs + OUTLASTS_MS ||
      (picture.view.frame >= link.frame && !lifeIn(picture.view.frame));
    if (isLost || isOver) drawing.hidden.delete(link.id);
    return !isLost && !isOver;
  }

  private get isLost(): boolean {
    return this.host.stream !== this.stream || (!this.link && this.action.status !== "pending");
  }

  private drawLocal(): Fields {
    const { drawing, projectile } = this;
    const { layout } = drawing;
    const target = drawing.pin(this.localId);
    layout.write(target, this.start, 0, this.held, 0);
    try {
      const flownMs = projectile?.flightMs ?? Math.max(0, (this.stream?.presentMs ?? 0) - this.startMs);
      layout.spec.simulate?.(target, flownMs / 1000);
    } catch (error) {
      drawing.report(error);
    }
    for (let k = 0; projectile && k < layout.dimensions; k++)
      setField(target, layout.numbers[k], projectile.position[k]);
    return target;
  }
}
