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

const SCREEN = { width: 960, height: 540 };
const scoresOn = ({ page }) => page.evaluate(() => duel.match.confirmedWorld.strikers.map(({ score }) => score));
const bannerOf = ({ page }) => page.getByRole("status").innerText();
const keep = ({ page }, name) =>
  process.env.SCREENSHOTS && page.screenshot({ path: `${process.env.SCREENSHOTS}/duel-${name}.png` });

/** Real goals would take minutes. Changing the server's world is a desync, which brings each page the new one. */
function setScore({ netcode }, score) {
  Object.assign(netcode.world, { puck: { x: 0, y: 0, vx: 0, vy: 0 }, pauseTicks: score < 5 ? 100_000 : 30 });
  netcode.world.strikers[0].score = score;
}

test("a third page watches, and a rematch starts when both players have asked", async () => {
  const pages = [];
  for (let i = 0; i < 3; i++) {
    pages.push(await browser.join("/duel.html", "duel", SCREEN));
    await pages[i].page.waitForFunction(() => duel.match.status === "running");
  }
  const [first, second, watcher] = pages;
  const { netcode } = first.room;
  expect([watcher.room === first.room, netcode.players]).toEqual([true, [first.id, second.id]]);
  await expect.poll(() => bannerOf(watcher)).toContain("You are watching");
  await keep(watcher, "spectator");

  setScore(first.room, 5);
  const rematch = ({ page }) => page.getByRole("button", { name: "Rematch" });
  await rematch(second).waitFor();
  await watcher.page.waitForFunction(() => duel.match.status === "stopped");
  expect([await scoresOn(watcher), await rematch(watcher).isVisible()]).toEqual([[5, 0], false]);
  await keep(first, "result");
  await rematch(first).click();
  await expect.poll(() => bannerOf(first)).toContain("Waiting for your opponent");
  expect(netcode.status).toBe("stopped");
  await second.page.keyboard.press("KeyR");
  await first.page.waitForFunction(() => duel.match.matchNumber === 2);
  await keep(first, "countdown");
  for (const each of pages) {
    await each.page.waitForFunction(() => duel.match.matchNumber === 2 && duel.match.status === "running");
    expect(await scoresOn(each)).toEqual([0, 0]);
  }
  expect([netcode.players, await first.page.getByRole("status").isVisible()]).toEqual([[first.id, second.id], false]);
});

test("a player who reloads at 4 to 0 has the same seat and score, and the opponent is told meanwhile", async () => {
  const [first, second] = [
    await browser.join("/duel.html", "duel", SCREEN),
    await browser.join("/duel.html", "duel", SCREEN),
  ];
  const { netcode } = first.room;
  const seated = () => netcode.world.strikers.map(({ player }) => player);
  await expect.poll(seated).toEqual([first.id, second.id]);
  setScore(first.room, 4);
  await expect.poll(() => scoresOn(second)).toEqual([4, 0]);

  const address = first.page.url();
  await first.page.goto("about:blank");
  await expect.poll(() => bannerOf(second)).toContain("A player is away");
  await keep(second, "away");
  for (const comeBack of [() => first.page.goto(address), () => first.page.reload()]) {
    await comeBack();
    await first.page.waitForFunction(
      () => window.duel?.match.status === "running" && !duel.match.confirmedWorld.isHeld,
    );
    const id = await first.page.evaluate(() => duel.match.playerId);
    expect([id, seated(), await scoresOn(first)]).toEqual([first.id, [first.id, second.id], [4, 0]]);
  }
  await keep(first, "back");
  await first.page.keyboard.down("KeyW");
  await expect.poll(() => netcode.world.strikers[0].y).toBeLessThan(-3);
});

test("each game links to the other, and to the replay page", async () => {
  const page = await browser.open("/duel.html");
  const replays = page.getByRole("link", { name: /replay/ });
  expect(await replays.getAttribute("href")).toBe("./replay.html");
  await page.getByRole("link", { name: /arena/ }).click();
  await page.getByLabel("Your name").waitFor();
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
