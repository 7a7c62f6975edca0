import { expect, test } from "vitest";
import { DemoArenaRoom } from "../../../example-room/arena/demo-room.js";
import { LIFTS } from "../../../example-room/arena/map.js";
import { setUpBrowser, thinRendering } from "./harness.js";

class QuietRoom extends DemoArenaRoom {
  // A busy machine adds to the ping, which must not turn lag compensation off.
  static netcodeOptions = { tiers: { off: Infinity, restricted: Infinity } };
  bots = 0;
  verdicts = [];

  onCreate() {
    super.onCreate();
    this.netcode.hits.onVerdict((verdict) => this.verdicts.push(verdict));
  }
}

const browser = setUpBrowser({ arena: QuietRoom });

/** Joins, and takes the pointer as a visitor does. */
async function play(query = "") {
  const { page, id, room } = await browser.join(`/?cheap&${query}`, "arena");
  await thinRendering(page);
  await page.waitForFunction(() => arena.net.predicted("players"));
  await page.click("#play");
  await page.waitForFunction(() => document.pointerLockElement);
  return { page, id, room, live: room.state.players.get(id) };
}

test("over a 150 ms link, a head shot on a moving player is confirmed on both pages", async () => {
  const name = "<img src=x>";
  const target = await play(`link=mobile&name=${encodeURIComponent(name)}`);
  const shooter = await play("link=mobile&name=Shooter");
  const { room } = shooter;
  expect(target.room).toBe(room);

  // Each life starts in the open lane by the east wall, and the target runs from side to side on its own keys.
  const lane = () => {
    Object.assign(shooter.live, { x: 15, z: 5 });
    Object.assign(target.live, { x: 15, z: -5 });
  };
  const spawn = room.spawn.bind(room);
  room.spawn = (player) => {
    spawn(player);
    lane();
  };
  lane();
  await target.page.evaluate(() => {
    let code = "KeyA";
    arena.net.on("update", () => {
      const { x } = arena.net.predicted("players") ?? {};
      dispatchEvent(new KeyboardEvent("keyup", { code }));
      code = x > 16.5 ? "KeyA" : x < 13 ? "KeyD" : code;
      dispatchEvent(new KeyboardEvent("keydown", { code }));
      arena.controls.yaw = 0;
    });
  });
  await shooter.page.evaluate((id) => {
    arena.net.on("update", () => {
      const [own, other] = [arena.room.sessionId, id].map((key) => arena.net.entities.players.get(key));
      if (own && other) Object.assign(arena.controls, { yaw: Math.atan2(own.x - other.x, own.z - other.z), pitch: 0 });
    });
  }, target.id);

  // On a busy machine a shot may be too late to rewind, so it fires until one counts that only a rewind explains.
  const proofs = [];
  room.netcode.hits.onVerdict((verdict) => {
    if (!verdict.hit || verdict.hitbox !== "head" || !verdict.exact) return;
    if (!room.netcode.seenAt(room.netcode.nowMs, shooter.id).raycast(verdict.ray)) proofs.push(verdict);
  });
  for (const { page } of [shooter, target]) {
    await page.evaluate(() => {
      window.feedLines = [];
      const note = ([{ addedNodes }]) => feedLines.push(...[...addedNodes].map((line) => line.textContent));
      new MutationObserver(note).observe(document.querySelector("#feed"), { childList: true });
    });
  }
  await shooter.page.mouse.down();
  await expect.poll(() => proofs.length).toBeGreaterThan(0);
  await shooter.page.mouse.up();

  expect(proofs[0]).toMatchObject({ shooter: shooter.id, id: target.id });
  expect(proofs[0].grantedMs).toBeGreaterThan(100);
  await expect.poll(() => shooter.page.textContent("#confirmation")).toBe("Head shot");
  for (const { page } of [shooter, target]) {
    await expect.poll(() => page.evaluate(() => feedLines)).toContain(`Shooterrifle · head${name}`);
    expect(await page.textContent("#scores")).toContain(name);
    expect(await page.locator("img").count()).toBe(0);
  }
});

test("the keys and the mouse move, crouch, aim and fire all three weapons", async () => {
  const { page, room, live } = await play();
  const { x, z, yaw } = live;
  await page.keyboard.down("KeyW");
  await expect.poll(() => Math.hypot(live.x - x, live.z - z)).toBeGreaterThan(1);
  await page.keyboard.up("KeyW");
  await page.keyboard.down("KeyC");
  await expect.poll(() => live.crouched).toBe(true);
  await page.mouse.move(300, 150, { steps: 4 });
  await expect.poll(() => Math.abs(live.yaw - yaw)).toBeGreaterThan(0.01);

  const fired = new Set();
  room.netcode.hits.onVerdict(({ action }) => fired.add(action.name));
  await page.mouse.down();
  for (const [k, weapon] of ["rifle", "shotgun", "rocket"].entries()) {
    await page.keyboard.press(`Digit${k + 1}`);
    await expect.poll(() => fired.has(weapon)).toBe(true);
    await expect.poll(() => page.textContent("#weapons .held")).toContain(weapon);
  }
});

test("the HUD counts rounds and shows a reload, and a rider's camera rises with the lift", async () => {
  const { page, room, live } = await play();
  Object.assign(live, LIFTS.south);
  await expect.poll(() => page.textContent("#ammo")).toContain("15of 15");
  await page.mouse.down();
  await page.mouse.up();
  await expect.poll(() => room.verdicts.length).toBeGreaterThan(0);
  await expect.poll(async () => Number(await page.textContent("#rounds")) + room.verdicts.length).toBe(15);
  await page.keyboard.down("KeyR");
  await page.waitForFunction(() => document.querySelector("#magazine").textContent === "reloading");
  await expect.poll(() => page.textContent("#ammo")).toContain("15of 15");

  const eyesOverLift = await page.waitForFunction(() => {
    const { y } = arena.net.entities.lifts.get("south");
    return y > 1 && y < 4 && arena.view.firstPerson.camera.position.y - y;
  });
  expect(await eyesOverLift.jsonValue()).toBeCloseTo(1.62);
});

test("the panel sets this visitor's link, and switches each part of the netcode", async () => {
  const { page, id, room } = await browser.join("/?cheap", "arena");
  await thinRendering(page);
  await page.getByRole("button", { name: "lopsided" }).click();
  expect(await page.textContent("#link-figures")).toBe("20 ms up, 130 down");
  await expect.poll(() => room.netcode.clientStats(id).pingMs).toBeGreaterThanOrEqual(149);

  await page.getByLabel("Prediction").uncheck();
  await page.keyboard.press("KeyI");
  expect(await page.evaluate(() => [arena.net.prediction, arena.net.interpolation])).toEqual([false, false]);
  await page.getByLabel("Prediction").check();
  await page.getByLabel("Interpolation").check();
  expect(await page.evaluate(() => [arena.net.prediction, arena.net.interpolation])).toEqual([true, true]);

  await page.getByLabel("Lag compensation").uncheck();
  await page.click("#play");
  await page.waitForFunction(() => document.pointerLockElement);
  await page.mouse.down();
  await expect.poll(() => room.verdicts.at(-1)).toMatchObject({ grantedMs: 0, adjusted: "weapon" });
  await page.keyboard.press("KeyL");
  await expect.poll(() => room.verdicts.at(-1).grantedMs).toBeGreaterThan(100);
});

test("a high ping shows a warning", async () => {
  const { page } = await browser.join("/?cheap", "arena");
  // No preset reaches the first tier that warns, so this one is made slower.
  await page.evaluate(`import("/web/links.ts").then(({ LINKS }) => { LINKS.lopsided.down.delayMs = 400; })`);
  await page.getByRole("button", { name: "lopsided" }).click();
  await page.getByText(/High ping/).waitFor();
  expect(await page.isVisible("#warning")).toBe(true);
});

test("the dead see a labelled kill cam through the killer's eyes while the game goes on, and then respawn", async () => {
  const { page, id, room, live } = await play();
  const name = "<img src=x>";
  room.addPlayer("killer", name);
  const killer = Object.assign(room.state.players.get("killer"), { x: 15, z: 5 });
  await expect.poll(() => room.netcode.nowMs).toBeGreaterThan(room.netcode.nowMs + 3000);
  // The page notes what it shows in each render frame, so that no step here has to catch a moment.
  await page.evaluate(() => {
    window.shown = [];
    requestAnimationFrame(function note() {
      requestAnimationFrame(note);
      const label = document.querySelector("#kill-cam");
      const { x, z } = arena.view.firstPerson.camera.position;
      if (label.checkVisibility())
        shown.push({ text: label.textContent, x, z, kills: document.querySelector("#scores").textContent });
    });
  });
  room.hurt("killer", id, 100, { weapon: "rifle", point: [0, 0, 0], head: true });
  live.respawnAtMs = Infinity;
  killer.kills = 77;

  await page.waitForFunction(() => shown.length > 0 && !arena.killCam.current);
  const last = await page.evaluate(() => shown.at(-1));
  expect(last).toMatchObject({ x: 15, z: 5, kills: expect.stringContaining("77") });
  expect(last.text).toMatch(/Kill cam\s*As <img src=x> saw it · rifle · head shot/);
  expect([await page.isVisible("#kill-cam"), await page.locator("img").count()]).toEqual([false, 0]);
  expect(await page.textContent("#banner")).toBe(`Eliminated by ${name}`);

  live.respawnAtMs = 0;
  await page.locator("#banner").waitFor({ state: "hidden" });
  await page.waitForFunction((x) => arena.view.firstPerson.camera.position.x === x, live.x);
  expect(await page.textContent("#hp")).toBe("100");
});

test("the panel's keys open the overlay, which lists a shot, and show the hitboxes", async () => {
  const { page, room } = await play();
  room.addPlayer("other", "Other");
  const overlay = page.getByLabel("Netcode debug overlay");
  expect(await overlay.isVisible()).toBe(false);
  expect(await page.textContent("#panel")).toContain("Debug overlay F2");
  await page.keyboard.press("F2");
  await overlay.waitFor();
  await page.mouse.down();
  // Only the server's report can say how a shot ended.
  await overlay.locator(".shot.miss, .shot.hit").filter({ hasText: "rifle" }).first().waitFor();
  await page.mouse.up();
  await page.keyboard.press("F2");
  await overlay.waitFor({ state: "hidden" });

  const segments = () => page.evaluate(() => (arena.view.wires.geometry.attributes.position?.count ?? 0) / 2);
  expect(await segments()).toBe(0);
  await page.keyboard.press("KeyH");
  // The lifts' boxes, the other player's box and three rings, and nothing of one's own.
  await expect.poll(segments).toBe(3 * 12 + 3 * 24);
});

test("a visitor enters on Play with the name that they typed, by the keyboard alone", async () => {
  const page = await browser.open("/?cheap", { width: 640, height: 720 });
  await page.getByLabel("Your name").pressSequentially("Ada L");
  for (const width of [1280, 375, 640]) {
    await page.setViewportSize({ width, height: 720 });
    // This waits until the field is in the window, with nothing over it.
    await page.getByLabel("Your name").click({ trial: true });
  }
  expect(await page.evaluate(() => window.arena)).toBeUndefined();
  const keep = (name) => process.env.SCREENSHOTS && page.screenshot({ path: `${process.env.SCREENSHOTS}/${name}.png` });
  await keep("arena-menu");
  await page.keyboard.press("Tab");
  await page.keyboard.press("Space");
  await page.waitForFunction(() => window.arena?.room.state.players?.get(arena.room.sessionId)?.name === "Ada L");
  for (const width of [820, 640, 375]) {
    await page.setViewportSize({ width, height: 700 });
    const overlaps = await page.evaluate(() => {
      // Esc brings the menu back.
      document.getElementById("menu").hidden = false;
      const parts = [...document.querySelectorAll("#panel, #menu, #standings, #crosshair, #weapons, #health")];
      const meet = (a, b) => a.left < b.right && b.left < a.right && a.top < b.bottom && b.top < a.bottom;
      return parts
        .filter((a) => parts.some((b) => a !== b && meet(a.getBoundingClientRect(), b.getBoundingClientRect())))
        .map(({ id }) => id);
    });
    expect(overlaps, `at ${width} px`).toEqual([]);
  }
  await keep("arena-phone");
  await page.evaluate(() => arena.room.leave());
});

test("without WebGL, the page says so", async () => {
  const page = await browser.open("/?cheap");
  await page.addInitScript(() => (HTMLCanvasElement.prototype.getContext = () => null));
  await page.reload();
  await expect.poll(() => page.getByRole("alert").textContent()).toContain("WebGL");
});
