import { checkView } from "../colyseus/members.js";
import type { RoomClass } from "../colyseus/room.js";
import type { NetcodeDefinition } from "../definition/definition.js";
import { mixIn } from "../server/room-adapter.js";
import { RoomSetup, type TakesOptions } from "../server/room-options.js";
import { checkInputClass } from "./foreign/input-schema.js";
import { StateSyncHost } from "./host.js";
import { managedTypes } from "./interest/interest-options.js";
import { Netcode, partsOf } from "./netcode.js";
import { type NetcodeOptions, resolveSettings } from "./settings.js";

type ClientOf<Base extends RoomClass> = InstanceType<Base>["clients"][number];

/** What `withNetcode` adds to a room. */
export interface NetcodeRoom<Game extends NetcodeDefinition, Base extends RoomClass> {
  readonly netcode: Netcode<Game, ClientOf<Base>>;
}

/** Adds history, inputs and lag compensation to a Colyseus room, as `this.netcode`. No `super` calls are needed. */
export function withNetcode<Base extends RoomClass, Game extends NetcodeDefinition>(
  Room: Base,
  game: Game,
  options: NoInfer<NetcodeOptions<Game, ClientOf<Base>>> = {},
): Base & RoomClass<NetcodeRoom<Game, Base>> & TakesOptions<NetcodeOptions<Game, ClientOf<Base>>> {
  if (!game?.layouts) throw new Error("withNetcode: the second argument must come from defineNetcode.");
  const settle = (chosen: NetcodeOptions) => {
    const settings = resolveSettings(chosen);
    if (settings.interest) managedTypes(game, settings.interest);
    if (settings.interest?.StateView) checkView(new settings.interest.StateView());
    if (settings.otherClients?.input) checkInputClass(game, settings.otherClients.input);
    return settings;
  };
  // A mistake shows at start-up, and not with the first room.
  settle(options as NetcodeOptions);
  return mixIn(Room, (port) => {
    const setup = new RoomSetup(port.room, options as NetcodeOptions, settle, (chosen) => {
      port.lanes.configure(chosen, game.tickMs);
      return partsOf(new StateSyncHost(port, game, resolveSettings(chosen)));
    });
    return { setup, api: new Netcode(setup) };
  }) as Base & RoomClass<NetcodeRoom<Game, Base>>;
}
