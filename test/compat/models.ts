import { arena } from "../rollback/fixtures.js";
import { simulateRange, withTarget } from "../support/range.js";

/** A room of each sync model with one client, behind one face. `held` is an input with a control held. */
export const MODELS = [
  {
    model: "state sync",
    playing: "connected",
    held: { strafe: 1 },
    async open(v, setup = (_room) => {}, link = "broadband") {
      const { sim, join } = await simulateRange({ v, setup: (room) => setup(room) ?? withTarget(room) });
      const client = await join({ link });
      return { sim, client, player: client.connection, status: () => client.net.status };
    },
  },
  {
    model: "rollback",
    playing: "running",
    held: { move: 1 },
    async open(v, setup = (_room) => {}, link = "broadband") {
      const { sim, join } = await arena(undefined, { colyseus: v, onCreate: setup });
      const client = await join({ link });
      return { sim, client, player: client.player, status: () => client.match.status };
    },
  },
];
