import { type Client, Room } from "colyseus";
import type { Vec3 } from "colyseus-netcode";
import { type Rules, type Seen, withNetcode } from "colyseus-netcode/server";
import { addBots } from "./bots.js";
import type { Hurt } from "./events.js";
import { type Game, game } from "./game.js";
import { safestSpawn, walls } from "./map.js";
import { launchRocket } from "./rockets.js";
import { cleanName, freeHue } from "./roster.js";
import { Arena, Player } from "./state.js";
import { endOf } from "./tracers.js";
import { WEAPONS, type Weapon, weapons } from "./weapons.js";

const KILL_CAM_MS = 2500;
export const RESPAWN_MS = KILL_CAM_MS + 1000;

export class ArenaRoom extends withNetcode(Room, game, { historyMs: KILL_CAM_MS + 500 }) {
  state = new Arena();
  maxClients = 8;
  bots = 3;

  onCreate() {
    this.netcode.hits.setWalls(walls);
    for (const weapon of WEAPONS) {
      // `seen` is the world exactly as this client had it on screen.
      this.netcode.onAction(weapon, (client, shot, seen) => this.fire(client.sessionId, weapon, shot, seen), {
        minIntervalMs: weapons[weapon].minIntervalMs,
      });
    }
    this.netcode.onTick(() => {
      for (const player of this.state.players.values()) {
        if (!player.alive && this.netcode.nowMs >= player.respawnAtMs) this.spawn(player);
      }
    });
    addBots(this, this.bots);
  }

  onJoin(client: Client, options?: { name?: unknown }) {
    this.addPlayer(client.sessionId, cleanName(options?.name));
  }

  onLeave(client: Client) {
    this.state.players.delete(client.sessionId);
  }

  addPlayer(id: string, name: string) {
    const player = new Player(name, freeHue(this.state.players.values()));
    this.spawn(player);
    this.state.players.set(id, player);
  }

  spawn(player: Player) {
    const place = safestSpawn([...this.state.players.values()].filter((other) => other.alive));
    Object.assign(player, place, { vx: 0, vy: 0, vz: 0, crouched: false, hp: 100, alive: true });
  }

  /** `shot` is whatever the client sent. The verdict checks its shape, its muzzle and the walls. */
  fire(by: string, weapon: Weapon, shot: unknown, seen: Seen<Game>, rules: Rules = {}) {
    const shooter = this.state.players.get(by);
    if (!shooter?.alive || shooter.weapon !== weapon || shooter.raisingTicks > 0) return;
    if (weapon === "rocket") return launchRocket(this, by, shot, seen, rules);

    const verdicts =
      weapon === "rifle"
        ? [seen.confirmHitscan(shot, { ...weapons.rifle, ...rules })]
        : seen.confirmShotgun(shot, { ...weapons.shotgun, ...rules }).pellets;
    this.netcode.emit("fired", { by, ends: verdicts.flatMap(endOf) });
    for (const verdict of verdicts) {
      if (!verdict.hit) continue;
      const { id, point, hitbox } = verdict;
      this.hurt(by, id, weapons[weapon].damage[hitbox], { weapon, point, head: hitbox === "head" });
    }
  }

  hurt(by: string, id: string, damage: number, how: { weapon: Weapon; point: Vec3; head: boolean }) {
    const [shooter, victim] = [this.state.players.get(by), this.state.players.get(id)];
    if (!shooter || !victim?.alive) return;
    victim.hp = Math.max(0, victim.hp - damage);
    const hurt: Hurt = {
      ...how,
      by: { id: by, name: shooter.name, hue: shooter.hue },
      victim: { id, name: victim.name, hue: victim.hue },
      killed: victim.hp === 0,
    };
    this.netcode.emit("hurt", hurt);
    if (!hurt.killed) return;
    victim.alive = false;
    victim.respawnAtMs = this.netcode.nowMs + RESPAWN_MS;
    victim.deaths++;
    shooter.kills++;
    this.netcode.killCam(id, by, { durationMs: KILL_CAM_MS, data: hurt });
    this.netcode.recording?.mark("kill", hurt);
  }
}
