// The real slider of @colyseus/sdk/debug. It means to keep the order, but its timers round to whole milliseconds.
import { Window } from "happy-dom";
import { afterAll, beforeAll, expect, test, vi } from "vitest";
import { seededRandom } from "../../src/base/hash.js";
import { restless } from "../rollback/fixtures.js";
import { Looks } from "../support/looks.js";
import { version } from "../support/versions.js";
import { watchConsole } from "./live.js";
import { MODELS } from "./models.js";

const page = new Window();
const { prototype } = version("0.18").sdk.Client;
const unpatched = Object.getOwnPropertyDescriptors(prototype);

beforeAll(async () => {
  for (const name of ["document", "localStorage", "sessionStorage", "location", "requestAnimationFrame"]) {
    vi.stubGlobal(name, page[name]);
  }
  vi.stubGlobal("window", page);
  // It would take over those that they have made, too.
  delete globalThis.__colyseusDebug;
  // Its graphs are drawn nowhere.
  const nothing = new Proxy(() => {}, { get: () => nothing, apply: () => nothing });
  page.HTMLCanvasElement.prototype.getContext = nothing;
  await import("./v18/node_modules/@colyseus/sdk/build/debug.mjs");
  vi.spyOn(console, "log").mockImplementation(() => {});
  vi.spyOn(Math, "random").mockImplementation(seededRandom(1));
});

afterAll(() => {
  // Through these, the panel would take over the clients of other test files.
  Object.defineProperties(prototype, unpatched);
  delete globalThis.__colyseusDebug;
  return page.happyDOM.close();
});

async function play({ open, held }, latencyMs, jitterMs) {
  const lines = watchConsole();
  globalThis.__net(latencyMs, jitterMs);
  const { sim, client } = await open(version("0.18"), undefined, "clean");
  const looks = client.net && new Looks(sim.room);
  looks?.follow(client);
  client.input = looks ? held : restless(1);
  await sim.advanceAsync(10_000);
  globalThis.__net();
  looks?.expectRewoundAsDrawn({ atLeast: 0, mayAdjust: true });
  expect(client.match?.stats.desyncs ?? 0).toBe(0);
  return lines;
}

test.each(MODELS)("in $model, latency alone changes nothing", async (model) => {
  expect(await play(model, 80, 0)).toEqual([]);
});

test.each(MODELS)("in $model, jitter is named as the cause, and nothing wrong is called exact", async (model) => {
  expect(await play(model, 160, 120)).toContainEqual(expect.stringContaining("jitter slider"));
});
