import { once } from "node:events";
import { createServer } from "node:http";
import { withNetcode, withRollback } from "colyseus-netcode/server";
import { startProxy } from "colyseus-netcode/testing";
import { build } from "esbuild";
import { afterAll, beforeAll, expect, onTestFinished, test } from "vitest";
import { version } from "../../support/versions.js";
import { launchChromium } from "./harness.js";
import { flat, race, range } from "./overlay-page.js";

const v = version("0.16");
const MARKUP = '<img src=x onerror="alert(1)">';
const Target = v.defineSchema({ x: "number", y: "number", z: "number", yaw: "number" });
const State = v.defineSchema({ targets: { map: Target } });

const shootingRoom = (game) =>
  // A starved browser must not change a verdict.
  class extends withNetcode(v.Room, game, {
    inspectShots: true,
    maxRewindMs: 2000,
    tiers: { reduced: 80, off: 9000, restricted: 9000 },
  }) {
    onCreate({ id = "Scout", speed = 0 }) {
      const { netcode } = this;
      const target = new Target({ z: -10, yaw: 0.5 });
      this.setState(new State());
      this.state.targets.set(id, target);
      netcode.onTick(({ tick }) => (target.x = speed * Math.sin(tick / 60)));
      netcode.onAction("rifle", (_client, shot, seen) => seen.confirmHitscan(shot, { range: 100 }));
      netcode.onAction("sniper", (_client, shot, seen) => seen.confirmHitscan(shot, { maxRewindMs: 80 }));
      netcode.onAction("shotgun", (_client, shot, seen) => seen.confirmShotgun(shot, { pellets: 12, halfAngle: 0.04 }));
    }
  };

class Race extends withRollback(v.Room, race) {
  onCreate() {
    this.netcode.addBot("bot", (_world, tick) => ({ move: Math.floor(tick / 25) % 2 }));
  }
}

const FILES = {
  "/": [
    "text/html",
    '<!doctype html><link rel="icon" href="/page.css"><link rel="stylesheet" href="/page.css"><canvas id="game"></canvas><p class="panel">Text</p><script src="/page.js"></script>',
  ],
  "/page.css": ["text/css", "body { background: #6f93b4 } #game { background: #4b6b45; width: 300px; height: 200px }"],
  "/hostile.css": [
    "text/css",
    "* { font: 40px serif !important; color: red !important; letter-spacing: 9px; opacity: .5 } html { direction: rtl; transform: scale(.5) } aside, canvas, header { display: none !important }",
  ],
};
let [served, browser, http] = [];

beforeAll(async () => {
  const contents = `import { Client } from "colyseus.js"; import { play } from "./overlay-page.js";
    window.start = async (url, name, options) => Object.assign(window, play(await new Client(url).create(name, options), options));`;
  const { outputFiles } = await build({
    stdin: { contents, resolveDir: import.meta.dirname },
    bundle: true,
    write: false,
  });
  FILES["/page.js"] = ["text/javascript", outputFiles[0].text];
  http = createServer(({ url }, response) => {
    const [type, text] = FILES[url] ?? FILES["/"];
    response
      .writeHead(200, { "content-type": `${type}; charset=utf-8`, "content-security-policy": "style-src 'self'" })
      .end(text);
  }).listen(0, "127.0.0.1");
  await once(http, "listening");
  served = await v.serve({ range: shootingRoom(range), flat: shootingRoom(flat), race: Race });
  browser = await launchChromium();
});
afterAll(async () => {
  await browser?.close();
  await served?.close();
  http?.close();
});

async function open(name, options = {}) {
  const proxy = await startProxy({ target: served.port, link: "mobile" });
  const page = await browser.newPage({ viewport: { width: 720, height: 640 }, deviceScaleFactor: 2 });
  const problems = [];
  page.setDefaultTimeout(120_000);
  page.on("pageerror", (error) => problems.push(error.message));
  page.on("console", (message) => ["error", "warning"].includes(message.type()) && problems.push(message.text()));
  onTestFinished(async () => {
    await page.close();
    await proxy.close();
    expect(problems).toEqual([]);
  });
  await page.goto(`http://127.0.0.1:${http.address().port}/`);
  await page.evaluate((values) => void start(...values), [`ws://127.0.0.1:${proxy.port}`, name, options]);
  await page.waitForFunction(() => window.net?.entities?.targets.size || window.net?.tick);
  const panel = page.locator("aside");
  let shots = 0;
  return {
    page,
    panel,
    reading: async (label) =>
      Number.parseFloat(await panel.locator(".graph", { hasText: label }).locator(".value").textContent()),
    current: () => panel.locator("[aria-current=true] .summary").textContent(),
    async fire(action, wide = 0) {
      await page.evaluate((values) => fire(...values), [action, wide]);
      await panel
        .locator(".shot.hit, .shot.miss")
        .filter({ hasText: `#${++shots}` })
        .waitFor();
    },
    /** Set SCREENSHOTS to a folder to keep pictures. */
    keep: (file) => process.env.SCREENSHOTS && panel.screenshot({ path: `${process.env.SCREENSHOTS}/${file}.png` }),
  };
}

/** How many of a canvas's pixels are nearly opaque, and near a colour. */
const pixels = (canvas, colour) =>
  canvas.evaluate((source, wanted) => {
    const context = new OffscreenCanvas(source.width, source.height).getContext("2d");
    context.drawImage(source, 0, 0);
    const { data } = context.getImageData(0, 0, source.width, source.height);
    let count = 0;
    for (let at = 0; at < data.length; at += 4)
      count += [...wanted, 255].every((value, i) => Math.abs(data[at + i] - value) < 30);
    return count;
  }, colour);

test("graphs run, and a shot at a runner is pictured as drawn, as rewound and on arrival", async () => {
  const { panel, reading, fire, current, keep } = await open("range", { speed: 4 });
  await expect.poll(() => reading("Ping")).toBeGreaterThan(100);
  await expect.poll(() => reading("Netcode up")).toBeGreaterThan(0);
  await expect.poll(() => reading("Interp. delay")).toBeGreaterThan(0);
  await expect.poll(() => pixels(panel.locator(".graph canvas").nth(2), [98, 181, 255])).toBeGreaterThan(300);
  expect(await panel.locator(".badge").textContent()).toMatch(/^tier: (reduced|clamped)/);
  expect(await panel.locator(".graph").count()).toBe(8);
  await fire("rifle");
  await keep("hit");
  await fire("shotgun");
  await keep("shotgun");
  await fire("sniper", 0.6);
  await keep("capped");
  expect(await current()).toMatch(/Scout/);
  expect(await panel.locator(".details").textContent()).toContain("only 80 ms were rewound");
  const layers = [
    [255, 255, 255],
    [255, 176, 46],
    [164, 139, 255],
  ];
  for (const colour of layers) expect(await pixels(panel.locator(".picture"), colour)).toBeGreaterThan(0);
});

test("a 2D game's shots are pictured, and an id that looks like markup stays text", async () => {
  const { panel, fire, current, keep } = await open("flat", { id: MARKUP });
  await fire("rifle");
  await keep("flat");
  expect(await current()).toBe(`Hit ${MARKUP} in the hull`);
  expect(await panel.locator("img").count()).toBe(0);
  expect(await pixels(panel.locator(".picture"), [94, 224, 141])).toBeGreaterThan(50);
});

test("keys work under pointer lock, and clicks on the overlay do not reach the game", async () => {
  const { page, panel, fire, current } = await open("range");
  await fire("rifle");
  await fire("rifle", 1);
  await page.evaluate(() => {
    window.clicks = 0;
    document.onclick = () => ++window.clicks && game.requestPointerLock();
  });
  await panel.locator(".shot.hit").click();
  expect([await current(), await page.evaluate(() => clicks)]).toEqual(["Hit Scout in the head", 0]);
  await page.click("#game");
  await page.waitForFunction(() => document.pointerLockElement);
  await page.keyboard.press("PageUp");
  expect(await current()).toMatch(/^Missed Scout by 0\.\d+/);
  await page.keyboard.press("PageDown");
  await fire("rifle", 2);
  expect(await current()).toBe("Hit Scout in the head");
  await page.keyboard.press("F2");
  expect([await panel.isVisible(), await page.evaluate(() => overlay.visible)]).toEqual([false, false]);
  await page.keyboard.press("F2");
  expect([await panel.isVisible(), await page.evaluate(() => document.pointerLockElement.id)]).toEqual([true, "game"]);
});

test("no style leaks in or out, and disposing leaves nothing", async () => {
  const { page, panel } = await open("range", { corner: "bottom-left", visible: false });
  const look = async () => ({
    box: await panel.boundingBox(),
    style: await panel
      .locator(".title")
      .first()
      .evaluate((title) => {
        const { font, color, letterSpacing, direction } = getComputedStyle(title);
        return { font, color, letterSpacing, direction };
      }),
  });
  expect(await panel.isVisible()).toBe(false);
  await page.evaluate(() => overlay.toggle());
  const before = await look();
  expect([before.box.x, Math.round(before.box.y + before.box.height)]).toEqual([8, 632]);
  expect(await page.locator("p.panel").evaluate((text) => getComputedStyle(text).position)).toBe("static");
  await page.addStyleTag({ url: "/hostile.css" });
  expect(await look()).toEqual(before);
  await page.evaluate(() => overlay.dispose());
  await page.keyboard.press("F2");
  expect(await page.locator("colyseus-netcode-overlay").count()).toBe(0);
});

test("a rollback match shows its rollbacks and their depth", async () => {
  const { page, panel, reading, keep } = await open("race");
  await expect.poll(() => reading("Rollbacks")).toBeGreaterThan(0);
  await expect.poll(() => reading("Rollback depth"), { interval: 30 }).toBeGreaterThan(0);
  await expect.poll(() => pixels(panel.locator(".graph canvas").last(), [98, 181, 255])).toBeGreaterThan(200);
  await expect.poll(() => panel.locator(".badge").textContent()).toBe("running");
  await page.evaluate(() => (net.secondLane = true));
  await expect.poll(() => panel.locator(".lanes").textContent()).toMatch(/^Second lanewebsocketSaved stalls\d+$/);
  await keep("rollback");
  expect(await panel.locator(".shots").count()).toBe(0);
});

test("its header drags it, but not out of the window", async () => {
  const { page, panel } = await open("range");
  const { x, y } = await panel.boundingBox();
  await page.mouse.move(x + 30, y + 20);
  await page.mouse.down();
  await page.mouse.move(x - 170, y + 70);
  expect(await panel.boundingBox()).toMatchObject({ x: x - 200, y: y + 50 });
  await page.mouse.move(0, 0);
  await page.mouse.up();
  await page.mouse.move(200, 20);
  expect(await panel.boundingBox()).toMatchObject({ x: 0, y: 0 });
});
