import { type Client, Room } from "colyseus";
import type { Vec3 } from "colyseus-netcode";
import { type Rules, type Seen, withNetcode } from "colyseus-netcode/server";
import { BALL_START } from "./ball.js";
import { addBots } from "./bots.js";
import type { Hurt } from "./events.js";
import { type Game, game } from "./game.js";
import { LIFTS, liftHeight, safestSpawn, walls } from "./map.js";
import { launchRocket } from "./rockets.js";
import { cleanName, freeHue } from "./roster.js";
import { Arena, Ball, Player, Thing } from "./state.js";
import { endOf } from "./tracers.js";
import { MAGAZINES, type Shot, WEAPONS, type Weapon, weapons } from "./weapons.js";

const KILL_CAM_MS = 2500;
export const RESPAWN_MS = KILL_CAM_MS + 1000;

export class ArenaRoom extends withNetcode(Room, game, { historyMs: KILL_CAM_MS + 500 }) {
  state = new Arena();
  maxClients = 8;
  bots = 3;

  onCreate() {
    this.netcode.hits.setWalls(walls);
    for (const [id, place] of Object.entries(LIFTS)) this.state.lifts.set(id, new Thing().assign({ ...place, y: 0 }));
    this.state.balls.set("ball", new Ball().assign({ ...BALL_START, vx: 0, vz: 0 }));
    for (const weapon of WEAPONS) {
      // `step` has spent a round, for a person or a bot. `seen` is the world exactly as they had it on screen.
      this.netcode.onEffect(weapon, (client, shot, seen) => this.fire(client.sessionId, weapon, shot, seen));
    }
    this.netcode.onTick(() => {
      for (const lift of this.state.lifts.values()) lift.y = liftHeight(this.netcode.nowMs);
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
    this.netcode.recording?.name(id, name);
  }

  spawn(player: Player) {
    // The dead have no place in the world.
    const others = [...this.state.players.values()].flatMap((other) => this.netcode.inWorld(other) ?? []);
    Object.assign(player, safestSpawn(others), { on: "", vx: 0, vy: 0, vz: 0, crouched: false });
    Object.assign(player, { ammo: { ...MAGAZINES }, waitTicks: 0, reloadTicks: 0, hp: 100, alive: true });
  }

  fire(by: string, weapon: Weapon, shot: Shot, seen: Seen<Game>, rules: Rules = {}) {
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
