import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";
import { type Browser, chromium, type Page } from "playwright-core";
import { afterAll, beforeAll, expect, onTestFinished } from "vitest";
import { serve } from "../../../example-room/serve.js";

const NAMES = ["chromium", "chromium-browser", "google-chrome", "google-chrome-stable", "chrome.exe"];

/** Starts the Chromium that CHROMIUM names, or the first on PATH. */
export function launchChromium(): Promise<Browser> {
  const onPath = NAMES.flatMap((name) => (process.env.PATH ?? "").split(delimiter).map((dir) => join(dir, name)));
  const executablePath = process.env.CHROMIUM || onPath.find((path) => existsSync(path));
  if (!executablePath) throw new Error("Found no Chromium on PATH. Install it, or set CHROMIUM to its full path.");
  const args = ["--disable-quic", "--disable-sync", "--use-angle=swiftshader", "--enable-unsafe-swiftshader"];
  return chromium.launch({ executablePath, args });
}

/**
 * Serves the example's pages with these room classes, in this process, and starts a browser, for one test file.
 * A page closes with its test, and fails that test if it logged an error or asked for anything from elsewhere.
 */
export function setUpBrowser(roomClasses, options = {}) {
  let server: Awaited<ReturnType<typeof serve>>;
  let browser: Browser;
  const rooms = new Map();

  beforeAll(async () => {
    server = await serve({ port: 0, reload: false, ...options }, (colyseus) => {
      for (const [name, RoomClass] of Object.entries(roomClasses)) {
        colyseus.define(name, RoomClass).on("create", (room) => rooms.set(room.roomId, room));
      }
    });
    browser = await launchChromium();
  });
  afterAll(async () => {
    await browser?.close();
    await server?.close();
  });

  /** Opens a path such as "/?link=mobile". */
  async function open(path: string, viewport = { width: 480, height: 300 }): Promise<Page> {
    const context = await browser.newContext({ viewport });
    context.setDefaultTimeout(120_000);
    const page = await context.newPage();
    const url = new URL(path, server.urls[0]);
    const problems: string[] = [];
    page.on("pageerror", (error) => problems.push(error.stack ?? error.message));
    page.on("console", (message) => message.type() === "error" && problems.push(message.text()));
    page.on("request", (request) => new URL(request.url()).origin === url.origin || problems.push(request.url()));
    onTestFinished(async () => {
      await context.close();
      expect(problems).toEqual([]);
    });
    await page.goto(url.href);
    return page;
  }

  /** Opens a page that puts its joined room in `window[global].room`, and gives the server's side of that room too. */
  async function join(path: string, global: string, viewport?: { width: number; height: number }) {
    // With a name, the arena does not wait for Play.
    const needsName = global === "arena" && !path.includes("name=");
    const page = await open(needsName ? `${path}${path.includes("?") ? "&" : "?"}name=` : path, viewport);
    await page.waitForFunction((name) => window[name]?.room, global);
    const [id, roomId] = await page.evaluate((name) => [window[name].room.sessionId, window[name].room.roomId], global);
    const room = rooms.get(roomId);
    // The next test gets a new room.
    onTestFinished(() => room.lock());
    return { page, id, room };
  }

  return { open, join };
}

/** Has the arena's page paint one render frame in 30. All else runs in full, so software WebGL does not slow the game. */
export function thinRendering(page: Page): Promise<void> {
  return page.evaluate(() => {
    const { renderer } = window.arena.view;
    const render = renderer.render.bind(renderer);
    let frames = 0;
    renderer.render = (scene, camera) => frames++ % 30 === 0 && render(scene, camera);
  });
}
