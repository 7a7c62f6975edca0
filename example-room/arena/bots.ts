import type { Vec3 } from "colyseus-netcode";
import type { Seen } from "colyseus-netcode/server";
import { type Game, game } from "./game.js";
import type { ArenaRoom } from "./room.js";
import { eyes, FIRE_TICKS, lookAt, WEAPONS } from "./weapons.js";

const NAMES = ["Bolt", "Rivet", "Servo"];
/** Bots aim at where a target was this long ago, so they can be dodged. */
const LAG_MS = 120;
/** How long a target must be in the sights before a bot fires. */
const REACTION_MS = 600;
/** How much longer than its weapon needs a bot waits between shots. */
const PAUSE_MS = 500;
const TURN_PER_TICK = 0.06;

/** Adds players that move and fire by the same inputs as people. */
export function addBots(room: ArenaRoom, count: number): void {
  NAMES.slice(0, count).forEach((name, index) => {
    const id = `bot ${index}`;
    const weapon = WEAPONS[index % WEAPONS.length];
    let readyAtMs = 0;
    room.addPlayer(id, `${name} (bot)`);

    room.netcode.onTick(() => {
      const live = room.state.players.get(id);
      const bot = live && room.netcode.inWorld(live);
      if (!bot) return;
      const { nowMs } = room.netcode;
      const wave = (periodMs: number) => Math.sin((nowMs / periodMs + index * 0.37) * 2 * Math.PI);
      const seen = room.netcode.seenAt(nowMs - LAG_MS, id);
      const target = nearestInSight(seen, id, eyes(bot));
      const patrol = nowMs / 4000 + index * 2;
      const wanted = lookAt(eyes(bot), target?.chest ?? [13 * Math.cos(patrol), 1.5, 13 * Math.sin(patrol)]);
      const yaw = wanted.yaw + (target ? 0.04 * wave(1900) : 0);
      const turn = Math.atan2(Math.sin(yaw - bot.yaw), Math.cos(yaw - bot.yaw));
      if (!target || Math.abs(turn) > 0.2) readyAtMs = Math.max(readyAtMs, nowMs + REACTION_MS);
      const fire = nowMs >= readyAtMs;
      if (fire) readyAtMs = nowMs + FIRE_TICKS[weapon] * game.tickMs + PAUSE_MS;

      const isStuck = Math.hypot(live.vx, live.vz) < 0.6;
      room.netcode.applyInput(id, {
        yaw: bot.yaw + Math.max(-TURN_PER_TICK, Math.min(TURN_PER_TICK, turn)),
        pitch: wanted.pitch,
        forward: !target || target.distance > 9 ? 0.7 : target.distance < 5 ? -0.6 : 0,
        strafe: Math.sign(wave(2600)) * (target ? 0.7 : 0.3),
        jump: isStuck && wave(900) > 0.8,
        crouch: !!target && wave(7000) > 0.9,
        weapon,
        fire,
        reload: !target,
      });
    });
  });
}

function nearestInSight(seen: Seen<Game>, self: string, origin: Vec3) {
  let nearest: { chest: Vec3; distance: number } | undefined;
  for (const [id, { x, y, z, crouched }] of seen.entities.players) {
    if (id === self) continue;
    const chest: Vec3 = [x, y + (crouched ? 0.4 : 0.9), z];
    const hit = seen.raycast({ origin, direction: chest.map((value, k) => value - origin[k]) });
    if (hit?.id === id && hit.distance < (nearest?.distance ?? Infinity)) nearest = { chest, distance: hit.distance };
  }
  return nearest;
}
