// Hashes of what a client holds. Both sides compute them, to prove that they have the same frames.

import { mix } from "../base/hash.js";
import type { View } from "../wire/view.js";
import type { Frame, History, Life } from "./history.js";
import { Picture, ridingOf, type Visible } from "./picture.js";

function fold(hash: number, word: number): number {
  const bits = Math.imul(hash ^ word, 0x9e3779b1);
  return bits ^ (bits >>> 15);
}

function foldText(seed: number, text: string): number {
  let hash = fold(seed, text.length);
  for (let i = 0; i < text.length; i++) hash = fold(hash, text.charCodeAt(i));
  return hash;
}

/** Visits each life that a viewer has in a frame, with a hash of its type and id, and one of those and its fields. */
function forEachHash(
  history: History,
  frame: Frame,
  visible: Visible | undefined,
  visit: (life: Life, key: number, hash: number, place: number) => void,
): void {
  for (const { layout, lives } of history.tables) {
    const subset = visible?.[layout.index];
    const row = subset?.offsets && new Float64Array(layout.stride);
    const words = new Int32Array((row ?? frame.rows[layout.index]).buffer);
    const held = frame.held[layout.index];
    const wordCount = 2 * layout.stride;
    const heldCount = layout.held.length;
    for (let place = 0, count = (subset?.slots ?? lives).length; place < count; place++) {
      const slot = subset ? subset.slots[place] : place;
      const life = lives[slot];
      if (!life || life.born > frame.number || life.last < frame.number) continue;
      const key = foldText(fold(1, layout.index), life.id);
      let hash = key;
      if (row) subset.readRow(life, frame, row, place);
      for (let k = 0, at = row ? 0 : slot * wordCount; k < wordCount; k++) hash = fold(hash, words[at + k]);
      for (let k = 0; k < heldCount; k++) {
        const value = held[slot * heldCount + k];
        hash = typeof value === "number" && value === (value | 0) ? fold(hash, value) : foldText(~hash, `${value}`);
      }
      visit(life, key >>> 1, fold(hash, key) >>> 1, place);
    }
  }
}

/** A few digits of a sum of hashes. Two sums that share them by chance will not in the next frame. */
export const shortSum = (sum: number, frame: Frame): number => mix(sum | 0, frame.timeMs | 0) % 10_000;

/** A frame's entities and their hashes, dealt into groups in the same way on both sides. */
export function groupHashes(history: History, frame: Frame, visible: Visible | undefined, count: number) {
  const groups = Array.from({ length: count }, () => ({ sum: 0, members: [] as [life: Life, hash: number][] }));
  forEachHash(history, frame, visible, (life, key, hash) => {
    groups[key % count].sum += hash;
    groups[key % count].members.push([life, hash]);
  });
  return groups;
}

interface Digest {
  readonly number: number;
  readonly count: number;
  /** Of every entity and its fields. A sum, because the sides hold entities in different orders. */
  readonly sum: number;
  /** Of the entities that do not go on from the frame before, and so do not blend. */
  readonly begun: number;
}

/** The hashes of one viewer's frames. Each is computed when it is first needed, and only once. */
export class Digests {
  private readonly known = new WeakMap<Frame, Digest>();

  constructor(
    readonly history: History,
    readonly visibleAt?: (frame: number) => Visible,
  ) {}

  of(frame: Frame): Digest {
    const { number } = frame;
    let digest = this.known.get(frame);
    if (digest?.number === number) return digest;
    const before = this.visibleAt?.(number - 1);
    const sums = new Int32Array(3);
    forEachHash(this.history, frame, this.visibleAt?.(number), ({ born, table, slot }, key, hash, place) => {
      sums[2]++;
      sums[0] += hash;
      if (born === number || before?.[table.layout.index]?.has(slot, place) === false) sums[1] += key;
    });
    digest = { number, count: sums[2], sum: sums[0], begun: sums[1] };
    this.known.set(frame, digest);
    return digest;
  }

  /** 32 bits that cover every frame from which a view's picture is sampled. */
  ofView(view: View): number {
    const { frame, fraction, overMs } = view;
    const first = overMs > 0 ? frame - 1 : frame;
    let hash = 0;
    for (let number = first; number <= frame + Math.ceil(fraction); number++) {
      const held = this.history.frame(number);
      const digest = held && this.of(held);
      if (digest) hash = mix(mix(hash, digest.sum), number > first ? digest.begun : 0);
    }
    for (const { layout } of this.history.frame(frame) ? this.history.tables : []) {
      hash ^= ridingOf(layout)?.digest(new Picture(this.history, view, this.visibleAt)) ?? 0;
    }
    return hash >>> 0;
  }
}
