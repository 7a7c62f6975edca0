import { seededRandom } from "../../src/base/hash.js";
import type { Controls } from "./arena.js";

/** A player's controls, a render frame at a time: keys change about twice a second, and the mouse never rests. */
export function hands(seed: number): () => Controls {
  const random = seededRandom(seed);
  const key = () => Math.floor(3 * random()) - 1;
  const controls = { forward: 1, strafe: 0, yaw: 0, pitch: 0, jump: false };
  return () => {
    if (random() < 1 / 60) controls.forward = key();
    if (random() < 1 / 60) controls.strafe = key();
    controls.jump = random() < 1 / 120;
    controls.yaw = 0.98 * controls.yaw + 0.1 * (random() - 0.5);
    controls.pitch = 0.9 * controls.pitch + 0.02 * (random() - 0.5);
    return controls;
  };
}
