import { StateView } from "@colyseus/schema";
import { type Client, Room } from "colyseus";
import type { Vec3 } from "colyseus-netcode";
import { type Seen, withNetcode } from "colyseus-netcode/server";
import {
  aimOf,
  defineSwarm,
  type Game,
  MOB_RADIUS,
  PLAYER_RADIUS,
  RANGE,
  RELOAD_MS,
  RUN_SPEED,
  SIGHT,
} from "./game.js";
import { isFree, walls } from "./map.js";
import { SchemaWorld, StreamedWorld } from "./state.js";
import { freePlace, Wanderer } from "./wander.js";

const MOB_SPEED = 2.5;
const BOT_RELOAD_TICKS = 30;

function defineRoom(isStreamed: boolean) {
  /** Those who have switched line of sight off. That is a wall hack, so a real game has no such switch. */
  const seeAll = new WeakSet<object>();

  return class extends withNetcode(Room, defineSwarm(isStreamed), {
    interest: {
      StateView: isStreamed ? undefined : StateView,
      radius: SIGHT,
      lineOfSight: { speed: RUN_SPEED, exempt: (client) => seeAll.has(client) },
    },
    // The panel's links delay messages in the page, which a socket's own pings would take for a cheat.
    socketPings: false,
  }) {
    state = Object.assign(isStreamed ? new StreamedWorld() : new SchemaWorld(), { kills: 0 });
    maxClients = 16;
    mobCount = 4000;
    botCount = 12;

    onCreate() {
      const { netcode } = this;
      netcode.hits.setWalls(walls);
      netcode.onAction("fire", (client, shot, seen) => this.fire(client.sessionId, shot, seen), {
        minIntervalMs: RELOAD_MS,
      });
      netcode.onAction("lineOfSight", (client, isOn) => (isOn === false ? seeAll.add(client) : seeAll.delete(client)));
      netcode.onAction("priority", (client, isOn) => {
        // What is endlessly important is sent exactly, however far away it is.
        if (isStreamed) netcode.interest.setImportance(client, isOn === false ? Infinity : undefined);
      });
      this.addMobs();
      for (let i = 0; i < this.botCount; i++) this.addBot(`bot ${i}`, i);
    }

    onJoin(client: Client) {
      this.state.players.set(client.sessionId, this.state.make(freePlace(PLAYER_RADIUS, 8)));
    }

    onLeave(client: Client) {
      this.state.players.delete(client.sessionId);
    }

    addMobs() {
      const mobs = Array.from({ length: this.mobCount }, (_, i) => {
        const mob = this.state.make(freePlace(MOB_RADIUS));
        this.state.mobs.set(`${i}`, mob);
        return { mob, wanderer: new Wanderer() };
      });
      this.netcode.onTick(({ dt }) => {
        for (const { mob, wanderer } of mobs) {
          mob.yaw = wanderer.steer(mob, MOB_RADIUS, dt);
          const x = mob.x + Math.cos(mob.yaw) * MOB_SPEED * dt;
          const y = mob.y + Math.sin(mob.yaw) * MOB_SPEED * dt;
          if (!isFree(x, y, MOB_RADIUS)) continue;
          mob.x = x;
          mob.y = y;
        }
      });
    }

    /** A bot moves by the same inputs as a player, and fires straight ahead when a mob is there. */
    addBot(id: string, phase: number) {
      const { netcode } = this;
      const bot = this.state.make(freePlace(PLAYER_RADIUS, SIGHT));
      const wanderer = new Wanderer();
      this.state.players.set(id, bot);
      netcode.onTick(({ dt, tick }) => {
        const yaw = wanderer.steer(bot, PLAYER_RADIUS, dt);
        netcode.applyInput(id, { x: 0.6 * Math.cos(yaw), y: 0.6 * Math.sin(yaw), yaw });
        if ((tick + phase) % BOT_RELOAD_TICKS > 0) return;
        const seen = netcode.seenAt(netcode.nowMs, id);
        if (seen.raycast(aimOf(bot, yaw), { range: RANGE, types: ["mobs"] })) this.fire(id, aimOf(bot, yaw), seen);
      });
    }

    fire(by: string, shot: unknown, seen: Seen<Game>) {
      const verdict = seen.confirmHitscan(shot, { range: RANGE, types: ["mobs"] });
      if (!verdict.ray) return;
      const { origin: from, direction } = verdict.ray;
      const far = from.map((value, k) => value + RANGE * direction[k]) as Vec3;
      const to = verdict.hit ? verdict.point : (verdict.wall?.point ?? far);
      // Only those who may see the shooter hear of it, so a tracer gives nobody away.
      this.netcode.emit("fired", { from, to, hit: verdict.hit }, { about: this.state.players.get(by) });
      if (!verdict.hit) return;
      this.state.kills++;
      this.netcode.cut(Object.assign(verdict.entity, freePlace(MOB_RADIUS)));
    }
  };
}

export class SwarmRoom extends defineRoom(true) {}
export class SchemaSwarmRoom extends defineRoom(false) {}
