import { RandomStream } from "../../src/deterministic/random.js";

/** Monsters that walk, turn and rest, in a square about the origin. `move` is one tick. */
export function wanderers(count, side, seed = 1, restChance = 0.1) {
  const random = new RandomStream(seed, "wanderers", 0);
  const mobs = new Map();
  for (let i = 0; i < count; i++) {
    const [x, z] = [random.between(-side / 2, side / 2), random.between(-side / 2, side / 2)];
    mobs.set(`m${i}`, { x, y: 0, z, yaw: random.between(-3, 3), hp: 100, speed: 0, turn: 0, leftS: 0 });
  }
  const move = ({ dt }) => {
    for (const mob of mobs.values()) {
      if ((mob.leftS -= dt) <= 0) {
        mob.leftS = random.between(0.5, 3);
        mob.speed = random.chance(restChance) ? 0 : random.between(1, 5);
        mob.turn = mob.speed > 0 && random.chance(0.5) ? random.between(-1.5, 1.5) : 0;
      }
      mob.yaw = Math.atan2(Math.sin(mob.yaw + mob.turn * dt), Math.cos(mob.yaw + mob.turn * dt));
      mob.x += Math.sin(mob.yaw) * mob.speed * dt;
      mob.z += Math.cos(mob.yaw) * mob.speed * dt;
    }
  };
  return { mobs, move };
}
