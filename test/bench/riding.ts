// A player on a lift, as another player sees and shoots at them.
import { connectNetcode } from "colyseus-netcode/client";
import { ping } from "../support/range.js";
import { defineRides, LIFT_SPEED, ridesRoom } from "../support/rides.js";
import { Room, schemaOf, simulate } from "./colyseus.js";
import { atMost, report, row } from "./report.js";

async function ride(spec) {
  const game = defineRides(spec);
  const sim = await simulate(ridesRoom({ Room, defineSchema: schemaOf }, game));
  const join = async () => connectNetcode((await sim.join({ link: ping(100) })).room, game);
  const [rider, other] = [await join(), await join()];
  const id = rider.room.sessionId;
  const gapIn = ({ players, lifts }) => Math.abs(players.get(id).y - lifts.get("lift").y);
  let screen = 0;
  let isMeasuring = false;
  sim.everyFrame((nowMs) => {
    rider.update(nowMs, { walk: Math.sign(Math.sin(nowMs / 200)) });
    other.update(nowMs);
    if (!isMeasuring) return;
    screen = Math.max(screen, gapIn(other.entities));
    other.send("fire");
  });
  sim.advance(1000);
  sim.room.netcode.cut(Object.assign(sim.room.state.players.get(id), { on: "lift", x: 0, y: 0, z: 0 }));
  sim.advance(2000);
  isMeasuring = true;
  sim.advance(10_000);
  await sim.dispose();
  const shots = Math.max(...sim.room.shots.map(({ entities }) => gapIn(entities)));
  return { screen, shots, corrections: rider.stats.corrections };
}

export default async function run() {
  const rows = [];
  for (const isSimulated of [false, true]) {
    const [ours, without] = [await ride({ isSimulated }), await ride({ isSimulated, rides: false })];
    const lift = `${isSimulated ? "a simulated" : "an interpolated"} lift`;
    const figures = (name) => ({ ours: ours[name], "no parent": without[name] });
    rows.push(
      atMost(0.01, row(`A rider's distance from ${lift}, on another's screen`, "m", figures("screen"))),
      atMost(0.01, row(`A rider's distance from ${lift}, in another's shots`, "m", figures("shots"))),
      atMost(0, row(`The rider's corrections on ${lift}`, "in 13 s", figures("corrections"))),
    );
  }
  report("Riding", rows, [
    `The worst of 10 s, at 100 ms ping, while the rider walks about on a lift that rises at ${LIFT_SPEED} m/s.`,
    "With no parent, step takes the height from the lift that the rider sees. The peer has no parents either.",
  ]);
}
