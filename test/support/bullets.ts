import { axis, box, defineNetcode, sphere, track } from "colyseus-netcode";
import { connectNetcode, drawnQueries, predictSpawn } from "colyseus-netcode/client";
import { withNetcode } from "colyseus-netcode/server";
import { seededRandom } from "../../src/base/hash.js";

export const BULLET = { speed: 20, radius: 0.1, lifetimeMs: 1500 };
export const BODY_RADIUS = 0.5;
export const WALL_Y = 14;
export const RUN = 6;
const walls = { shapes: [box({ at: [0, WALL_Y + 0.5], size: [400, 1] })] };

/** How near the way from `a` to `b` comes to the origin. */
function nearestApproach([ax, ay], [bx, by]) {
  const along = Math.max(0, Math.min(1, -(ax * (bx - ax) + ay * (by - ay)) / ((bx - ax) ** 2 + (by - ay) ** 2) || 0));
  return Math.hypot(ax + along * (bx - ax), ay + along * (by - ay));
}

/** Notes how near a drawn bullet comes to the drawn victim, between render frames too. */
export function watch(screen, bullet, body) {
  const apart = [bullet.x - body.x, bullet.y - body.y];
  screen.gap = Math.min(screen.gap, nearestApproach(screen.apart ?? apart, apart) - BODY_RADIUS - BULLET.radius);
  screen.apart = apart;
}

/** The most that a path's speed strays from the bullet's, as a share. Its last move may end early, at an impact. */
export function speedErrorOf(path, fps = 60) {
  const moves = path.slice(1, -1).map(([x, y], i) => Math.hypot(x - path[i][0], y - path[i][1]));
  return Math.max(0, ...moves.map((move) => Math.abs((move * fps) / BULLET.speed - 1)));
}

/** Turns about every 200 to 600 ms, and stays near the middle. */
export function dodger(seed) {
  const random = seededRandom(seed);
  let [way, turnAtMs] = [1, 0];
  return (nowMs, x) => {
    if (nowMs >= turnAtMs) [way, turnAtMs] = [Math.abs(x) > 2 ? -Math.sign(x) : -way, nowMs + 200 + 400 * random()];
    return way;
  };
}

/**
 * One player shoots slow bullets at another, who dodges 10 m away in front of a wall. For each shot it gives the
 * verdict, and what each screen showed. `v` is a version of Colyseus.
 */
export async function playBullets(v, { link, flight = {}, shots = 40, seed = 1, fps = 60, shared = false }) {
  const options = { ...BULLET, ...flight };
  const game = defineNetcode({
    input: { move: axis() },
    entities: {
      players: track((state) => state.players, {
        position: ["x", "y"],
        hitboxes: { body: sphere({ radius: BODY_RADIUS }) },
        predict: { fields: ["x"], shared, step: (player, { move }, { dt }) => void (player.x += move * RUN * dt) },
      }),
      bullets: track((state) => state.bullets, {
        position: ["x", "y"],
        fields: { vx: "hold", vy: "hold" },
        simulate(bullet, dt) {
          bullet.x += bullet.vx * dt;
          bullet.y += bullet.vy * dt;
        },
      }),
    },
  });
  const Body = v.defineSchema({ x: "float32", y: "float32", vx: "float32", vy: "float32" });
  const State = v.defineSchema({ players: { map: Body }, bullets: { map: Body } });
  const valuesOf = ({ position: [x, y], velocity: [vx, vy] }) => ({ x, y, vx, vy });
  const log = [];
  class Duel extends withNetcode(v.Room, game) {
    onCreate() {
      const { netcode } = this;
      this.setState(new State());
      netcode.hits.setWalls(walls);
      netcode.onAction("fire", (_, shot, seen) => {
        const projectile = seen.launch(shot, options);
        const bullet = this.state.bullets.set(`${shot.n}`, new Body(valuesOf(projectile))).get(`${shot.n}`);
        netcode.spawned(seen, bullet);
        const stop = netcode.onTick(() => {
          const verdict = projectile.step();
          Object.assign(bullet, valuesOf(projectile));
          if (!verdict) return;
          stop();
          Object.assign(log[shot.n], { verdict, end: projectile.position });
          this.state.bullets.delete(`${shot.n}`);
        });
      });
    }
    onJoin({ sessionId }) {
      this.state.players.set(sessionId, new Body({ y: 10 * this.state.players.size }));
    }
  }

  const sim = await v.simulate(Duel, { seed });
  const join = async () => connectNetcode((await sim.join({ link })).room, game);
  const [shooter, victim] = [await join(), await join()];
  const victimId = victim.room.sessionId;
  const dodge = dodger(seed);
  sim.everyFrame((nowMs) => {
    victim.update(nowMs, { move: dodge(nowMs, victim.predicted("players")?.x ?? 0) });
    for (const [n, bullet] of victim.entities.bullets)
      watch(log[n].victim, bullet, victim.entities.players.get(victimId));
  });
  const drawn = drawnQueries(shooter, walls);
  const random = seededRandom(~seed);
  const flying = new Set();
  let fireAtMs = sim.nowMs + 3000;
  let mostDrawn = 0;
  sim.everyFrame(
    (nowMs) => {
      const target = shooter.entities.players.get(victimId);
      if (nowMs >= fireAtMs && log.length < shots) {
        fireAtMs = nowMs + 150 + 100 * random();
        const shot = { origin: [0, 0], direction: [target.x / 2 + 2 * random() - 1, 10], n: log.length };
        const projectile = drawn.launch(shot, options);
        const action = shooter.send("fire", shot);
        const spawn = predictSpawn(shooter, action, "bullets", valuesOf(projectile), projectile);
        log.push({
          projectile,
          spawn,
          path: [],
          objects: new Set(),
          shooter: { gap: Infinity },
          victim: { gap: Infinity },
        });
        flying.add(log.at(-1));
      }
      shooter.update(nowMs);
      for (const shot of flying) {
        const bullet = shooter.entities.bullets.get(shot.spawn.id);
        if (!bullet) flying.delete(shot);
        else {
          shot.objects.add(bullet);
          shot.path.push([bullet.x, bullet.y]);
          // It has stopped part of the way through this render frame, and the target has not.
          const [x, y] =
            shot.path.length > 2 && shot.projectile.done
              ? shot.path.at(-2).map((n, i) => 2 * n - shot.path.at(-3)[i])
              : shot.path.at(-1);
          watch(shot.shooter, { x, y }, target);
        }
      }
      mostDrawn = Math.max(mostDrawn, shooter.entities.bullets.size - flying.size);
    },
    { fps },
  );
  sim.advance(3000 + 260 * shots + 2500);
  await sim.dispose();
  return { log, doubles: mostDrawn };
}
