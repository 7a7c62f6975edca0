// The same crowd in a real room on each side: seven fields and 16 boxes an entity, 5 m apart, all walking.
import { SnapshotInterpolation } from "@geckos.io/snapshot-interpolation";
import { defineNetcode, track } from "colyseus-netcode";
import { withNetcode } from "colyseus-netcode/server";
import { seededRandom } from "../../../src/base/hash.js";
import { hitboxes } from "../body.js";
import { Room, schemaOf, simulate } from "../colyseus.js";
import type { Meter } from "../measure.js";

export const FRAME_MS = 50;
export const FIELDS = ["x", "y", "z", "qx", "qy", "qz", "qw"];
/** How far back both netcodes rewind by default, and how much history ours then keeps. */
export const REWIND_MS = 500;
const HISTORY_MS = 1000;
const SPACING = 5;

/** `plain` is a room with no netcode. */
export type SideName = "ours" | "peer" | "geckos" | "plain";

export interface Crowd {
  count: number;
  /** How many classes and collections share the entities. */
  types?: number;
  array?: boolean;
  /** How many entities leave, and how many arrive, in each frame. */
  churn?: number;
  historyMs?: number;
}

/** Crowds unlike the one that the targets name. */
export const VARIANTS: Record<string, Omit<Crowd, "count">> = {
  "in an array": { array: true },
  "5 replaced each frame": { churn: 5 },
  "of 6 types": { types: 6 },
};

const described = new Map<string, ReturnType<typeof describe>>();

function describe(types: number, array: boolean) {
  const names = Array.from({ length: types }, (_, i) => `walkers${i}`);
  const classes = names.map((_, i) =>
    schemaOf(Object.fromEntries([...FIELDS, ...names.slice(0, i)].map((field) => [field, "float32"]))),
  );
  const State = schemaOf(
    Object.fromEntries(names.map((name, i) => [name, array ? [classes[i]] : { map: classes[i] }])),
  );
  const spec = { position: FIELDS.slice(0, 3), rotation: { quaternion: FIELDS.slice(3) }, hitboxes };
  const entities = Object.fromEntries(names.map((name) => [name, track((state) => state[name], spec)]));
  return { names, classes, State, game: defineNetcode({ entities }) };
}

function roomFor(side: SideName, { names, State, game }, historyMs?: number) {
  const Base = side === "ours" ? withNetcode(Room, game, { historyMs }) : Room;
  return class extends Base {
    onCreate() {
      this.autoDispose = false;
      this.patchRate = FRAME_MS;
      this.state = new State();
      // We record inside a wrapper of this method, so Colyseus's own is kept where it can be timed alone.
      this.colyseusOwn = { applyPatches: this._serializer.applyPatches.bind(this._serializer) };
      this._serializer.applyPatches = (a, b, c) => this.colyseusOwn.applyPatches(a, b, c);
      if (side === "peer") {
        // Without an input, patches carry no time.
        this.inputs = this.defineInput(schemaOf({ move: "int8" }));
        this.rewind = this.allowRewindState();
        for (const name of names) this.rewind.attachAll(this.state[name], { fields: FIELDS });
      }
      if (side === "geckos") {
        this.snapshots = new SnapshotInterpolation();
        this.snapshots.vault.setMaxSize(REWIND_MS / FRAME_MS + 1);
      }
    }

    broadcastPatch() {
      const changed = super.broadcastPatch();
      if (side !== "geckos") return changed;
      const entities = [];
      for (const name of names) {
        this.state[name].forEach(({ x, y, z, qx, qy, qz, qw }, id) => {
          entities.push({ id, x, y, z, qx, qy, qz, qw });
        });
      }
      this.snapshots.vault.add(this.snapshots.snapshot.create(entities));
      return changed;
    }
  };
}

/** Every side's crowd walks the same way. `frame` moves it, and runs up to and including the next patch. */
export async function openWorld(side: SideName, crowd: Crowd) {
  const { count, types = 1, array = false, churn = 0, historyMs } = crowd;
  const key = `${types} ${array}`;
  const description = described.get(key) ?? describe(types, array);
  described.set(key, description);
  const { names, classes, game } = description;
  const sim = await simulate(roomFor(side, description, historyMs));
  const { room } = sim;
  const random = seededRandom(count);
  const width = Math.sqrt(count) * SPACING;
  let born = 0;

  function spawn() {
    const id = `w${born}`;
    const type = born++ % types;
    const collection = room.state[names[type]];
    const entity = new classes[type]({ x: random() * width, z: random() * width, qw: 1 });
    if (array) collection.push(entity);
    else collection.set(id, entity);
    return { id, entity, collection, heading: random() * 7 };
  }
  const walkers = Array.from({ length: count }, spawn);

  function move() {
    for (let i = 0; i < churn; i++) {
      const place = Math.floor(random() * count);
      const { id, entity, collection } = walkers[place];
      if (array) collection.splice(collection.indexOf(entity), 1);
      else collection.delete(id);
      walkers[place] = spawn();
    }
    // In single precision, so that the sides that skip the wire's rounding hold the same values.
    for (const walker of walkers) {
      const { entity } = walker;
      const heading = (walker.heading += 0.1);
      const lean = 0.05 * Math.sin(3 * heading);
      entity.x = Math.fround(entity.x + 0.3 * Math.sin(heading));
      entity.y = Math.fround(0.1 + lean);
      entity.z = Math.fround(entity.z + 0.3 * Math.cos(heading));
      entity.qx = Math.fround(Math.sin(lean) * Math.cos(heading / 2));
      entity.qy = Math.fround(Math.cos(lean) * Math.sin(heading / 2));
      entity.qz = Math.fround(Math.sin(lean) * Math.sin(heading / 2));
      entity.qw = Math.fround(Math.cos(lean) * Math.cos(heading / 2));
    }
  }
  function frame() {
    move();
    sim.advance(FRAME_MS);
  }
  for (let ms = 0; ms <= HISTORY_MS + 4 * FRAME_MS; ms += FRAME_MS) frame();
  return { sim, room, game, names, walkers, width, move, frame };
}

export type World = Awaited<ReturnType<typeof openWorld>>;

/** Opens a world for each side, and closes them after `use`. */
export async function withWorlds<Result>(
  sides: SideName[],
  crowd: Crowd,
  use: (worlds: Record<string, World>) => Result,
): Promise<Awaited<Result>> {
  const worlds: Record<string, World> = {};
  for (const side of sides) worlds[side] = await openWorld(side, crowd);
  const result = await use(worlds);
  for (const { sim } of Object.values(worlds)) await sim.dispose();
  return result;
}

/** Calls `add` with what each later call of a method costs. */
export function watch(object, method: string, meter: Meter, add: (cost: number) => void): void {
  const original = object[method];
  object[method] = (a, b, c) => {
    let result: unknown;
    add(meter(() => (result = original.call(object, a, b, c))));
    return result;
  };
}
