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
