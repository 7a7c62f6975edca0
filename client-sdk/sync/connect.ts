import { checkNames } from "../../src/base/check.js";
import { INTERNALS, methodsOf } from "../../src/base/internals.js";
import type { NetcodeDefinition } from "../../src/definition/definition.js";
import type { ClientRoom } from "../connection/colyseus.js";
import { NetClient } from "./net-client.js";
import type { Net, NetOptions } from "./net-types.js";

/** Adds prediction, interpolation and lag compensation to a joined room. Usable at once, and empty until the first frame. */
export function connectNetcode<Game extends NetcodeDefinition>(
  room: ClientRoom,
  game: Game,
  options: NetOptions<Game> = {},
): Net<Game> {
  checkNames("connectNetcode", options, { sendRate: 0, bodies: 0, context: 0 });
  const client = new NetClient(room, game, options as NetOptions);
  const net: Net & { [INTERNALS]: NetClient } = {
    [INTERNALS]: client,
    room,
    game,
    entities: client.entities,
    prediction: true,
    interpolation: true,
    get secondLane() {
      return client.secondLane;
    },
    set secondLane(wanted) {
      client.secondLane = wanted;
    },
    get status() {
      return client.status;
    },
    get connection() {
      return client.status;
    },
    get connected() {
      return client.status === "connected";
    },
    get stats() {
      return client.stats;
    },
    update: (nowMs, input) => client.update(nowMs, input ?? {}, net),
    ...methodsOf(client, ["send", "predicted", "ownerOnly", "on", "dispose"]),
  };
  return net as unknown as Net<Game>;
}
