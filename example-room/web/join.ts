import { showNotice } from "./dom.js";
import { installLinkPicker } from "./link-picker.js";

/** Joins a room on the server that served this page. */
export async function join<State>(roomName: string, options: object = {}) {
  installLinkPicker();
  // Imported after the picker is in place, because it keeps the WebSocket class that it first finds.
  const { Client } = await import("colyseus.js");
  try {
    const room = await new Client(`${location.origin}/colyseus`).joinOrCreate<State>(roomName, options);
    room.onLeave(() => showNotice("The connection is closed. Reload to join again."));
    return room;
  } catch (error) {
    showNotice(`Could not join: ${error instanceof Error ? error.message : "the server did not answer"}.`);
    throw error;
  }
}
