import { mock } from "node:test";
import type { Link, SimulatedPlayer } from "colyseus-netcode/testing";
import { seededRandom } from "../../../src/base/hash.js";
import { simulate } from "../colyseus.js";
import { mean } from "../measure.js";
import { type Rules, type Setup, type Side, SPEED, type Target } from "./sides.js";

const WARM_UP_MS = 5000;
/** Long enough for the last shot to be lost several times over. */
const SETTLE_MS = 3000;
/** Of the render frames, about this many have a click before them. */
const CLICK_SHARE = 0.15;
/** A teleport goes between two lanes this far apart. */
const LANES_APART = 20;

export interface Scenario extends Partial<Setup> {
  link: Link;
  seed?: number;
  seconds?: number;
  teleports?: boolean;
  /** Runs once the client has joined, to change its link later or to meddle with its socket. */
  meddle?(player: SimulatedPlayer<unknown>): void;
  /** Shots that never reach their handler are then counted. Otherwise one is an error. */
  mayRefuse?: boolean;
}

export interface Play {
  /** For each render frame: the drawn speed over the true one, the age of the picture, and whether a second lane was open. */
  frames: { speed: number; ageMs: number; hasLane: boolean }[];
  /** For each shot that was tested. When it was, `tookMs` had passed since the click, and its view was `viewAgeMs` old. */
  shots: {
    errorMm: number;
    clickErrorMm: number;
    rewindMs: number;
    viewAgeMs: number;
    tookMs: number;
    isGhost: boolean;
  }[];
  refused: number;
  /** Payload bytes in both directions while it was measured, and second lanes dialed at any time. */
  traffic: { bytes: number; sockets: number };
}

/** Strafes at full speed, and turns about every 200 to 600 ms. */
function strafer(seed: number, teleports: boolean): Rules["move"] {
  const random = seededRandom(seed);
  let direction = 1;
  let turnInMs = 0;
  let ticks = 0;
  return (target, dt) => {
    if ((turnInMs -= dt * 1000) <= 0) {
      turnInMs = 200 + 400 * random();
      direction = -direction;
    }
    target.x += direction * SPEED * dt;
    target.travelled += SPEED * dt;
    target.seconds = performance.now() / 1000;
    if (teleports && ++ticks % 60 === 0) target.z = LANES_APART - target.z;
  };
}

async function open(side: Side, scenario: Scenario, rules: Partial<Rules> = {}) {
  const { link, seed = 1, teleports = false } = scenario;
  const setup = { patchMs: 50, ...scenario };
  const made = side(setup, { move: strafer(seed, teleports), tested() {}, sent() {}, ...rules });
  const sim = await simulate(made.Room, seed, {}, scenario.lane === "datagrams");
  // Colyseus's patch timer and tick timer are independent, and how smooth the peer is depends on their phase.
  sim.advance(seed * 53);
  sim.room.patchRate = setup.patchMs;
  const player = await sim.join({ link });
  // Until the state has come, there is nothing for the peer to attach to.
  const ignore = player.room.onMessage("*", () => {});
  scenario.meddle?.(player);
  await sim.advanceAsync(600);
  while (sim.room.state && !player.room.state?.players?.has(player.room.sessionId)) await sim.advanceAsync(50);
  ignore();
  return { sim, player, shooter: made.connect(player.room) };
}

const millimetres = (a: Target, b: Target) => 1000 * Math.hypot(a.x - b.x, a.z - b.z);

/** Watches and shoots at the target, at 60 render frames a second. */
export async function play(side: Side, scenario: Scenario): Promise<Play> {
  const { seed = 1, seconds = 24 } = scenario;
  const result: Play = { frames: [], shots: [], refused: 0, traffic: { bytes: 0, sockets: 0 } };
  const clicks: { atMs: number; onScreen: Target; drawn?: Target }[] = [];
  const { sim, player, shooter } = await open(side, scenario, {
    sent: (shot, target) => Object.assign(clicks[shot - 1], { drawn: { ...target } }),
    tested(shot, target) {
      const { atMs, onScreen, drawn } = clicks[shot - 1];
      result.shots.push({
        errorMm: millimetres(drawn as Target, target),
        clickErrorMm: millimetres(onScreen, target),
        rewindMs: performance.now() - 1000 * target.seconds,
        viewAgeMs: performance.now() - 1000 * (drawn as Target).seconds,
        tookMs: performance.now() - atMs,
        isGhost: target.z > 0.01 && target.z < LANES_APART - 0.01,
      });
    },
  });
  const random = seededRandom(~seed);
  let isMeasuring = false;
  let last: Target;
  sim.everyFrame((nowMs) => {
    if (isMeasuring && random() < CLICK_SHARE) shooter.click(clicks.push({ atMs: performance.now(), onScreen: last }));
    const drawn = { ...shooter.frame(nowMs) } as Target;
    if (isMeasuring) {
      const speed = ((drawn.travelled - last.travelled) * 60) / SPEED;
      result.frames.push({ speed, ageMs: nowMs - 1000 * drawn.seconds, hasLane: !!shooter.hasLane?.() });
    }
    last = drawn;
  });
  sim.advance(WARM_UP_MS);
  isMeasuring = true;
  const bytesBefore = player.bytes.up + player.bytes.down;
  sim.advance(seconds * 1000);
  const { websocket, datagrams } = player.lanesDialed;
  result.traffic = { bytes: player.bytes.up + player.bytes.down - bytesBefore, sockets: websocket + datagrams };
  isMeasuring = false;
  sim.advance(SETTLE_MS);
  await sim.dispose();
  result.refused = clicks.length - result.shots.length;
  if (result.refused > 0 && !scenario.mayRefuse)
    throw new Error(`${result.shots.length} of ${clicks.length} shots came.`);
  return result;
}

/** How fast the server moves a player whose clock runs ten times as fast, over the honest speed. */
export async function speedOfCheat(side: Side, setup: Partial<Setup>): Promise<number> {
  const { sim, player, shooter } = await open(side, { link: "clean", ...setup });
  const body = sim.room.state.players.get(player.room.sessionId);
  // The cheat's own client rightly warns that its predictions fail.
  const warn = mock.method(console, "warn", () => {});
  sim.everyFrame((nowMs) => shooter.frame(10 * nowMs), { fps: 600 });
  sim.advance(WARM_UP_MS);
  const start = body.x;
  sim.advance(20_000);
  const speed = (body.x - start) / 20 / SPEED;
  await sim.dispose();
  warn.mock.restore();
  return speed;
}

/** How many more inputs wait on the server two seconds after a 300 ms stall than before it. */
export async function backlogAfterStall(side: Side, setup: Partial<Setup>): Promise<number> {
  const { sim, player, shooter } = await open(side, { link: "broadband", ...setup });
  const queued = () =>
    mean(
      Array.from({ length: 1000 }, () => {
        sim.advance(1);
        return sim.room.queued(sim.room.clients[0]);
      }),
    );
  sim.everyFrame(shooter.frame);
  sim.advance(WARM_UP_MS);
  const before = queued();
  player.stall(300, "up");
  sim.advance(2300);
  const after = queued();
  await sim.dispose();
  return after - before;
}
