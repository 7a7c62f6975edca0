import { openReplay, ReplayError, readReplay, verifyReplay } from "colyseus-netcode/replay";
import { duel } from "./fixtures/duel.js";
import { orders } from "./fixtures/orders.js";

/** Reads all that a file has. Gives the fault, if it has one; any other error, or one unfit to print, is thrown. */
export function exercise(file) {
  try {
    const replay = readReplay(file);
    const isState = replay.info.kind === "state";
    const game = replay.info.version === orders.version ? orders : duel;
    const player = openReplay(replay, isState ? undefined : game);
    for (const name of ["marker", "shot", "action", "effect", "event"]) player.on(name, () => {});
    if (isState) player.watch(replay.info.players[0]);
    player.play();
    for (let i = 0; i <= 4; i++) player.update((player.durationMs * i) / 4);
    player.seek(player.durationMs / 3);
    for (const list of ["refusals", "losses", "inputs"]) Array.from(replay[list]());
    if (isState) for (const shot of replay.shots()) player.inspect(shot);
    else verifyReplay(replay, game);
    return undefined;
  } catch (error) {
    if (!(error instanceof ReplayError && /^[^\p{Cc}]+\.$/u.test(error.message))) throw error;
    return error.fault;
  }
}
