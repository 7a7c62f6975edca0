import { expect, test, vi } from "vitest";
import { withLaneVandal } from "../../server/lane-vandal.js";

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
