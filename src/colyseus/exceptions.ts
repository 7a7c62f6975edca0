import { MESSAGE_TYPE } from "../wire/handshake.js";
import type { Private } from "./private.js";
import type { ClientLike, RoomLike } from "./room.js";

/** An action, in the words of Colyseus's `OnMessageException`. */
export interface ActionMessage {
  readonly client: ClientLike;
  readonly type: string;
  readonly payload: unknown;
}

/** Hands an exception to the room's `onUncaughtException` as Colyseus would, and returns false if it has none. */
export function reportException(publicRoom: RoomLike, cause: unknown, action: ActionMessage | undefined): boolean {
  const room: Private = publicRoom;
  if (!room.onUncaughtException) return false;
  const error = new Error((cause as Error)?.message ?? String(cause), { cause });
  if (action) {
    Object.setPrototypeOf(error, messageExceptionPrototype(room));
    room.onUncaughtException(Object.assign(error, { name: "OnMessageException" }, action), "onMessage");
  } else {
    const kind = room.setTimestep ? "Timestep" : "SimulationInterval";
    room.onUncaughtException(Object.assign(error, { name: `${kind}Exception` }), `set${kind}`);
  }
  return true;
}

/** Games test for the class with `instanceof`. It cannot be imported, so Colyseus is made to report one. */
function messageExceptionPrototype(room: Private): object {
  let prototype = Error.prototype;
  const own = Object.getOwnPropertyDescriptor(room, "onUncaughtException");
  room.onUncaughtException = (sample: object) => (prototype = Object.getPrototypeOf(sample));
  const unregister = room.onMessage(MESSAGE_TYPE, () => {
    throw new Error();
  });
  if (own) Object.defineProperty(room, "onUncaughtException", own);
  else delete room.onUncaughtException;
  const entry = (room.onMessageEvents?.events ?? room.onMessageHandlers)?.[MESSAGE_TYPE];
  try {
    (entry.at?.(-1) ?? entry.callback ?? entry)();
  } catch {
    // Before `onUncaughtException` came to 0.15, there was no such class.
  }
  unregister();
  return prototype;
}
