import { readFileSync } from "node:fs";
import { openReplay } from "colyseus-netcode/replay";
import { expect, test } from "vitest";
import { game } from "../../example-room/arena/game.js";
import { blocks } from "../../example-room/arena/map.js";
import { describeVerdict, Evidence, findKill } from "../../example-room/replay/web/evidence.js";
import { scratchDirectory } from "../replay/support.js";
import { recordMatch } from "./record.js";

const gap = (a, b) => Math.hypot(...a.map((value, k) => value - b[k]));

test("every kill shows its whole ray and the victim's hitboxes, from a distance and from outside the walls", async () => {
  const player = openReplay(
    readFileSync(await recordMatch("arena", scratchDirectory(), { durationMs: 120_000 })),
    game,
  );
  const evidence = new Evidence();
  const drawn = (color) =>
    evidence.root.children
      .filter(({ material }) => material.color.getHexString() === color)
      .flatMap(({ geometry }) => [...geometry.attributes.position.array]);
  const kinds = new Set();
  for (const marker of player.markers) {
    const judged = findKill(player, marker);
    const { kill, shot, volley } = judged;
    player.inspect(shot);
    evidence.clear();
    evidence.show(judged, player.entities);
    const [first] = volley;
    kinds.add(kill.weapon !== "rocket" ? kill.weapon : first.hit ? "rocket" : "blast");

    expect([shot.hit, shot.id]).toEqual([true, kill.victim.id]);
    const impact = first.hit ? first : first.wall;
    if (impact) expect(gap(drawn("00ff66").slice(0, 3), impact.point)).toBeCloseTo(impact.distance, 2);
    for (const color of ["fff200", "ff2040"]) expect(gap(drawn(color).slice(-3), kill.point)).toBeLessThan(2.5);
    expect(drawn("ff9020").length > 0).toBe(kill.weapon === "rocket");
    expect(describeVerdict(judged, true)).toMatch(
      { rifle: /^A hit on the \w+\. A bot/, shotgun: / of 10 pellets hit/, rocket: /^A blast reached/ }[kill.weapon],
    );
    const { from } = evidence.camera;
    expect(gap(from, kill.point)).toBeGreaterThan(2.5);
    expect(blocks.filter(({ at, size }) => from.every((value, k) => Math.abs(value - at[k]) < size[k] / 2))).toEqual(
      [],
    );
  }
  expect([...kinds].sort()).toEqual(["blast", "rifle", "rocket", "shotgun"]);

  // What is drawn is the file's, whatever today's game says.
  const { kill, shot } = findKill(player, player.markers[0]);
  const ball = (radius) => ({ kind: "sphere", name: shot.hitbox, at: [0, 0, 0], radius });
  const swing = { ray: { origin: [0, 0, 0], direction: [0, 0, 1], range: 5 }, halfAngle: 1, region: undefined };
  const reach = (color) =>
    Math.max(...drawn(color).map((_, i, all) => (i % 3 ? 0 : gap(all.slice(i, i + 3), [0, 0, 0]))));
  for (const [tested, size] of [
    [{ region: ball(7) }, 7],
    [swing, 5],
  ]) {
    const other = { ...shot, ...tested, hitboxes: [ball(1.5)] };
    evidence.clear();
    evidence.show({ kill, shot: other, volley: [other] }, player.entities);
    expect([reach("ff9020"), reach("ff2040")]).toEqual([expect.closeTo(size), expect.closeTo(1.5)]);
  }
});
