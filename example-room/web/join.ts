import { keepSeat } from "colyseus-netcode/client";
import { showNotice } from "./dom.js";
import { installLinkPicker } from "./link-picker.js";

/** Joins a room on the server that served this page. With `keepsSeat`, a reload returns to the same session. */
export async function join<State>(roomName: string, options: object = {}, { keepsSeat = false } = {}) {
  installLinkPicker();
  // Imported after the picker is in place, because it keeps the WebSocket class that it first finds.
  const { Client } = await import("colyseus.js");
  try {
    const client = new Client(`${location.origin}/colyseus`);
    const joinAfresh = () => client.joinOrCreate<State>(roomName, options);
    const room = await (keepsSeat ? keepSeat(client, joinAfresh) : joinAfresh());
    room.onLeave(() => showNotice("The connection is closed. Reload to join again."));
    return room;
  } catch (error) {
    showNotice(`Could not join: ${error instanceof Error ? error.message : "the server did not answer"}.`);
    throw error;
  }
}
