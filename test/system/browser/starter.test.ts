import { expect, test } from "vitest";
import { GameRoom } from "../../../example-room/starter/room.js";
import { setUpBrowser } from "./harness.js";

let room;
class StillRoom extends GameRoom {
  onCreate() {
    super.onCreate();
    room = this;
    // The bot stands still, so that a slow machine can aim at it.
    this.netcode.applyInput = () => {};
  }
}
const browser = setUpBrowser({ game: StillRoom });

test("in the starter, a key moves the player and a click on the bot scores", async () => {
  const page = await browser.open("/starter/index.html", { width: 1200, height: 620 });
  await expect.poll(() => room?.clients.length).toBe(1);
  const { players } = room.state;
  const me = players.get(room.clients[0].sessionId);
  await page.keyboard.down("KeyA");
  await expect.poll(() => me.x).toBe(18);
  await page.keyboard.up("KeyA");
  const { x, y } = players.get("bot");
  await page.locator("canvas").first().click({ position: { x, y } });
  await expect.poll(() => me.score).toBe(1);
});

test.each([1280, 640, 375])("at %d px, the overlay covers neither the starter's game nor its words", async (width) => {
  const page = await browser.open("/starter/index.html", { width, height: 800 });
  await page.getByText("Ping").waitFor();
  const overlay = await page.locator("aside").boundingBox();
  for (const part of ["body > p", "body > canvas"]) {
    const { x, y, width, height } = await page.locator(part).boundingBox();
    expect(x + width <= overlay.x || y + height <= overlay.y, part).toBe(true);
  }
});
