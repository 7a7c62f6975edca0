import { expect, test } from "vitest";
import { SchemaSwarmRoom, SwarmRoom } from "../../../example-room/swarm/room.js";
import { setUpBrowser } from "./harness.js";

const browser = setUpBrowser({ swarm: SwarmRoom, "schema-swarm": SchemaSwarmRoom });

test("the swarm is played with keys and the mouse, and its switches change what is sent", async () => {
  const { page, id, room } = await browser.join("/swarm.html?link=broadband", "swarm", { width: 1100, height: 680 });
  const kBps = async () => Number(await page.locator("#bytes").textContent());
  const own = room.state.players.get(id);
  // In the open, with walls on three sides.
  room.netcode.cut(Object.assign(own, { x: 118, y: 120 }));
  await page.keyboard.down("KeyD");
  await expect.poll(() => own.x).toBeGreaterThan(119);
  await page.keyboard.up("KeyD");

  const verdicts = [];
  room.netcode.hits.onVerdict((verdict) => verdict.shooter === id && verdicts.push(verdict));
  await page.mouse.move(900, 300);
  await page.mouse.down();
  await expect.poll(() => verdicts.some(({ hit, exact }) => hit && exact)).toBe(true);
  await page.mouse.up();

  /** Of the mobs that are well within sight's radius. */
  async function withheld() {
    const drawn = new Set(await page.evaluate(() => [...swarm.net.entities.mobs.keys()]));
    return [...room.state.mobs].filter(([key, { x, y }]) => Math.hypot(x - own.x, y - own.y) < 35 && !drawn.has(key));
  }
  await expect.poll(async () => (await withheld()).length).toBeGreaterThan(10);
  await page.getByRole("checkbox", { name: "Line of sight" }).uncheck();
  await expect.poll(withheld).toEqual([]);
  await expect.poll(kBps).toBeGreaterThan(0);

  await page.keyboard.press("KeyT");
  await page.waitForFunction(() => window.swarm?.room.name === "schema-swarm" && swarm.net.entities.mobs.size > 200);
  expect(await page.getByRole("checkbox", { name: "Line of sight" }).isChecked()).toBe(false);
  expect(await page.getByRole("checkbox", { name: "Far ones" }).isDisabled()).toBe(true);
});
