import { useEffect, useState } from "react";
import type { NetcodeDefinition } from "../../src/definition/definition.js";
import type { SimulationDefinition } from "../../src/rollback/simulation.js";
import type { ClientRoom } from "../connection/colyseus.js";
import type { MatchOptions, RollbackMatch } from "../rollback/api.js";
import { connectRollback } from "../rollback/connect.js";
import { connectNetcode } from "../sync/connect.js";
import type { Net, NetOptions } from "../sync/net-types.js";
import { useLatest } from "./latest.js";

type MaybeRoom = ClientRoom | null | undefined;

/** `connectNetcode` for as long as the component is mounted. Undefined at first. `options` are read on connecting. */
export function useNetcode<Game extends NetcodeDefinition>(
  room: MaybeRoom,
  game: Game,
  options?: NetOptions<Game>,
): Net<Game> | undefined {
  return useConnection(room, game, (joined) => connectNetcode(joined, game, options));
}

/** `connectRollback` for as long as the component is mounted. Undefined at first. `options` are read on connecting. */
export function useRollback<World, Input, Settings, Commands = unknown>(
  room: MaybeRoom,
  simulation: SimulationDefinition<World, Input, Settings, Commands>,
  options?: MatchOptions,
): RollbackMatch<World, Input, Commands> | undefined {
  return useConnection(room, simulation, (joined) => connectRollback(joined, simulation, options));
}

function useConnection<Made extends { dispose(): void }>(
  room: MaybeRoom,
  definition: object,
  connect: (room: ClientRoom) => Made,
): Made | undefined {
  const latest = useLatest(connect);
  const [live, setLive] = useState<{ room: ClientRoom; definition: object; made?: Made; error?: unknown }>();
  useEffect(() => {
    if (!room) return;
    let made: Made | undefined;
    let cancelled = false;
    // StrictMode runs an effect, ends it and runs it again, all at once. Waiting spares the room a join and a leave.
    void Promise.resolve().then(() => {
      if (cancelled) return;
      try {
        made = latest.current(room);
        setLive({ room, definition, made });
      } catch (error) {
        setLive({ room, definition, error });
      }
    });
    return () => {
      cancelled = true;
      made?.dispose();
      setLive(undefined);
    };
  }, [room, definition, latest]);
  if (!live || live.room !== room || live.definition !== definition) return undefined;
  if (!live.made) throw live.error;
  return live.made;
}
