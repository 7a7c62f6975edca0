// What one moving entity costs in a frame, streamed and through Schema.
import { defineNetcode, track } from "colyseus-netcode";
import { connectNetcode } from "colyseus-netcode/client";
import { withNetcode } from "colyseus-netcode/server";
import { schema } from "../../compat/v18/index.js";
import { Room, schemaOf, simulate } from "../colyseus.js";
import { atMost, cheaper, report, row } from "../report.js";
import { motions, SECONDS } from "./motions.js";

const POSITION = ["x", "y", "z"];
const RESOLUTION = 0.002;
const WARM_UP_MS = 2000;

const fieldsOf = ({ rotation, fields = {} }) => [
  ...POSITION,
  ...Object.values(rotation).flat(),
  ...Object.keys(fields),
];
const stepOf = (field: string) =>
  POSITION.includes(field) ? RESOLUTION : field[0] === "q" ? 1 / 1024 : Math.PI / 2048;

/** A room whose Schema mirrors the entities. All but `float32` are about as coarse as the stream, and send no more often. */
const mirrored =
  (typeOf: (field: string) => unknown, convert: (value: number, field: string) => number) => (motion) => {
    const fields = fieldsOf(motion.shape);
    const Body = schema.schema(Object.fromEntries(fields.map((field) => [field, typeOf(field)])));
    const State = schemaOf({ entities: { map: Body } });
    return class extends Room {
      onCreate() {
        this.state = new State();
        for (const id of motion.entities.keys()) this.state.entities.set(id, new Body());
        this.setFixedTimestep(() => {
          motion.tick();
          for (const [id, entity] of motion.entities) {
            for (const field of fields) this.state.entities.get(id)[field] = convert(entity[field], field);
          }
        }, 60);
      }
    };
  };

const { t } = schema;
const quantised = (field: string) =>
  POSITION.includes(field)
    ? t.quantized({ min: -64, max: 64 })
    : t.quantized(field[0] === "q" ? { min: -1, max: 1 } : { min: -Math.PI, max: Math.PI, mode: "wrap" });
const toStep = (value: number, field: string) => Math.round(value / stepOf(field));

function streamed(motion) {
  const spec = { position: POSITION, ...motion.shape, stream: { resolution: RESOLUTION } };
  const game = defineNetcode({ entities: { entities: track(() => motion.entities, spec) } });
  return class extends withNetcode(Room, game) {
    game = game;

    onCreate() {
      this.netcode.onTick(() => motion.tick());
    }
  };
}

const SIDES = {
  ours: streamed,
  float32: mirrored(
    () => t.float32(),
    (value) => value,
  ),
  int16: mirrored(() => t.int16(), toStep),
  peer: mirrored(quantised, (value, field) => toStep(value, field) * stepOf(field)),
};

/** All that reaches the client, less what still does once the entities stand still. */
async function play(roomFor, motion, framesPerSecond: number) {
  motion.tick();
  const sim = await simulate(roomFor(motion));
  sim.room.patchRate = 1000 / framesPerSecond;
  let frames = 0;
  const patch = sim.room.broadcastPatch.bind(sim.room);
  sim.room.broadcastPatch = () => ++frames && patch();
  const player = await sim.join();
  const net = sim.room.game && connectNetcode(player.room, sim.room.game);
  sim.everyFrame((nowMs) => net?.update(nowMs));
  const bytesAFrame = (ms: number) => {
    sim.advance(WARM_UP_MS);
    const before = { frames, bytes: player.bytes.down };
    sim.advance(ms);
    return (player.bytes.down - before.bytes) / (frames - before.frames);
  };
  const moving = bytesAFrame(1000 * SECONDS - 2 * WARM_UP_MS);
  motion.tick = () => {};
  const still = bytesAFrame(WARM_UP_MS);
  await sim.dispose();
  return { bytes: (moving - still) / motion.entities.size, delayMs: net?.stats.delayMs };
}

export default async function benchBytes() {
  for (const framesPerSecond of [20, 60]) {
    const rows = [];
    for (const [name, { make, target }] of Object.entries(motions)) {
      const figures = {};
      for (const side in SIDES) figures[side] = (await play(SIDES[side], await make(), framesPerSecond)).bytes;
      const compared = cheaper(undefined, row(name, "B", figures));
      rows.push(framesPerSecond === 20 && target ? atMost(target, compared) : compared);
    }
    const { delayMs } = await play(streamed, motions["Wandering monsters"].make(), framesPerSecond);
    rows.push(row("Interpolation delay", "ms", { ours: delayMs }));
    report(`Bytes for an entity in a frame, at ${framesPerSecond} frames a second`, rows, [
      'Positions are to 2 mm, angles to 12 bits and quaternion parts to 1/1024. "peer" has Schema 5\'s quantised fields.',
    ]);
  }
}
