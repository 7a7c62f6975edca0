import { box, defineNetcode, sphere, track } from "colyseus-netcode";
import { withNetcode } from "colyseus-netcode/server";
import { onTestFinished } from "vitest";
import { rewindOf } from "../support/internals.js";
import { version } from "../support/versions.js";

const numbers = ["x", "y", "z", "yaw", "pitch", "qx", "qy", "qz", "qw", "hp"];

export const humanoid = {
  head: sphere({ at: [0, 1.65, 0], radius: 0.15 }),
  body: box({ at: [0, 0.75, 0], size: [0.6, 1.5, 0.4] }),
};

/** A level ray towards -z, from 10 away. */
export const from10 = (x, y) => ({ origin: [x, y, 10], direction: [0, 0, -1] });

/**
 * A real room in virtual time, with a map of entities for each key of `types`.
 * `frame()` lets 50 ms pass, so the room records one frame, and returns that frame's time.
 */
export async function openRange(
  types: object = { players: { hitboxes: humanoid } },
  { definition, options, on }: Record<string, never> = {},
) {
  const colyseus = version(on ?? "0.16");
  const Entity = colyseus.defineSchema(
    {
      ...Object.fromEntries(numbers.map((name) => [name, "float64"])),
      crouched: "boolean",
      alive: "boolean",
      owner: "string",
    },
    { qw: 1, hp: 100, alive: true },
  );
  const State = colyseus.defineSchema(Object.fromEntries(Object.keys(types).map((name) => [name, { map: Entity }])));
  const entities = Object.entries(types).map(([name, spec]) => [
    name,
    track((state) => state[name], { position: ["x", "y", "z"], ...spec }),
  ]);
  const game = defineNetcode({ ...(definition as object), entities: Object.fromEntries(entities) });
  class RangeRoom extends withNetcode(colyseus.Room, game, options) {
    onCreate() {
      this.autoDispose = false;
      this.setState(new State());
    }
  }
  const sim = await colyseus.simulate(RangeRoom);
  onTestFinished(() => sim.dispose());
  const { netcode, state } = sim.room;
  const add = (id, values = {}, type = Object.keys(types)[0]) => {
    const entity = new Entity(values);
    state[type].set(id, entity);
    return entity;
  };
  const frame = () => {
    sim.advance(50);
    return rewindOf(netcode.seenAt(netcode.nowMs)).picture.timeMs;
  };
  /** Records a frame and looks at it. */
  const look = (viewer?) => netcode.seenAt(frame(), viewer);
  return { sim, game, netcode, state, add, frame, look };
}
