// npx tsx scripts/readme-animation.js > docs/images/difference.svg
// Plays one game in the test kit, without the package and with it, and animates what each client drew.
import { MapSchema, schema } from "@colyseus/schema";
import * as server from "colyseus";
import * as sdk from "colyseus.js";
import { axis, defineNetcode, sphere, track } from "colyseus-netcode";
import { connectNetcode } from "colyseus-netcode/client";
import { withNetcode } from "colyseus-netcode/server";
import { simulateRoom } from "colyseus-netcode/testing";

const [WIDTH, HEIGHT, RADIUS, SPEED] = [400, 230, 14, 150];
const [FPS, FRAMES, SHOT_EVERY] = [60, 360, 60];
const LINK = "mobile";

const Player = schema({ x: "number", y: "number" });
const State = schema({ players: { map: Player } });
const step = (player, { right }, { dt }) => void (player.x += right * SPEED * dt);
/** There and back twice in a loop. */
const targetX = (tick) => 50 + 300 * Math.abs(1 - (((4 * tick) / FRAMES + 0.33) % 2));
/** The key that is held in a frame: right, none, left, none. */
const keyAt = (frame) => [1, 0, -1, 0][Math.floor((frame + 30) / 45) % 4];

const withPlayers = (Base) =>
  class extends Base {
    state = new State({ players: new MapSchema() });
    ticks = 0;

    onJoin(client) {
      this.state.players.set("target", new Player({ x: 0, y: 75 }));
      this.state.players.set(client.sessionId, new Player({ x: 150, y: 180 }));
    }
    moveTarget() {
      const target = this.state.players.get("target");
      if (target) target.x = targetX(this.ticks++);
    }
  };

class PlainRoom extends withPlayers(server.Room) {
  onCreate() {
    this.onMessage("move", (client, input) => step(this.state.players.get(client.sessionId), input, { dt: 1 / FPS }));
    this.onMessage("fire", (client, { origin: [x, y], direction: [dx, dy] }) => {
      const target = this.state.players.get("target");
      client.send("result", Math.abs((target.x - x) * dy - (target.y - y) * dx) <= RADIUS * Math.hypot(dx, dy));
    });
    let owedMs = 0;
    this.setSimulationInterval((elapsedMs) => {
      for (owedMs += elapsedMs; owedMs >= 1000 / FPS; owedMs -= 1000 / FPS) this.moveTarget();
    });
  }
}

const game = defineNetcode({
  input: { right: axis() },
  entities: {
    players: track((state) => state.players, {
      position: ["x", "y"],
      hitboxes: { body: sphere({ radius: RADIUS }) },
      predict: { fields: ["x"], step },
    }),
  },
});

class NetcodeRoom extends withPlayers(withNetcode(server.Room, game)) {
  onCreate() {
    this.netcode.onTick(() => this.moveTarget());
    this.netcode.onAction("fire", (client, shot, seen) => client.send("result", seen.confirmHitscan(shot).hit));
  }
}

const plainClient = (room) => ({
  update: (_nowMs, input) => room.send("move", input),
  send: (name, shot) => room.send(name, shot),
  get entities() {
    return room.state;
  },
});

/** Plays a loop to settle, and records the next. Each shot is aimed at the middle of the target as it is drawn. */
async function record(RoomClass, connect) {
  const sim = await simulateRoom(RoomClass, { server, sdk });
  const { room } = await sim.join({ link: LINK });
  const net = connect(room);
  const [frames, shots] = [[], []];
  let frame = -FRAMES;
  room.onMessage("result", (hit) => Object.assign(shots.at(-1), { hit, heard: frame }));
  sim.everyFrame((nowMs) => {
    const key = frame < -FRAMES / 2 ? 0 : keyAt(frame + FRAMES);
    net.update(nowMs, { right: key });
    if (frame >= 0 && frame < FRAMES) {
      const [me, target] = [room.sessionId, "target"].map((id) => ({ ...net.entities.players.get(id) }));
      frames.push({ key, me, target, server: sim.room.state.players.get("target").x });
      if (frame % SHOT_EVERY === 5) {
        net.send("fire", { origin: [me.x, me.y], direction: [target.x - me.x, target.y - me.y] });
        shots.push({ frame, me, target });
      }
    }
    frame++;
  });
  sim.advance((2000 * FRAMES) / FPS + 500);
  await sim.dispose();
  return { frames, shots };
}

const [BLUE, RED, GREEN, GREY] = ["#3b63d9", "#e5533d", "#1a7f37", "#59636e"];
const round = (value) => Number(value.toFixed(1));

function panel(left, title, { frames, shots }) {
  const animate = (name, read) =>
    `<animate attributeName="${name}" dur="${FRAMES / FPS}s" repeatCount="indefinite" calcMode="discrete" values="${frames.map(read).join(";")}"/>`;
  const shownWhile = (isShown, content) =>
    `<g opacity="0">${animate("opacity", (at, i) => +isShown(at, i))}${content}</g>`;
  const ball = (y, style, readX) =>
    `<circle cx="${round(readX(frames[0]))}" cy="${y}" r="${RADIUS}" ${style}>${animate("cx", (at) => round(readX(at)))}</circle>`;
  const text = (x, y, words, style = "") => `<text x="${round(x)}" y="${y}" ${style}>${words}</text>`;
  const hits = shots.filter(({ hit }) => hit).length;
  return [
    `<g transform="translate(${left})"><rect width="${WIDTH}" height="${HEIGHT}" rx="8" fill="#eef1f6"/>`,
    text(WIDTH / 2, 24, `${title}: ${hits} of ${shots.length} shots hit`, 'font-size="16" font-weight="bold"'),
    ball(75, `fill="none" stroke="${GREY}" stroke-dasharray="4 3"`, (at) => at.server),
    ball(75, `fill="${RED}"`, (at) => at.target.x),
    ball(180, `fill="${BLUE}"`, (at) => at.me.x),
    ...shots.flatMap(({ frame, me, target, hit, heard }) => [
      shownWhile(
        (_, i) => i >= frame && i < frame + 6,
        `<path d="M${round(me.x)} ${me.y}L${round(target.x)} ${target.y}" stroke="#1f2328" stroke-width="2"/>`,
      ),
      shownWhile(
        (_, i) => i >= heard && i < heard + 35,
        text(target.x, 52, hit ? "HIT" : "MISS", `font-size="16" font-weight="bold" fill="${hit ? GREEN : RED}"`),
      ),
    ]),
    shownWhile((at) => at.key < 0, text(WIDTH / 2, 218, "← key held", `fill="${BLUE}"`)),
    shownWhile((at) => at.key > 0, text(WIDTH / 2, 218, "key held →", `fill="${BLUE}"`)),
    "</g>",
  ].join("\n");
}

const legend =
  "150 ms ping. Blue: you. Red: the target on your screen, where every shot is aimed. Dashed: the target on the server.";
console.log(`<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 830 268" width="830" font-family="sans-serif" font-size="13" text-anchor="middle" fill="#1f2328">
<title>One game under lag, without netcode and with it</title>
<rect width="830" height="268" rx="8" fill="#fff"/>
<g transform="translate(10 10)">
${panel(0, "Without netcode", await record(PlainRoom, plainClient))}
${panel(WIDTH + 10, "With colyseus-netcode", await record(NetcodeRoom, (room) => connectNetcode(room, game)))}
</g>
<text x="415" y="259" fill="${GREY}">${legend}</text>
</svg>`);
