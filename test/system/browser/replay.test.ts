import { mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { hashWorld } from "colyseus-netcode";
import { openReplay } from "colyseus-netcode/replay";
import { afterAll, beforeAll, expect, test } from "vitest";
import { duel } from "../../../example-room/duel/game.js";
import { recordMatch } from "../../example-room/record.js";
import { fixture, withJson } from "../../replay/support.js";
import { setUpBrowser } from "./harness.js";

const NAME = "<img src=x>";
const SIZE = { width: 640, height: 360 };
const replays = mkdtempSync(join(tmpdir(), "replay-page-"));
const paths = {};
// Virtual time must be over before the server starts.
beforeAll(async () => {
  for (const kind of ["arena", "duel"]) paths[kind] = await recordMatch(kind, replays, { name: NAME });
});
afterAll(() => rmSync(replays, { recursive: true }));
const browser = setUpBrowser({}, { replays });

const timeOf = (page) => page.evaluate(() => player.timeMs);
const choose = (page, buffer) =>
  page.setInputFiles("#file", { name: "a.cnreplay", mimeType: "application/octet-stream", buffer });

const fatalShot = (player, { timeMs, data }) =>
  [...player.shots(timeMs, timeMs)].findLast(({ point }) => `${point}` === `${data.point}`);

/** A step pauses, whether or not a slow machine has let the replay reach its end. */
async function pauseAt(page, timeMs) {
  await page.getByRole("button", { name: "Step back" }).click();
  await page.getByLabel("Timeline").fill(String(timeMs));
}

test("an arena's file opens from the picker, seeks either way, steps, and is watched as any player", async () => {
  const expected = openReplay(readFileSync(paths.arena));
  const page = await browser.open("/replay.html?cheap", SIZE);
  const chooser = page.waitForEvent("filechooser");
  await page.getByRole("button", { name: "Open a file" }).click();
  await (await chooser).setFiles(paths.arena);

  for (const timeMs of [30_000, 5000]) {
    await pauseAt(page, timeMs);
    expected.seek(timeMs);
    expect(await page.evaluate(() => Object.fromEntries(player.entities.players))).toEqual(
      Object.fromEntries(expected.entities.players),
    );
  }
  await expect.poll(() => page.textContent("#clock")).toMatch(/^0:05\.00 \/ 0:40/);
  await page.keyboard.press("ArrowRight");
  expect(await timeOf(page)).toBeCloseTo(5000 + expected.tickMs);

  const [kill] = expected.markers;
  await page.locator("#markers button").first().click();
  expect(await timeOf(page)).toBe(Math.max(0, kill.timeMs - 2000));
  await expect.poll(() => page.textContent("#moment")).toContain(`${kill.data.by.name} eliminates`);

  await page.getByLabel("Watch as").selectOption({ label: NAME });
  await expect.poll(() => page.evaluate(() => player.watching)).toBe(expected.replay.info.players[0]);
  await page.locator("#crosshair").waitFor();
  expect([await page.isVisible("#arena"), await page.isVisible("#duel"), await page.locator("img").count()]).toEqual([
    true,
    false,
    0,
  ]);
});

test("a duel's file opens from a drop, seeks either way, and plays to its end at 8×", async () => {
  const bytes = readFileSync(paths.duel);
  const expected = openReplay(bytes, duel);
  const page = await browser.open("/replay.html", SIZE);
  await page.evaluate(
    (bytes) => {
      const dataTransfer = new DataTransfer();
      dataTransfer.items.add(new File([new Uint8Array(bytes)], "a.cnreplay"));
      document.body.dispatchEvent(new DragEvent("drop", { dataTransfer, bubbles: true }));
    },
    [...bytes],
  );

  for (const timeMs of [25_000, 3000, 36_000]) {
    await pauseAt(page, timeMs);
    expected.seek(timeMs);
    expect(hashWorld(await page.evaluate(() => player.world))).toBe(hashWorld(expected.world));
  }
  expect(await page.locator("#markers button").count()).toBe(expected.markers.length);
  expect(await page.locator("#speed option").allTextContents()).toEqual(["0.25×", "0.5×", "1×", "2×", "4×", "8×"]);
  await page.getByLabel("Speed").selectOption("8×");
  await page.keyboard.press("Space");
  await expect.poll(() => timeOf(page)).toBe(expected.durationMs);
  expect(await page.evaluate(() => [player.speed, player.playing])).toEqual([8, false]);
  expect([await page.isVisible("#duel"), await page.isVisible("#watch")]).toEqual([true, false]);
});

test("a wrong or damaged file shows its one sentence, and a listed recording opens after it", async () => {
  const page = await browser.open("/replay.html?cheap", SIZE);
  const damaged = readFileSync(paths.duel);
  damaged[60] ^= 1;
  const foreign = withJson(fixture("state-1.cnreplay"), "H", ({ types }) => types.map((type) => (type.name += "2")));
  for (const [bytes, sentence] of [
    [Buffer.from("<h1>Not a replay at all</h1>"), /^[^.]*not a[^.]*replay[^.]*\.$/i],
    [damaged, /^The replay is damaged[^.]*\.$/],
    // This game too has a type called "players".
    [fixture("state-1.cnreplay"), /^The replay is of another game, not the arena: it lacks /],
    [foreign, /^The replay is of another game[^.]*\.$/],
  ]) {
    await choose(page, bytes);
    await expect.poll(() => page.getByRole("alert").textContent()).toMatch(sentence);
    expect(await page.isVisible("#transport")).toBe(false);
  }

  await page.locator("#recordings button").first().click();
  await page.getByLabel("Timeline").waitFor();
  expect([await page.locator("#recordings button").count(), await page.isVisible("#notice")]).toEqual([2, false]);
});

test("each kill is listed and pinned, and a click on the list stops on its shot with the verdict", async () => {
  const expected = openReplay(readFileSync(paths.arena));
  const page = await browser.open("/replay.html?cheap", { width: 1280, height: 720 });
  await choose(page, readFileSync(paths.arena));
  await pauseAt(page, 0);
  const { markers } = expected;
  expect([await page.locator("#moments button").count(), markers.length > 2]).toEqual([markers.length, true]);
  for (const [i, { data }] of markers.entries()) {
    await page.locator("#markers button").nth(i).dispatchEvent("click");
    const caption = `${data.by.name} eliminates ${data.victim.name} · ${data.weapon}`;
    await expect.poll(() => page.textContent("#moment")).toContain(caption);
  }

  const index = markers.findIndex(({ data }) => data.weapon !== "rocket");
  const { timeMs, data } = markers[index];
  const shot = fatalShot(expected, markers[index]);
  // By the keyboard alone.
  await page.locator("#moments button").nth(index).press("Space");
  await expect.poll(() => page.textContent("#verdict")).toContain(`A hit on the ${shot.hitbox}. `);
  expect(await page.locator("#moments [aria-current=true]").allTextContents()).toEqual([
    await page.locator("#moments button").nth(index).textContent(),
  ]);
  expected.inspect(shot);
  expect(await page.evaluate((id) => [player.playing, player.entities.players.get(id)], shot.id)).toEqual([
    false,
    expected.entities.players.get(shot.id),
  ]);
  for (const [width, height] of [
    [1280, 720],
    [640, 720],
    [375, 700],
  ]) {
    await page.setViewportSize({ width, height });
    const boxes = await Promise.all(["main", "#panel", "#transport"].map((part) => page.locator(part).boundingBox()));
    const overlap = (a, b) =>
      a.x + 1 < b.x + b.width && b.x + 1 < a.x + a.width && a.y + 1 < b.y + b.height && b.y + 1 < a.y + a.height;
    expect(boxes.filter((a) => boxes.some((b) => a !== b && overlap(a, b)))).toEqual([]);
    if (process.env.SCREENSHOTS) await page.screenshot({ path: `${process.env.SCREENSHOTS}/replay-${width}.png` });
  }

  await page.getByLabel("Watch as").selectOption(data.victim.id);
  await page.getByLabel("Timeline").fill(String(Math.round(timeMs + 1000)));
  await expect.poll(() => page.textContent("#verdict")).toContain(`${data.victim.name} is dead`);
});

test("a kill by a blast stops on the blast, and says what it reached", async () => {
  const expected = openReplay(readFileSync(paths.arena));
  const index = expected.markers.findIndex(({ data }) => data.weapon === "rocket");
  const { hitbox, distance } = fatalShot(expected, expected.markers[index]);
  const page = await browser.open("/replay.html?cheap", SIZE);
  await choose(page, readFileSync(paths.arena));
  await pauseAt(page, 0);
  await page.locator("#moments button").nth(index).click();
  const verdict = `A blast reached the ${hitbox}, ${distance.toFixed(2)} m from its centre.`;
  await expect.poll(() => page.textContent("#verdict")).toContain(verdict);
});

test("a damaged file plays up to the damage, and a failure names its true cause", async () => {
  const page = await browser.open("/replay.html?cheap", SIZE);
  const damaged = readFileSync(paths.duel);
  damaged[damaged.length >> 1] ^= 1;
  await choose(page, damaged);
  await expect.poll(() => page.textContent("#about")).toContain("plays up to the damage");
  await expect.poll(() => timeOf(page)).toBeGreaterThan(0);

  const alert = () => page.getByRole("alert").textContent();
  await page.evaluate(() => (window.fetch = async () => new Response("", { status: 404 })));
  await page.locator("#recordings button").first().click();
  await expect.poll(alert).toContain("has been deleted");
  await page.evaluate(() => (window.fetch = () => Promise.reject(new TypeError("Failed to fetch"))));
  await page.locator("#recordings button").first().click();
  await expect.poll(alert).toContain("The server is not answering");
  await page.evaluate(() => (HTMLCanvasElement.prototype.getContext = () => null));
  await choose(page, readFileSync(paths.arena));
  await expect.poll(alert).toContain("WebGL");
});
