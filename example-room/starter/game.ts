// What the server and the browser share.
import { axis, defineNetcode, sphere, track } from "colyseus-netcode";
import type { State } from "./room.js";

export const [WIDTH, HEIGHT, RADIUS, SPEED] = [800, 500, 18, 220];
const within = (value: number, size: number) => Math.min(size - RADIUS, Math.max(RADIUS, value));

export const game = defineNetcode({
  input: { right: axis(), down: axis() },
  entities: {
    players: track((state: State) => state.players, {
      position: ["x", "y"],
      fields: { score: "hold" },
      hitboxes: { body: sphere({ radius: RADIUS }) },
      // Your own browser runs this at once, and the server runs it again to decide.
      predict: {
        fields: ["x", "y"],
        step(player, input, { dt }) {
          player.x = within(player.x + input.right * SPEED * dt, WIDTH);
          player.y = within(player.y + input.down * SPEED * dt, HEIGHT);
        },
      },
    }),
  },
});
