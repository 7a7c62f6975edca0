import { expect, test } from "vitest";
import { ArenaRoom } from "../../../example-room/arena/room.js";
import { DuelRoom } from "../../../example-room/duel/room.js";
import { setUpBrowser, thinRendering } from "./harness.js";

class EmptyArena extends ArenaRoom {
  bots = 0;
}

const browser = setUpBrowser({ arena: EmptyArena, duel: DuelRoom });

test.each([
  ["arena", "/?cheap"],
  ["duel", "/duel.html"],
])("the %s says that its server is silent, until it is back", async (name, path) => {
  const { page, id, room } = await browser.join(path, name, { width: 900, height: 560 });
  if (name === "arena") await thinRendering(page);
  await expect.poll(() => room.netcode.clientStats(id)?.connected).toBe(true);
  const client = room.clients.getById(id);
  client.ref._socket.cork();
  await page.getByText("The server is not answering").waitFor();
  if (process.env.SCREENSHOTS) await page.screenshot({ path: `${process.env.SCREENSHOTS}/${name}-silent.png` });
  client.ref._socket.uncork();
  await page.getByText("The server is not answering").waitFor({ state: "hidden" });
});

test("a browser answers a socket's pings while its page's script is blocked", async () => {
  const { page, id, room } = await browser.join("/duel.html", "duel");
  const { ref } = room.clients.getById(id);
  // A synchronous request blocks the page until it is answered, which is only after the pong.
  await page.route("**/held", async (route) => {
    await new Promise((resolve) => ref.on("pong", (bytes) => `${bytes}` === "held" && resolve()).ping("held"));
    await route.fulfill({ body: "answered" });
  });
  const blocked = () => {
    const request = new XMLHttpRequest();
    request.open("GET", "/held", false);
    request.send();
    return request.responseText;
  };
  expect(await page.evaluate(blocked)).toBe("answered");
});
