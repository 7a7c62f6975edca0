import { describe, expect, test } from "vitest";
import { simulateRange } from "../support/range.js";
import { versions } from "../support/versions.js";

describe.each(versions)("on $name", (v) => {
  test("a client that never calls connectNetcode is left to the game's own handler", async () => {
    const { sim, room } = await simulateRange({ v });
    const inputs = [];
    room.netcode.onInput((client) => inputs.push(client));
    room.onMessage("aim", (client, yaw) => (room.state.players.get(client.sessionId).yaw = yaw));
    const plain = await sim.join({ link: "broadband" });
    plain.room.send("aim", 1.5);
    sim.advance(3000);
    expect([plain.room.state.players.get(plain.room.sessionId).yaw, inputs]).toEqual([1.5, []]);
  });

  test("a bot keeps the aim that it leaves out, and its inputs reach onInput", async () => {
    const { room } = await simulateRange({ v });
    const bot = room.addTarget("stand-in").clone();
    room.state.players.set("bot", bot);
    const inputs = [];
    room.netcode.onInput((client, { forward, yaw }) => inputs.push([client.sessionId, forward, yaw]));
    room.netcode.applyInput("bot", { forward: 1, yaw: Math.PI / 2 });
    room.netcode.applyInput("bot", {});
    expect(bot.yaw).toBeCloseTo(Math.PI / 2);
    expect(inputs).toEqual([
      ["bot", 1, Math.PI / 2],
      ["bot", 0, Math.PI / 2],
    ]);
  });
});

test("an old remover leaves a newer handler or listener alone", async () => {
  const { sim, room, join } = await simulateRange();
  const heard = [];
  const listener = () => heard.push("refusal");
  const removers = [room.netcode.onAction("act", () => heard.push("old")), room.netcode.on("refusal", listener)];
  for (const remove of removers) remove();
  room.netcode.onAction("act", () => heard.push("new"));
  room.netcode.on("refusal", listener);
  for (const remove of removers) remove();
  const { net } = await join();
  net.on("refused", () => {});
  net.send("act");
  net.send("unknown");
  sim.advance(500);
  expect(heard).toEqual(["new", "refusal"]);
});
