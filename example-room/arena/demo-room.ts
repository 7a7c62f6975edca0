import type { NetcodeOptions, Seen } from "colyseus-netcode/server";
import type { Game } from "./game.js";
import { ArenaRoom } from "./room.js";
import type { Shot, Weapon } from "./weapons.js";

/**
 * The arena, plus the shot inspector's reports and what the panel needs: links that the page simulates, and a switch
 * for lag compensation. A real game serves `ArenaRoom` and deletes this file.
 */
export class DemoArenaRoom extends ArenaRoom {
  // The panel's links delay messages in the page, which a socket's own pings would take for a cheat.
  static netcodeOptions: NetcodeOptions = { inspectShots: true, socketPings: false };
  private readonly uncompensated = new WeakSet<object>();

  onCreate() {
    super.onCreate();
    this.netcode.onAction("compensation", (client, isOn) => {
      if (isOn === false) this.uncompensated.add(client);
      else this.uncompensated.delete(client);
    });
  }

  fire(by: string, weapon: Weapon, shot: Shot, seen: Seen<Game>) {
    const client = this.clients.getById(by);
    super.fire(by, weapon, shot, seen, client && this.uncompensated.has(client) ? { maxRewindMs: 0 } : {});
  }
}
