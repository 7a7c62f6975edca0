import { syncTest } from "colyseus-netcode/testing";
import { expect, it, onTestFinished, vi } from "vitest";
import { arena, duel } from "./fixtures.js";

it("a step that returns a new world or a promise is told so, and one that returns something else is not", () => {
  const play = (step) => () => syncTest(duel({ step }), { ticks: 3 });
  expect(play((world) => ({ ...world, tick: 1 }))).toThrow("step returned a new world");
  expect(play(() => Promise.resolve())).toThrow("step returned a promise");
  expect(play(async () => {})).toThrow("cannot be async");
  for (const step of [(world) => world, (world) => (world.players = { a: 1 }), () => ({})]) play(step)();
});

it.each([
  ["seconds", (nowMs) => nowMs / 1000],
  ["a delta", () => 16],
])("update warns when it is given %s", async (_, timeOf) => {
  const warn = vi.spyOn(console, "warn").mockImplementation(() => {});
  onTestFinished(() => warn.mockRestore());
  const { sim, join } = await arena();
  const client = await join();
  client.hidden = true;
  sim.everyFrame((nowMs) => client.match.update(timeOf(nowMs)));
  sim.advance(6000);
  expect(warn.mock.calls).toEqual([[expect.stringContaining("not seconds or a delta")]]);
});
