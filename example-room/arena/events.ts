import type { Vec3 } from "colyseus-netcode";
import * as z from "zod/mini";
import { WEAPONS } from "./weapons.js";

/** Where each bullet or pellet of one shot ended, and on what. */
export interface Fired {
  by: string;
  ends: { point: Vec3; on: "player" | "wall" | "nothing" }[];
}

/** Where a rocket ended. */
export interface Blast {
  by: string;
  point: Vec3;
}

const fighter = z.object({ id: z.string(), name: z.string(), hue: z.number() });

/** Confirmed damage. The replay page checks a file's markers with this. The game imports only the type, and so no zod. */
export const Hurt = z.object({
  by: fighter,
  victim: fighter,
  weapon: z.enum(WEAPONS),
  point: z.tuple([z.number(), z.number(), z.number()]),
  head: z.boolean(),
  killed: z.boolean(),
});
export type Hurt = z.infer<typeof Hurt>;
