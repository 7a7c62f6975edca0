import { envelopeBytes } from "../../src/server/envelope.js";
import { ByteReader, ByteWriter } from "../../src/wire/bytes.js";
import { encodeAction, PacketReader, PacketWriter, PLAYS_KILL_CAMS } from "../../src/wire/packet.js";
import { clientOf } from "./internals.js";

/** Colyseus's envelope round each of our messages from a client that sends no checks. */
export const ENVELOPE = [17, 0xa3, 95, 95, 110];

export const contentOf = (bytes) => bytes.subarray(envelopeBytes(bytes));

export const isOurs = (bytes) => envelopeBytes(bytes) > 0 && contentOf(bytes).length > 0;

export const wrap = (bytes) => Uint8Array.from([...ENVELOPE, ...bytes]);

/** A message without its check, so that it can be repeated, held back or dropped unnoticed. */
export const unchecked = (bytes) => (envelopeBytes(bytes) ? wrap(contentOf(bytes)) : bytes);

/** Hears each message of ours that reaches a client. Call it after connecting. */
export function overhear(room, listener) {
  const { dispatchMessage } = room;
  room.dispatchMessage = (type, bytes) => {
    listener(Uint8Array.from(bytes));
    dispatchMessage.call(room, type, bytes);
  };
}

/** Makes a client dishonest: each record that it sends is replaced by `rewrite(record)`, a list. Call before it sends any.
 * An action with no `digest` gets the right one for its view. */
export function forge(player, game, rewrite) {
  const bytes = new ByteWriter();
  const reader = new PacketReader(game);
  const writer = new PacketWriter(game, bytes);
  player.connection.tamper((message) => {
    if (!isOurs(message)) return [unchecked(message)];
    let parents: unknown;
    for (const record of reader.read(new ByteReader(contentOf(message)), 0, Infinity).flatMap(rewrite)) {
      const drawn = { parents };
      parents = record.parents;
      if (record.kind === "parents") continue;
      if (record.kind === "pong") writer.pong(record.nonce, record.heldMs);
      else if (record.kind === "report") writer.report(record.view);
      else if (record.kind === "input")
        writer.input(record.words, record.view, record.aim && { ...record.aim, ...drawn });
      else if (record.kind === "mismatch") writer.mismatch();
      else if (record.kind === "kill-cams") bytes.byte(PLAYS_KILL_CAMS);
      else if (record.kind === "listing") writer.listing(record.listing);
      else {
        const digest =
          record.digest ?? (record.view && clientOf(player.net).stream.receiver.digests.ofView(record.view));
        const aim = record.view && { view: record.view, digest, behindTicks: record.behindTicks ?? 0, ...drawn };
        writer.action(encodeAction(record.name, record.payload), record.sinceMs, aim, record.isEarlier);
      }
    }
    const forged = bytes.length > 0 ? [wrap(bytes.bytes())] : [];
    bytes.reset();
    return forged;
  });
}

/** A record whose view is some frames older. */
export const aged = (record, frames) =>
  record.view
    ? {
        ...record,
        digest: undefined,
        view: {
          ...record.view,
          frame: Math.max(0, record.view.frame - frames),
          fraction: record.view.frame < frames ? 0 : record.view.fraction,
        },
      }
    : record;

/** As a script in the page would: all that arrives reaches the game `ms()` late. The socket still answers pings. */
export function delayArrivals(player, ms) {
  const { events } = player.connection.room.connection.transport;
  const { onmessage } = events;
  let lastMs = 0;
  events.onmessage = (event) => {
    lastMs = Math.max(lastMs, Math.ceil(performance.now() + ms()));
    setTimeout(() => onmessage(event), lastMs - Math.floor(performance.now()));
  };
}

/** Makes the server's end of a socket act as behind a proxy that answers pings itself, or with `null` as one with none. */
export function answerPings(room, player, afterMs) {
  const { ref } = room.clients.getById(player.id);
  const answer = (bytes) => ref.emit("pong", Buffer.from(bytes));
  ref.ping = afterMs === null ? undefined : (bytes) => setTimeout(() => answer(bytes), afterMs);
}
