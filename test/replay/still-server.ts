// A real server with a lobby, and a room that records while nothing moves. It prints the file's path and the room's time.
import { matchMaker, Room, Server } from "@colyseus/core";
import * as schema from "@colyseus/schema";
import { WebSocketTransport } from "@colyseus/ws-transport";
import { defineNetcode, track } from "colyseus-netcode";
import { withNetcode } from "colyseus-netcode/server";
import { defineSchema } from "../support/define-schema.js";

const State = defineSchema(schema, { rock: defineSchema(schema, { x: "number", y: "number" }, { x: 4 }) });
const game = defineNetcode({ entities: { rock: track((state) => state.rock, { position: ["x", "y"] }) } });

class StillRoom extends withNetcode(Room, game, { record: { directory: process.argv[2] } }) {
  autoDispose = false;
  onCreate() {
    this.setState(new State());
    setInterval(
      () => console.log(JSON.stringify({ path: this.netcode.recording.path, nowMs: this.netcode.nowMs })),
      100,
    );
  }
}

const server = new Server({ transport: new WebSocketTransport(), greet: false });
server.define("still", StillRoom);
await server.listen(0, "127.0.0.1");
await matchMaker.createRoom("still", {});
// It is disposed of first, and Colyseus then waits for no other room.
server.define(
  "lobby",
  class extends Room {
    autoDispose = false;
  },
);
await matchMaker.createRoom("lobby", {});
setTimeout(() => process.exit(3), 60_000);
