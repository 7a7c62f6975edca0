import { MapSchema, Metadata, Schema } from "@colyseus/schema";
import { type Client, Room } from "colyseus";
import { withNetcode } from "colyseus-netcode/server";
import { game, HEIGHT, WIDTH } from "./game.js";

class Player extends Schema {
  declare x: number;
  declare y: number;
  declare score: number;
}
Metadata.setFields(Player, { x: "number", y: "number", score: "uint32" });

export class State extends Schema {
  declare players: MapSchema<Player>;
}
Metadata.setFields(State, { players: { map: Player } });

const somewhere = () => ({ x: WIDTH * (0.25 + Math.random() / 2), y: HEIGHT * (0.1 + Math.random() * 0.8) });

export class GameRoom extends withNetcode(Room, game, { inspectShots: true }) {
  state = Object.assign(new State(), { players: new MapSchema<Player>() });

  onCreate() {
    this.add("bot");
    this.netcode.onTick(({ tick }) => this.netcode.applyInput("bot", { right: Math.cos(tick / 25) }));
    // `seen` is the world as the shooter had it on screen, however late their shot arrives.
    this.netcode.onAction("fire", (client, shot, seen) => {
      const verdict = seen.confirmHitscan(shot);
      const shooter = this.state.players.get(client.sessionId);
      if (!verdict.hit || !shooter) return;
      shooter.score++;
      this.netcode.cut(Object.assign(verdict.entity, somewhere()));
    });
  }

  onJoin(client: Client) {
    this.add(client.sessionId);
  }

  onLeave(client: Client) {
    this.state.players.delete(client.sessionId);
  }

  private add(id: string) {
    this.state.players.set(id, Object.assign(new Player(), somewhere(), { score: 0 }));
  }
}
