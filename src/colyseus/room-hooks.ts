// The subclass of Colyseus's Room through which both mixins hear of all that happens to it.

import { HELLO_OPCODE } from "../wire/handshake.js";
import type { Private } from "./private.js";
import { type ClientLike, isJoined, JOINED, JOINING, type RoomClass, type RoomLike, SERIALIZER } from "./room.js";

/** What the mixins hear from a room. */
export interface RoomHooks {
  created(): void;
  /** Before anything is sent on a connection, be it new or a reconnection. */
  connected(client: ClientLike): void;
  joined(client: ClientLike): void;
  /** The connection has ended, and the game has not yet been told. */
  leaving(client: ClientLike): void;
  /** For good: after any wait for a reconnection. */
  left(client: ClientLike): void;
  /** `disconnect` has been called, and has yet to close any connection. */
  closing(): void;
  disposed(): void | Promise<void>;
  /** Colyseus never sees a message that is claimed, nor counts it against the game's limit. */
  claims(data: Uint8Array): boolean;
  received(client: ClientLike, data: Uint8Array): void;
  /** Colyseus has had a message from a client that was still joining. It may have been the acknowledgement. */
  joining(client: ClientLike): void;
  patch(broadcast: () => boolean): boolean;
  /** Connections that are no clients. Colyseus never sees one that is adopted. */
  readonly lanes: { expects(sessionId: string): boolean; adopts(client: ClientLike): boolean };
}

const INHERITED_HANDLER = Symbol();

const delaying = new WeakMap<object, boolean>();

/** Whether `simulateLatency` is on. It wraps Colyseus's handler of messages, as other tools do that delay nothing. */
export function isLatencySimulated(room: RoomLike): boolean {
  const handler = (room as Private)[INHERITED_HANDLER]();
  return delaying.get(handler) ?? probeDelay(room, handler);
}

function probeDelay(room: RoomLike, handler: object): boolean {
  let delays = true;
  sendDecoy(room, "", () => (delays = false));
  delaying.set(handler, delays);
  return delays;
}

/** Gives Colyseus a message that it ignores, and calls `arrived` when it starts on it, which it does by reading `state`. */
function sendDecoy(room: RoomLike, sessionId: string, arrived: (() => void) | undefined): void {
  const client = {
    sessionId,
    get state() {
      arrived?.();
      arrived = undefined;
      return JOINED;
    },
  };
  // `waitForNextMessage` of @colyseus/testing must not take it for the game's.
  const unwatched = Object.create(room, { _waitingForMessage: {} });
  (room as Private)[INHERITED_HANDLER]().call(unwatched, client, Uint8Array.of(HELLO_OPCODE));
}

/** Derives a class that calls `hooks`, whether or not a game's own methods call `super`. */
export function hookRoom<Base extends RoomClass>(Room: Base, attach: (room: RoomLike) => RoomHooks): Base {
  if (typeof Room?.prototype?.broadcastPatch !== "function") {
    throw new Error(
      "colyseus-netcode: the first argument of a mixin must be Colyseus's Room class, or a subclass of it.",
    );
  }
  const Parent: Private = Room;
  class NetcodeRoom extends Parent {
    readonly #hooks: RoomHooks;

    constructor(...values: unknown[]) {
      super(...values);
      const hooks = attach(this as Private);
      this.#hooks = hooks;
      this._events?.on("join", (client: ClientLike) => hooks.joined(client));
      this._events?.on("leave", (client: ClientLike) => hooks.left(client));
    }

    get roomName(): string {
      return super.roomName;
    }

    // The matchmaker sets this once, after the game's class fields exist and before onCreate.
    set roomName(name: string) {
      super.roomName = name;
      const { onCreate, onDispose } = this;
      this.onCreate = async (...values: unknown[]) => {
        await onCreate?.apply(this, values);
        this.#hooks.created();
      };
      this.onDispose = async () => {
        try {
          return await onDispose?.call(this);
        } finally {
          await this.#hooks.disposed();
        }
      };
    }

    _onMessage(client: ClientLike, data: Uint8Array): void {
      const isDelayed = isLatencySimulated(this as Private);
      if (!data || !this.#hooks.claims(data)) {
        const wasJoined = isJoined(client);
        super._onMessage(client, data);
        if (wasJoined) return;
        if (isDelayed) this.#delay(client);
        else this.#hooks.joining(client);
      } else if (isDelayed) this.#delay(client, Uint8Array.from(data));
      else this.#receive(client, data);
    }

    /** Shares the delay that `simulateLatency` gives Colyseus's own messages. With no `data`, it was one of those. */
    #delay(client: ClientLike, data?: Uint8Array): void {
      const arrived = () => (data ? this.#receive(client, data) : this.#hooks.joining(client));
      sendDecoy(this as Private, client.sessionId, arrived);
    }

    [INHERITED_HANDLER](): unknown {
      return super._onMessage;
    }

    #receive(client: Private, data: Uint8Array): void {
      if (client.state === JOINED || client.state === JOINING) this.#hooks.received(client, data);
    }

    // Every transport asks this of a new connection, and then calls `_onJoin`.
    hasReservedSeat(sessionId: string, ...rest: unknown[]): boolean {
      return this.#hooks.lanes.expects(sessionId) || super.hasReservedSeat(sessionId, ...rest);
    }

    _onJoin(client: ClientLike, ...rest: unknown[]): Promise<void> {
      if (this.#hooks.lanes.adopts(client)) return Promise.resolve();
      this.#hooks.connected(client);
      return super._onJoin(client, ...rest);
    }

    _onLeave(client: ClientLike, code?: number): Promise<void> {
      if (this.clients.includes(client)) this.#hooks.leaving(client);
      return super._onLeave(client, code);
    }

    disconnect(...values: unknown[]): Promise<unknown> {
      this.#hooks.closing();
      return super.disconnect(...values);
    }

    setSerializer(serializer: object): void {
      Object.defineProperty(this, SERIALIZER, { value: serializer, configurable: true });
      super.setSerializer(serializer);
    }

    broadcastPatch(): boolean {
      return this.#hooks.patch(() => super.broadcastPatch());
    }
  }
  return NetcodeRoom as Private;
}
