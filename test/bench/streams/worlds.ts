// What a large world costs to send. The load test has it on real sockets.
import { simulate } from "../colyseus.js";
import { mean, microseconds } from "../measure.js";
import { atMost, cheaper, report, row } from "../report.js";
import { RADIUS, schemaCrowd, streamedCrowd } from "./crowd.js";

const CLIENTS = 100;
const PATCH_MS = 50;

async function play({ Room, connect }, drones: number, seconds: number) {
  const sim = await simulate(Room, 1, { drones });
  const { room } = sim;
  const patch = room.broadcastPatch.bind(room);
  const players = [];
  // Nobody is sent patches while a hundred join one by one.
  room.broadcastPatch = () => false;
  for (let i = 0; i < CLIENTS; i++) players.push(await sim.join());
  const pilots = connect ? players.map((player) => connect(player.room)) : [];
  sim.everyFrame((nowMs) => pilots.map((pilot) => pilot.frame(nowMs, {})), { fps: 20 });
  const patchUs = [];
  let decodeUs = 0;
  for (const player of players) {
    const { events } = player.room.connection.transport;
    const { onmessage } = events;
    events.onmessage = (event) => (decodeUs += microseconds(() => onmessage(event)));
  }
  room.broadcastPatch = () => patchUs.push(microseconds(patch));
  sim.advance(500 * seconds);
  const down = () => mean(players.map(({ bytes }) => bytes.down));
  const before = down();
  patchUs.length = decodeUs = 0;
  sim.advance(1000 * seconds);
  const counts = connect
    ? pilots.map(({ net }) => net.entities.mobs.size)
    : players.map((it) => it.room.state.mobs.size);
  const result = {
    kbs: (down() - before) / 1000 / seconds,
    core: mean(patchUs) / PATCH_MS / 10,
    seen: mean(counts),
    decodeUs: decodeUs / CLIENTS / patchUs.length,
  };
  await sim.dispose();
  return result;
}

export default async function benchWorlds() {
  for (const [drones, mostCore] of [
    [5000, 10],
    [50_000, 25],
  ]) {
    const ours = await play(streamedCrowd(0), drones, 6);
    const tolerant = await play(streamedCrowd(0.001), drones, 6);
    const peer = await play(schemaCrowd(drones), drones, drones > 5000 ? 0.5 : 2);
    const of = (measure: string, unit: string, result, key: string) =>
      cheaper(undefined, row(measure, unit, { ours: result[key], peer: peer[key] }));
    report(
      `${CLIENTS} clients among ${drones.toLocaleString("en")} monsters that all move, radius ${RADIUS}`,
      [
        row("Monsters that a client has", "", { ours: ours.seen, peer: peer.seen }),
        atMost(4.5, of("Sent to each client", "kB/s", ours, "kbs")),
        atMost(2, of("The same with a tolerance of 0.001", "kB/s", tolerant, "kbs")),
        atMost(mostCore, of("Making and encoding frames", "% of a core", ours, "core")),
        atMost(mostCore, of("The same with a tolerance of 0.001", "% of a core", tolerant, "core")),
        of("A client's decoding of a frame", "µs", ours, "decodeUs"),
      ],
      [
        "Players stand still on both sides. Bytes are all that a client is sent, stamps included.",
        "The peer has 16-bit quantised fields, and StateViews that the room keeps with a grid. It keeps no history.",
      ],
    );
  }
}
