// Joins a real client Room over a simulated socket. All that differs between Colyseus's clients is here.
import type { Seat } from "./colyseus-server.js";
import { copy, type Payload, type SocketEvents, type SocketPair, type Tamper } from "./socket.js";

/** The `colyseus.js` or `@colyseus/sdk` module. */
export interface SdkModule<ClientRoom> {
  readonly Client: new (endpoint: string) => object;
  readonly Room: { readonly prototype: ClientRoom };
}

interface Signal {
  once(listener: () => void): void;
}

interface Transport {
  events: SocketEvents;
  ws: SocketPair["client"];
  connect(url: string): void;
  send(payload: Payload): void;
}

/** What the kit uses of a client's Room. */
export interface ClientRoomInternals {
  readonly reconnectionToken: string;
  readonly onLeave: Signal;
  /** From 0.17 on, as is `reconnection`. */
  readonly onReconnect?: Signal;
  readonly reconnection?: { enabled: boolean; minUptime: number; isReconnecting: boolean };
  leave(): Promise<number>;
}

interface ClientInternals {
  createRoom(...args: unknown[]): ClientRoomInternals;
  consumeSeatReservation(response: object): Promise<ClientRoomInternals>;
}

/** Opens a socket each time that the SDK would have opened a WebSocket. */
export type Dial = (url: string, events: SocketEvents) => SocketPair["client"];

/** Runs the SDK's own join, with only the WebSocket replaced. */
export function takeSeat(
  sdk: SdkModule<unknown>,
  seat: Seat,
  dial: Dial,
  tamper: () => Tamper | undefined,
): Promise<ClientRoomInternals> {
  const client = new sdk.Client("ws://127.0.0.1") as ClientInternals;
  const createRoom = client.createRoom.bind(client);
  client.createRoom = (...args) => {
    const room = createRoom(...args);
    // By default the SDK does not reconnect in a room's first 5 s, which is all that many tests last.
    if (room.reconnection) room.reconnection.minUptime = 0;
    // `connect` assigns the connection and dials in one go, so the assignment is the only moment between the two.
    return Object.defineProperty(room, "connection", {
      set(connection: { transport: Transport }) {
        const { transport } = connection;
        transport.connect = (url) => {
          transport.ws = dial(url, transport.events);
        };
        // Above the socket, so that a second lane carries the rewritten messages too.
        const { send } = transport;
        transport.send = (payload) => {
          const rewrite = tamper();
          if (!rewrite) send.call(transport, payload);
          else for (const message of rewrite(copy(payload))) transport.ws.send(message);
        };
        Object.defineProperty(room, "connection", { value: connection, writable: true });
      },
      configurable: true,
      enumerable: true,
    });
  };
  // Up to 0.16 the room's details are nested under `room`.
  const response = { ...seat, processId: "simulated" };
  return client.consumeSeatReservation({ ...response, room: response });
}
