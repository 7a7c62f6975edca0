import { readFileSync } from "node:fs";
import { openReplay } from "colyseus-netcode/replay";
import { expect, onTestFinished, test, vi } from "vitest";
import { game } from "../../example-room/arena/game.js";
import { blocks } from "../../example-room/arena/map.js";
import { Evidence } from "../../example-room/replay/web/evidence.js";
import { scratchDirectory } from "../replay/support.js";
import { recordMatch } from "./record.js";

const gap = (a, b) => Math.hypot(...a.map((value, k) => value - b[k]));

test("every kill shows its whole ray and the victim's hitboxes, from a distance and from outside the walls", async () => {
  let seed = 1;
  const random = vi.spyOn(Math, "random").mockImplementation(() => (seed = (seed * 48271) % 0x7fffffff) / 0x7fffffff);
  onTestFinished(() => random.mockRestore());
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
  for (const { timeMs, data: kill } of player.markers) {
    const shot = [...player.shots(timeMs, timeMs)].findLast(
      ({ shooter, hit, id }) => shooter === kill.by.id && (kill.weapon === "rocket" || (hit && id === kill.victim.id)),
    );
    player.inspect(shot);
    evidence.clear();
    evidence.show(shot, kill, player.entities);
    kinds.add(kill.weapon !== "rocket" ? "bullet" : shot.hit ? "rocket" : "blast");

    const impact = shot.hit ? shot : shot.wall;
    expect(gap(drawn("00ff66").slice(0, 3), impact.point)).toBeCloseTo(impact.distance, 2);
    expect(gap(drawn("fff200").slice(-3), kill.point)).toBeLessThan(2.5);
    expect(drawn("ff9020").length > 0).toBe(kill.weapon === "rocket");
    const { from } = evidence.camera;
    expect(gap(from, kill.point)).toBeGreaterThan(2.5);
    expect(blocks.filter(({ at, size }) => from.every((value, k) => Math.abs(value - at[k]) < size[k] / 2))).toEqual(
      [],
    );
  }
  expect([...kinds].sort()).toEqual(["blast", "bullet", "rocket"]);
});
