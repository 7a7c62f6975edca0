import type { Version } from "../support/versions.js";

/** A plain room with no netcode: a tick count, a position for each player, and a log of its hooks. */
export function counterRoom(v: Version) {
  const Player = v.defineSchema({ x: "number", name: "string" });
  const State = v.defineSchema({ ticks: "uint32", players: { map: Player } });
  const hasOnDrop = v.name >= "0.17";

  class CounterRoom extends v.Room {
    log = [];
    received = [];

    onCreate(options) {
      this.options = options;
      this.setState(new State());
      this.setSimulationInterval(() => this.state.ticks++);
      this.onMessage("move", (client, dx) => {
        this.state.players.get(client.sessionId).x += dx;
      });
      this.onMessage("note", (_client, value) => this.received.push({ value, atMs: performance.now() }));
    }

    onJoin(client, options) {
      if (options.refuse) throw new Error("Not tonight");
      this.log.push("join");
      this.state.players.set(client.sessionId, new Player({ name: options.name ?? "" }));
    }

    async onLeave(client, consented) {
      if (!hasOnDrop && !consented && (await this.keepSeat(client))) return;
      this.log.push("leave");
      this.state.players.delete(client.sessionId);
    }

    onDispose() {
      this.log.push("dispose");
    }

    async keepSeat(client) {
      this.log.push("drop");
      try {
        await this.allowReconnection(client, 30);
        this.log.push("reconnect");
        return true;
      } catch {
        return false;
      }
    }
  }
  if (hasOnDrop) CounterRoom.prototype.onDrop = CounterRoom.prototype.keepSeat;
  return CounterRoom;
}
