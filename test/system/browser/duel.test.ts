import { hashWorld } from "colyseus-netcode";
import { expect, test } from "vitest";
import { ArenaRoom } from "../../../example-room/arena/room.js";
import { BOT } from "../../../example-room/duel/bot.js";
import { DuelRoom } from "../../../example-room/duel/room.js";
import { setUpBrowser } from "./harness.js";

const browser = setUpBrowser({ duel: DuelRoom, arena: ArenaRoom });

test("a second page takes the bot's place, and after rollbacks both pages hold the server's world", async () => {
  const first = await browser.join("/duel.html?link=mobile", "duel");
  const { netcode } = first.room;
  const seated = () => netcode.world.strikers.map(({ player }) => player);
  const effects = [];
  netcode.on("effect", ({ name, source }) => effects.push(`${name} by ${source}`));
  await expect.poll(seated).toEqual([first.id, BOT]);
  await expect.poll(() => effects).toContain(`strike by ${BOT}`);

  const second = await browser.join("/duel.html", "duel");
  await second.page.getByRole("button", { name: "lopsided" }).click();
  await expect.poll(seated).toEqual([first.id, second.id]);

  const rollbacks = ({ page }) => page.evaluate(() => duel.match.stats.rollbacks);
  for (const [seat, mover, watcher] of [
    [0, first, second],
    [1, second, first],
  ]) {
    const before = await rollbacks(watcher);
    // A page that a busy machine holds up may have guessed nothing, so the other keeps turning until it guesses wrong.
    do {
      for (const [key, sign] of [
        ["KeyW", -1],
        ["KeyS", 1],
      ]) {
        await mover.page.keyboard.down(key);
        await expect.poll(() => sign * netcode.world.strikers[seat].y).toBeGreaterThan(3);
        await mover.page.keyboard.up(key);
      }
    } while ((await rollbacks(watcher)) === before);
  }

  netcode.stop();
  for (const { page } of [first, second]) {
    await page.waitForFunction(() => duel.match.status === "stopped");
    const { world, desyncs } = await page.evaluate(() => ({ world: duel.match.world, ...duel.match.stats }));
    expect([hashWorld(world), desyncs]).toEqual([hashWorld(netcode.world), 0]);
  }
});

test("each game links to the other, and to the replay page", async () => {
  const page = await browser.open("/duel.html");
  const replays = page.getByRole("link", { name: /replay/ });
  expect(await replays.getAttribute("href")).toBe("./replay.html");
  await page.getByRole("link", { name: /arena/ }).click();
  await page.waitForFunction(() => window.arena);
  expect(await replays.getAttribute("href")).toBe("./replay.html");
  await page.getByRole("link", { name: /rollback/ }).click();
  await page.waitForFunction(() => window.duel?.match.status === "running");
  expect(await page.title()).toBe("Rollback duel");
});

test("the panel opens the overlay by a click, and closes it by its key", async () => {
  const { page } = await browser.join("/duel.html", "duel");
  const overlay = page.getByLabel("Netcode debug overlay");
  await page.getByRole("checkbox", { name: "Debug overlay F2" }).check();
  await overlay.getByText("Rollback depth").waitFor();
  await expect.poll(() => overlay.locator(".badge").textContent()).toMatch(/running/i);
  await page.keyboard.press("F2");
  await overlay.waitFor({ state: "hidden" });
});
