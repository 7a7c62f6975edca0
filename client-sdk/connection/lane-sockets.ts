// The client's sockets, below Colyseus and below any tool that wraps it. This is where lanes meet the clock.

import { SIMULATED_DATAGRAMS } from "../../src/wire/lane-control.js";
import { LaneEnd } from "../../src/wire/lane-end.js";
import { DOWN_LIMIT_BYTES, UP_LIMIT_BYTES } from "../../src/wire/lane-packet.js";
import type { DialDatagrams, LaneEvents, LaneSocket } from "../../src/wire/lane-socket.js";
import { OPEN } from "../../src/wire/ready-state.js";
import { type ClientRoom, socketOf } from "./colyseus.js";
import { dialDatagrams } from "./webrtc.js";

export const clockMs = (): number => performance.now();

const ends = /* @__PURE__ */ new WeakMap<WebSocket, LaneEnd>();

/** False where a platform has its own kind of WebSocket, which does not say where it goes. */
export const canDial = (room: ClientRoom): boolean => !!socketOf(room)?.url;

/** Taps the room's socket, once and for as long as that lasts. */
export function tapSocket(room: ClientRoom): LaneEnd {
  const socket = socketOf(room);
  const { send, onmessage } = socket;
  const pass = (event: object) => socket.readyState === OPEN && onmessage?.call(socket, event as MessageEvent);
  const end =
    ends.get(socket) ?? new LaneEnd(UP_LIMIT_BYTES, DOWN_LIMIT_BYTES, (bytes) => pass({ data: bytes.buffer }));
  if (!ends.has(socket)) {
    ends.set(socket, end);
    socket.onmessage = (event) =>
      end.first(new Uint8Array(event.data), clockMs(), () => onmessage?.call(socket, event));
    socket.send = (data) => {
      send.call(socket, data);
      if (socket.readyState !== OPEN) return;
      end.sent(new Uint8Array(data as ArrayBuffer), clockMs());
      end.flush(clockMs());
    };
  }
  return end;
}

/** Goes to the room's own address, so it takes the same way through proxies, with the secret for a session id. */
export function dialWebSocket(room: ClientRoom, secret: string, events: LaneEvents): LaneSocket {
  const first = socketOf(room);
  const url = first.url.replace(/reconnectionToken=[^&]*/, "").replace(`=${room.sessionId}`, `=${secret}`);
  const socket = new (first.constructor as typeof WebSocket)(url, first.protocol || undefined);
  socket.binaryType = "arraybuffer";
  socket.onopen = events.open;
  socket.onmessage = ({ data }) => events.message(new Uint8Array(data));
  socket.onclose = events.close;
  // In Node an error that nobody hears ends the process. A close follows.
  socket.onerror = () => {};
  return {
    send: (bytes) => socket.send(bytes.slice()),
    close() {
      socket.onopen = socket.onmessage = socket.onclose = null;
      socket.close();
    },
    get unsentBytes() {
      return socket.bufferedAmount || 0;
    },
  };
}

export const datagramDialer = (room: ClientRoom): DialDatagrams =>
  (socketOf(room) as { [SIMULATED_DATAGRAMS]?: DialDatagrams })[SIMULATED_DATAGRAMS] ?? dialDatagrams;
