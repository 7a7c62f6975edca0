import { expect, test, vi } from "vitest";
import { ConnectionLanes } from "../../../src/server/lane-connection.js";
import { withLaneVandal } from "../../server/lane-vandal.js";
import { testEdges } from "./edges.js";

/** Each offer is one that the port refuses, so that only the wait holds the next one back. */
function readsSecondOffer(afterMs) {
  const accept = vi.fn();
  const room = { nowMs: () => 0, datagrams: { accept } };
  const lanes = Object.assign(new ConnectionLanes(room, { client: { ref: {} } }), { id: 1 });
  lanes.request({ id: 1, offer: "" });
  room.nowMs = () => afterMs;
  lanes.request({ id: 1, offer: "" });
  return accept.mock.calls.length === 2;
}

testEdges([["a second offer of datagrams is read after milliseconds", 1000, 999, readsSecondOffer]]);

test("both lanes count towards the one limit of their connection", async () => {
  const { sim, room, packets, seat } = await withLaneVandal();
  const { send, connection } = await seat();
  const left = vi.fn();
  connection.room.onLeave(left);
  for (let i = 0; i < 3000; i++) connection.room.sendBytes("__n", new Uint8Array());
  await sim.advanceAsync(1);
  expect(room.clients.length).toBe(2);
  for (let i = 0; i < 3000; i++) send(packets[0]);
  await sim.advanceAsync(100);
  expect(left).toHaveBeenCalledWith(4002, "More than 5000 netcode messages in a second.");
});
