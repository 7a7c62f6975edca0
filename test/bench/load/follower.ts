import { Channel } from "../../../client-sdk/connection/channel.js";
import { Uplink } from "../../../client-sdk/sync/uplink.js";
import { encodeAction } from "../../../src/wire/packet.js";
import { readStamp } from "../../../src/wire/stamp.js";
import { clientOf } from "../../support/internals.js";
import type { Pilot } from "../arena.js";

const TICK_MS = 1000 / 60;
const STEADY_PACER = { isSettled: true, gain() {} };

/**
 * A bot that sends what an honest client does, but decodes, predicts and draws nothing: it has the views and hashes of
 * `leader`, a real client in its room. So one process can play a thousand.
 */
export function follow(room, leader): Pilot {
  const { game, stream } = clientOf(leader);
  const { history, digests } = stream.receiver;
  let firstMs: number | undefined;
  let firstFrame: number | undefined;
  let words = game.codec.initial;
  let sinceShotMs = 0;
  let shown;
  const channel = new Channel(room, {
    model: "Netcode",
    fingerprint: game.fingerprint,
    welcome() {},
    message(reader) {
      const { elapsedMs, nonce, extras } = readStamp(reader);
      firstMs ??= elapsedMs;
      uplink.stamped(nonce);
      uplink.askedInputs = extras?.batch ?? uplink.askedInputs;
    },
    fail(error) {
      throw error;
    },
  });
  const uplink = new Uplink(game, channel, 1);
  const ownView = () => ({ ...shown, frame: shown.frame - firstFrame });
  return {
    frame(_, controls) {
      if (history.newest?.timeMs >= firstMs) firstFrame ??= history.frameAt(firstMs).number;
      if (!(stream.picture?.view.frame >= firstFrame)) return;
      shown = stream.picture.view;
      sinceShotMs += TICK_MS;
      words = game.codec.quantise(controls, words);
      uplink.advance(TICK_MS, true, STEADY_PACER);
      uplink.packets.input(words, ownView());
      uplink.unsentInputs++;
      uplink.flushIfDue();
    },
    fire(shot) {
      if (!shown) return;
      uplink.addPong();
      const aim = { view: ownView(), digest: digests.ofView(shown), behindTicks: 0 };
      uplink.packets.action(encodeAction("fire", shot), Math.round(sinceShotMs), aim);
      uplink.flush();
      sinceShotMs = 0;
    },
  };
}
