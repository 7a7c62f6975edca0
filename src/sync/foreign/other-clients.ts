import { definesInput, takeInputs } from "../../colyseus/predict-inputs.js";
import { type ClientLike, isJoined, type RoomLike } from "../../colyseus/room.js";
import type { Frame } from "../../history/history.js";
import type { PingLine } from "../../server/ping-line.js";
import type { LinkStatus } from "../../wire/handshake.js";
import { ForeignPlayer, type ForeignRoom, type ForeignSession } from "./foreign-player.js";
import { warnOfUnreceived } from "./notice.js";
import { DEFAULT_DELAY_MS, type OtherClientsOptions } from "./options.js";

export interface MixedRoom extends ForeignRoom {
  readonly port: { readonly room: RoomLike; lineOf(client: ClientLike): PingLine | undefined };
  readonly sessions: ReadonlyMap<string, ForeignSession>;
  readonly events: { emit(name: "status", client: ClientLike, status: LinkStatus): void };
}

/** A room's clients that do not run the package. */
export class OtherClients {
  private readonly players = new WeakMap<ForeignSession, ForeignPlayer>();

  /** `options` are undefined in a room that has not said that it expects any. */
  constructor(
    private readonly room: MixedRoom,
    private readonly options: OtherClientsOptions | undefined,
  ) {}

  /** Where `step` moves them, it does so from their joining, so that one who sends nothing cannot hang in the air. */
  get areStepped(): boolean {
    return this.options !== undefined;
  }

  start(): void {
    const { port, past } = this.room;
    const { game } = past;
    const { codec } = game;
    if (this.options && definesInput(port.room)) {
      throw new Error(
        "withNetcode: with otherClients, the mixin steps every client, so defineInput would move some twice. " +
          "Remove the room's own call, and give its class as otherClients: { input }.",
      );
    }
    if (this.options || definesInput(port.room)) warnOfUnreceived(game);
    if (!this.options?.input || !codec) return;
    takeInputs(port.room, this.options.input, game.tickRate, (client) => {
      // A client has no session until `onJoin` has let it in, and none of its messages are read before that.
      let receiver: ReturnType<ForeignPlayer["receiver"]> | undefined;
      return {
        receive: (...input) => {
          const session = this.room.sessions.get(client.sessionId);
          if (session && isJoined(client)) (receiver ??= this.of(session).receiver(codec)).receive(...input);
        },
        acknowledged: () => receiver?.acknowledged() ?? 0,
      };
    });
  }

  of(session: ForeignSession): ForeignPlayer {
    let player = this.players.get(session);
    if (!player) {
      const { delayMs = DEFAULT_DELAY_MS, holdMs = Infinity } = this.options ?? {};
      player = new ForeignPlayer(session, this.room, delayMs, holdMs);
      this.players.set(session, player);
    }
    return player;
  }

  setInput(sessionId: string, values: unknown): void {
    const { codec } = this.room.past.game;
    if (!codec) throw new Error("setInput(): the definition has no input.");
    if (!this.options) throw new Error("setInput(): give withNetcode { otherClients: true } first.");
    const session = this.room.sessions.get(sessionId);
    if (session) this.of(session).setInput(codec, values);
  }

  /** Only a room that expects such clients counts them as connected. */
  linkOf(session: ForeignSession): { connected: boolean; silent: boolean } {
    const { isPresent, isSilent } = this.of(session);
    return { connected: isPresent && this.areStepped, silent: isPresent && isSilent };
  }

  /** Call after each patch. */
  ping(frame: Frame): void {
    const { port, sessions, events } = this.room;
    for (const client of port.room.clients) {
      const session = sessions.get(client.sessionId);
      const line = session && !session.hasSaidHello && isJoined(client) && port.lineOf(client);
      if (!line) continue;
      const player = this.of(session);
      if (player.ping(client, line, frame)) events.emit("status", client, player.isSilent ? "silent" : "connected");
    }
  }
}
