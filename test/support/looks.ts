import { expect } from "vitest";
import { clientOf, rewindOf } from "./internals.js";

const plain = (entities, skips) =>
  Object.fromEntries(
    Object.entries(entities).map(([type, map]) => [
      type,
      Object.fromEntries([...map].filter(([id]) => !skips(type, id)).map(([id, e]) => [id, structuredClone(e)])),
    ]),
  );

/** Compares what clients draw with what a room rewinds to. Each `look` is an action with the picture of its moment. */
export class Looks {
  /** `{ drawn, rewound, by }`, where `rewound` is set once the room has had the action. */
  all = [];

  constructor(room) {
    room.netcode.onAction("look", (_client, index, seen) => {
      const look = this.all[index];
      look.adjusted = rewindOf(seen).adjusted;
      look.rewound = plain(seen.entities, (type, id) => look.own.has(`${type}/${id}`));
    });
  }

  look(net) {
    if (!clientOf(net).picture || !net.connected) return;
    const own = new Set();
    for (const { layout, id } of clientOf(net).stream.predictor.entities) own.add(`${layout.name}/${id}`);
    const drawn = plain(net.entities, (type, id) => own.has(`${type}/${id}`));
    net.send("look", this.all.push({ by: net.room.sessionId, own, drawn }) - 1);
  }

  /** Makes a player of `simulate` look at every third render frame, after running `play`. */
  follow(player, play = (_nowMs) => {}) {
    let frames = 0;
    player.onFrame = (nowMs) => {
      play(nowMs);
      if (++frames % 3 === 0) this.look(player.net);
    };
    return player;
  }

  /** The looks that the room granted as they were asked for. */
  get exact() {
    return this.all.filter((look) => look.rewound && !look.adjusted);
  }

  /** Each value that was drawn for one entity, in order. */
  drawnOf(type, id, by?) {
    return this.all.flatMap((look) => ((by ?? look.by) === look.by && look.drawn[type][id]) || []);
  }

  /** `mayAdjust` is for real sockets, where a busy machine can push a view past the fairness limits. */
  expectRewoundAsDrawn({ atLeast = 30, mayAdjust = false } = {}) {
    if (!mayAdjust) expect(this.all.flatMap((look) => look.adjusted ?? [])).toEqual([]);
    expect(this.exact.length).toBeGreaterThanOrEqual(atLeast);
    for (const { rewound, drawn } of this.exact) expect(rewound).toEqual(drawn);
  }
}

/** Picks the next of `values` every `everyMs`. */
export const cycle = (nowMs, everyMs, values) => values[Math.floor(nowMs / everyMs) % values.length];

export const OPTIONS = { maxRewindMs: 500 };
