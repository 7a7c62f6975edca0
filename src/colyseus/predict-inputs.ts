// The inputs of 0.18's own netcode. Colyseus decodes them and sends the acknowledgements, and the mixin does the rest.

import type { Private } from "./private.js";
import type { ClientLike, RoomLike } from "./room.js";
import { needMembers } from "./supported.js";

/** A Schema class of primitive fields. */
export type InputClass = new () => object;

/** Stands in for the input buffer of one connection. */
export interface InputReceiver {
  /** `renderTime` is on the room's clock, or 0 if the client gave none. `number` is what acknowledges the input. */
  receive(values: Record<string, unknown>, renderTime: number, number: number): void;
  /** The number of the last input that the state holds. Each patch carries it. */
  acknowledged(): number;
}

export const definesInput = (room: RoomLike): boolean => (room as Private)._inputController !== undefined;

/** Call before the first join. */
export function takeInputs(
  publicRoom: RoomLike,
  Input: InputClass,
  tickRate: number,
  connect: (client: ClientLike) => InputReceiver,
): void {
  const room: Private = publicRoom;
  if (!room.defineInput) {
    throw new Error("withNetcode: otherClients.input needs Colyseus 0.18. Leave it out, and use setInput.");
  }
  // Clients take their `dt` from this. A `tickRate` that is not whole would be warned of.
  room.defineInput(Input, Number.isInteger(tickRate) ? { tickRate } : { stepMs: 1000 / tickRate });
  needMembers("Room", room, ["_inputController.allocate", "_timelineMode"]);
  const { _inputController: controller, _timelineMode } = room;
  // Clients report a render time only to a room that says that it rewinds.
  room._timelineMode = () => ({ ..._timelineMode.call(room), snapshot: true });

  const { allocate } = controller;
  controller.allocate = (client: Private) => {
    allocate.call(controller, client);
    needMembers("Client", client, ["_inputBuffer.push", "_inputBuffer.ackSeq"]);
    const receiver = connect(client);
    let count = 0;
    // Only an unreliable input has a number of its own.
    client._inputBuffer.push = (values: Record<string, unknown>, renderTime = 0, _reckonTime = 0, number = ++count) =>
      receiver.receive(values, renderTime, number);
    Object.defineProperty(client._inputBuffer, "ackSeq", { get: () => receiver.acknowledged() });
  };
}
