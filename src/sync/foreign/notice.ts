import type { NetcodeDefinition } from "../../definition/definition.js";

const told = new WeakSet<NetcodeDefinition>();

/** Says what only the package's own client receives: once for a definition, since a server makes many rooms of it. */
export function warnOfUnreceived(game: NetcodeDefinition): void {
  if (told.has(game)) return;
  told.add(game);
  for (const { name, stream, spec } of game.layouts) {
    const warn = (text: string) => console.warn(`colyseus-netcode: track("${name}") ${text}`);
    if (stream) {
      warn(
        "is streamed, so clients without the package cannot receive it, and their shots pass through it. " +
          "Take its stream away and put it in the schema while this room has such clients.",
      );
    }
    if (spec.ownerOnly?.length) {
      warn(
        `has ownerOnly fields (${spec.ownerOnly.join(", ")}), which clients without the package cannot receive. ` +
          "Send them to those clients in a message of the game's own.",
      );
    }
  }
}
