// biome-ignore-all lint/correctness/noComponentHookFactories: each test defines its components once
import { axis, defineSimulation } from "colyseus-netcode";
import { connectNetcode } from "colyseus-netcode/client";
import {
  useDraw,
  useEntityIds,
  useNetcode,
  useNetcodeLoop,
  useNetcodeStats,
  useRollback,
} from "colyseus-netcode/react";
import { withRollback } from "colyseus-netcode/server";
import { Window } from "happy-dom";
import { act, Component, Fragment, createElement as h, StrictMode, useMemo, useRef } from "react";
import { createRoot } from "react-dom/client";
import { renderToString } from "react-dom/server";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { defineRange, simulateRange } from "../../support/range.js";
import { version } from "../../support/versions.js";

const game = defineRange();

/** Real React on a page whose animation frames come in the simulation's time. */
function mount(sim, Mode = StrictMode) {
  const window = new Window();
  const frames = new Map();
  let requests = 0;
  vi.stubGlobal("window", window);
  vi.stubGlobal("IS_REACT_ACT_ENVIRONMENT", true);
  vi.stubGlobal("requestAnimationFrame", (run) => frames.set(++requests, run) && requests);
  vi.stubGlobal("cancelAnimationFrame", (request) => frames.delete(request));
  sim.everyFrame((nowMs) => {
    for (const [request, run] of [...frames]) if (frames.delete(request)) run(nowMs);
  });
  const page = window.document.createElement("div");
  const root = createRoot(page, { onCaughtError() {} });
  onTestFinished(async () => {
    await act(async () => root.unmount());
    vi.unstubAllGlobals();
  });
  return {
    page,
    frames,
    render: (tree) => act(async () => root.render(h(Mode, null, tree))),
    /** React commits after every frame, so a render for each would be counted. */
    play(ms) {
      for (let played = 0; played < ms; played += 10) act(() => sim.advance(10));
    },
  };
}

describe.each([
  { name: "StrictMode", Mode: StrictMode, each: 2 },
  { name: "plain React", Mode: Fragment, each: 1 },
])("under $name", ({ Mode, each }) => {
  async function start() {
    const { sim, room } = await simulateRange({ game });
    const target = room.addTarget("a");
    room.netcode.onTick(({ dt }) => (target.x += dt));
    const seen = { net: undefined, draws: 0, renders: { game: 0, target: 0, ping: 0 } };
    function Target({ net, id }) {
      const ref = useRef(null);
      seen.renders.target++;
      useDraw(net, ({ entities }) => {
        seen.draws++;
        ref.current.setAttribute("data-x", entities.targets.get(id)?.x);
      });
      return h("i", { ref, id });
    }
    function Ping({ net }) {
      seen.renders.ping++;
      return h("b", null, useNetcodeStats(net)?.pingMs);
    }
    function Game({ room, strafe = 0 }) {
      const net = useNetcode(room, game, { sendRate: 30 });
      seen.net = net;
      seen.renders.game++;
      useNetcodeLoop(net, () => ({ strafe }));
      const targets = useEntityIds(net, "targets").map((id) => h(Target, { key: id, net, id }));
      return h("div", null, targets, h(Ping, { net }));
    }
    const player = await sim.join({ link: "broadband" });
    const ui = mount(sim, Mode);
    await ui.render(h(Game, { room: player.room }));
    ui.play(1000);
    return { sim, room, player, seen, Game, ...ui };
  }

  test("moving entities are drawn at every frame, and cause no render", async () => {
    const { seen, page, play } = await start();
    Object.assign(seen, { draws: 0, renders: { game: 0, target: 0, ping: 0 } });
    play(2000);
    expect(seen.renders).toEqual({ game: 0, target: 0, ping: 4 * each });
    expect(seen.draws).toBe(120);
    expect(Number(page.querySelector("#a").getAttribute("data-x"))).toBe(seen.net.entities.targets.get("a").x);
    expect(Math.abs(Number(page.querySelector("b").textContent) - 80)).toBeLessThan(15);
  });

  test("an entity that comes or goes causes one render", async () => {
    const { room, seen, page, play } = await start();
    const ids = () => [...page.querySelectorAll("i")].map(({ id }) => id);
    seen.renders.game = 0;
    room.addTarget("b");
    play(500);
    expect([ids(), seen.renders.game]).toEqual([["a", "b"], each]);
    room.state.targets.delete("a");
    room.addTarget("c");
    play(500);
    expect([ids(), seen.renders.game]).toEqual([["b", "c"], 2 * each]);
  });

  test("new props reach the loop without a new connection", async () => {
    const { room, player, seen, Game, render, play } = await start();
    const { net } = seen;
    await render(h(Game, { room: player.room, strafe: 1 }));
    play(1000);
    expect(seen.net).toBe(net);
    expect(room.state.players.get(player.room.sessionId).x).toBeGreaterThan(4);
    expect(net.stats.corrections).toBe(0);
  });

  test("a new room gets a new connection, and unmounting frees the room", async () => {
    const { sim, room, player, seen, Game, frames, page, render, play } = await start();
    const other = await act(() => sim.join());
    const connected = () => [player, other].map((who) => room.netcode.clientStats(who.room.sessionId).connected);
    await render(h(Game, { room: other.room }));
    play(500);
    expect([connected(), seen.net.room === other.room]).toEqual([[false, true], true]);
    await render(h(Game, { room: undefined }));
    expect([seen.net, page.querySelectorAll("i").length]).toEqual([undefined, 0]);
    await render(h(Game, { room: player.room }));
    await render(h(Game, { key: "again", room: player.room }));
    play(500);
    expect([connected(), page.querySelectorAll("i").length]).toEqual([[true, false], 1]);
    await render(null);
    play(500);
    expect([connected(), frames.size]).toEqual([[false, false], 0]);
  });
});

test("a rollback room sees one join under StrictMode, and its smoothed entities are listed", async () => {
  const v = version("0.16");
  const race = defineSimulation({
    version: "1",
    input: { move: axis() },
    init: () => ({ cars: {} }),
    step(world, inputs) {
      for (const [id, { move }] of inputs) (world.cars[id] ??= { x: 0 }).x += move;
    },
  });
  const sim = await v.simulate(class extends withRollback(v.Room, race) {});
  onTestFinished(() => sim.dispose());
  const events = [];
  for (const name of ["join", "leave"]) sim.room.netcode.on(name, () => events.push(name));
  const { room } = await sim.join({ link: "broadband" });
  let [renders, x] = [0, 0];
  function Race() {
    const match = useRollback(room, race);
    const cars = useMemo(() => match?.smooth((world) => world.cars, { x: "linear" }), [match]);
    renders++;
    useNetcodeLoop(match, () => ({ move: 1 }));
    useDraw(match, () => (x = cars.get(room.sessionId)?.x));
    return useEntityIds(match, cars).join();
  }
  const { page, render, play } = mount(sim);
  await render(h(Race));
  play(1000);
  renders = 0;
  play(1000);
  expect([events, page.textContent, renders]).toEqual([["join"], room.sessionId, 0]);
  expect(x).toBeGreaterThan(60);
});

test("a room that is already connected fails in an error boundary", async () => {
  const { sim } = await simulateRange({ game });
  const { room } = await sim.join();
  connectNetcode(room, game);
  class Boundary extends Component {
    state = { error: undefined };
    static getDerivedStateFromError = (error) => ({ error });
    render = () => this.state.error?.message ?? this.props.children;
  }
  const Game = () => (useNetcode(room, game) ? "connected" : null);
  const { page, render } = mount(sim);
  await render(h(Boundary, null, h(Game)));
  expect(page.textContent).toContain("already connected");
});

test("the hooks render on a server, with no connection", () => {
  function Game() {
    const net = useNetcode(undefined, game);
    useNetcodeLoop(net);
    return `${useEntityIds(net, "targets").length} ${useNetcodeStats(net)}`;
  }
  expect(renderToString(h(Game))).toBe("0 undefined");
});
