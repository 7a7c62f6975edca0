// Runs in Bun, and prints its port. It ends when its standard input does.
import { withNetcode, withRollback } from "colyseus-netcode/server";
import { defineSchema } from "../support/define-schema.js";
import { largeWorld, range } from "./bun-games.js";
import { installed } from "./installed.js";

const load = (name) => import(Bun.resolveSync(`@colyseus/${name}`, installed("newest/v17")));
const [{ Room, Server }, schema, { BunWebSockets }] = [
  await load("core"),
  await load("schema"),
  await load("bun-websockets"),
];

const Body = defineSchema(schema, { x: "number", y: "number" });
const State = defineSchema(schema, { players: { map: Body }, targets: { map: Body } });

class Range extends withNetcode(Room, range, { maxRewindMs: 1000 }) {
  state = new State();

  onCreate() {
    const target = this.state.targets.set("target", new Body({ y: 10 })).get("target");
    this.netcode.onTick(({ tick }) => (target.x = 5 * Math.sin(tick / 20)));
    this.netcode.onAction("fire", (client, shot, seen) => {
      const { hit, exact } = seen.confirmHitscan(shot);
      client.send("verdict", { hit, exact, drawnX: shot.drawnX, testedX: seen.entities.targets.get("target").x });
    });
  }

  onJoin({ sessionId }) {
    this.state.players.set(sessionId, new Body());
  }
}

class Large extends withRollback(Room, largeWorld, { hashEveryTicks: 0 }) {
  onCreate() {
    let mostBytes = 0;
    this.netcode.on("tick", ({ tick }) => {
      for (const { ref } of this.clients) mostBytes = Math.max(mostBytes, ref.ws.getBufferedAmount());
      this.broadcast("tick", { tick, mostBytes });
    });
  }
}

// The limit that Colyseus gives uWebSockets. Bun's own is 16 MiB.
const transport = new BunWebSockets({ backpressureLimit: 1024 * 1024 });
const server = new Server({ transport, greet: false, gracefullyShutdown: false });
server.define("range", Range);
server.define("large", Large);
await server.listen(0, "127.0.0.1");
console.log(`port ${transport._server.port}`);
process.stdin.on("end", () => process.exit()).resume();
