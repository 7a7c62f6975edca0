import { expect, test } from "vitest";
import { arena } from "../rollback/fixtures.js";
import { simulateRange } from "../support/range.js";

function membersOf(object) {
  if (object === Object.prototype) return [];
  const own = Object.getOwnPropertyNames(object).filter((name) => name !== "constructor");
  return [...own, ...membersOf(Object.getPrototypeOf(object))].sort();
}

const names = (text) => text.split(/\s+/).sort();

test("net, this.netcode and seen have no named member beyond the manual's", async () => {
  const { room, join } = await simulateRange();
  const { net } = await join();
  expect(membersOf(net)).toEqual(
    names(
      "room game entities prediction interpolation secondLane status connection connected stats update send predicted ownerOnly on dispose",
    ),
  );
  expect(membersOf(room.netcode)).toEqual(
    names(`configure nowMs hits recording interest onTick onInput onAction onEffect on tick cut ride inWorld seenAt seenAtRenderTime
      kindOf setInput seenBy setStreamBudget applyInput takeOver setContext setBodies emit spawned killCam clientStats stats`),
  );
  expect(membersOf(room.netcode.hits)).toEqual(names("setWalls animate onVerdict"));
  expect(membersOf(room.netcode.seenAt(0))).toEqual(
    names(`entities seed after confirmHitscan confirmPiercing confirmShotgun confirmMelee launch confirmProjectile
      raycast raycastAll sweepSphere raycastWalls overlapSphere overlapBox overlapCone hitboxes`),
  );
});

test("nor has a rollback room's this.netcode", async () => {
  expect(membersOf((await arena()).server)).toEqual(
    names(`configure world tick matchNumber status players recording on start stop command addBot removeBot spectate
      stats clientStats`),
  );
});

test("the add-ons' events do not come through net.on", async () => {
  const { sim, join } = await simulateRange();
  const { net } = await join();
  const heard = new Set();
  for (const name of ["stamp", "drawn", "sent", "update"]) net.on(name, () => heard.add(name));
  net.send("fire");
  sim.advance(500);
  expect([...heard]).toEqual(["update"]);
});
