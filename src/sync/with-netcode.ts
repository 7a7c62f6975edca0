import { checkView } from "../colyseus/members.js";
import type { RoomClass } from "../colyseus/room.js";
import type { NetcodeDefinition } from "../definition/definition.js";
import { mixIn } from "../server/room-adapter.js";
import { optionsOf, type TakesOptions } from "../server/room-options.js";
import { StateSyncHost } from "./host.js";
import { radiiOf } from "./interest/interest-options.js";
import { Netcode } from "./netcode.js";
import { type NetcodeOptions, resolveSettings } from "./settings.js";

/** What `withNetcode` adds to a room. */
export interface NetcodeRoom<Game extends NetcodeDefinition, Base extends RoomClass> {
  readonly netcode: Netcode<Game, InstanceType<Base>["clients"][number]>;
}

/** Adds history, inputs and lag compensation to a Colyseus room, as `this.netcode`. No `super` calls are needed. */
export function withNetcode<Base extends RoomClass, Game extends NetcodeDefinition>(
  Room: Base,
  game: Game,
  options: NetcodeOptions = {},
): Base & RoomClass<NetcodeRoom<Game, Base>> & TakesOptions<NetcodeOptions> {
  if (!game?.layouts) throw new Error("withNetcode: the second argument must come from defineNetcode.");
  const settle = (chosen: NetcodeOptions) => {
    const settings = resolveSettings(chosen);
    if (settings.interest) {
      radiiOf(game, settings.interest);
      checkView(new settings.interest.StateView());
    }
    return settings;
  };
  // A mistake shows at start-up, and not with the first room.
  settle(options);
  return mixIn(Room, (port) => {
    const chosen = optionsOf(port.room, options);
    const host = new StateSyncHost(port, game, settle(chosen));
    port.lanes.configure(chosen);
    return { host, api: new Netcode(host) };
  }) as Base & RoomClass<NetcodeRoom<Game, Base>>;
}
