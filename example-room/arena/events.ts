import * as z from "zod/mini";
import { WEAPONS } from "./weapons.js";

// What the room passes to `this.netcode.emit`. Each fires on a client as its picture reaches that moment.

const point = z.tuple([z.number(), z.number(), z.number()]);
const fighter = z.object({ id: z.string(), name: z.string(), hue: z.number() });

/** Where each bullet or pellet of one shot ended, and on what. */
export const Fired = z.object({
  by: z.string(),
  ends: z.array(z.object({ point, on: z.enum(["player", "wall", "nothing"]) })),
});
export type Fired = z.infer<typeof Fired>;

export const Blast = z.object({ point });
export type Blast = z.infer<typeof Blast>;

/** Confirmed damage. */
export const Hurt = z.object({
  by: fighter,
  victim: fighter,
  weapon: z.enum(WEAPONS),
  point,
  head: z.boolean(),
  killed: z.boolean(),
});
export type Hurt = z.infer<typeof Hurt>;
