import { watchDials } from "../support/lanes.js";
import { simulateRange } from "../support/range.js";

/** The vandal's own netcode keeps the first lane going. The test has its second. */
export async function withLaneVandal() {
  const { sim, room, join } = await simulateRange();
  room.onUncaughtException = () => {};
  room.onMessage("*", () => {});
  const honest = await join({ link: "weak" });
  const packets = [];
  async function seat() {
    const vandal = await join();
    let send;
    watchDials(vandal.connection.room, (url, dial) => {
      const socket = dial(url);
      send = socket.send;
      return Object.assign(socket, { send: (bytes) => packets.length < 50 && packets.push(bytes) });
    });
    vandal.net.secondLane = true;
    sim.advance(700);
    return { ...vandal, send };
  }
  return { sim, room, honest, packets, seat };
}
