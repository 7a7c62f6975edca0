import { atLeast } from "../../src/base/columns.js";
import { blanks, type Fields, type RowWriter, rowWriter } from "../../src/definition/access.js";
import type { TrackedType } from "../../src/definition/tracked-type.js";
import { StreamModel } from "../../src/history/stream-model.js";
import type { BitDecoder } from "../../src/wire/bit-coder.js";

/** A new object is a new life. */
interface StreamedEntity {
  readonly id: string;
  /** The tracked fields, in the game's own units. */
  readonly fields: Fields;
  readonly held: unknown[];
}

interface Shape {
  readonly blank: () => Fields;
  readonly write: RowWriter;
}

/** One for all of a type's connections, or the code that reads its entities would slow down with each. */
const shapes = /* @__PURE__ */ new WeakMap<TrackedType, Shape>();

/** The places that are sent, and other lists. They are shared, since one type is read at a time. */
let sent = /* @__PURE__ */ new Int32Array(0);
let listed = sent;

/** Decodes one streamed type, for one connection. */
export class StreamReader {
  private readonly entities: StreamedEntity[] = [];
  private readonly model: StreamModel;
  private readonly shape: Shape;
  private readonly row: Float64Array;
  /** The first key of each tracked field. Schema's copy of one is ignored. */
  private readonly streamedKeys: Set<string>;

  constructor(private readonly layout: TrackedType) {
    this.model = new StreamModel(layout);
    this.row = new Float64Array(layout.stride);
    this.streamedKeys = new Set([...layout.numbers, ...layout.held].map(([first]) => first));
    // Loops are left as the server has them, and wrapped when they are drawn.
    this.shape = shapes.get(layout) ?? { blank: blanks(), write: rowWriter({ ...layout, loops: [] }) };
    shapes.set(layout, this.shape);
  }

  /** With no decoder, the stamp had nothing for any streamed type, and every entity runs on. */
  read(decoder: BitDecoder | undefined, elapsedMs: number): void {
    const { entities, model, layout } = this;
    model.advance(elapsedMs);
    if (!decoder) return;
    sent = atLeast(sent, model.count);
    listed = atLeast(listed, model.count);
    for (let i = decoder.list(model.count, listed); i-- > 0; ) {
      model.remove(listed[i]);
      entities[listed[i]] = entities[model.count];
      entities.pop();
    }
    const count = decoder.list(model.count, sent);
    if (count > 0) {
      for (const k of layout.held.keys()) {
        for (const i of listed.subarray(0, decoder.list(count, listed))) entities[sent[i]].held[k] = decoder.value();
      }
      model.update(decoder, sent, count);
      for (let i = decoder.list(count, listed); i-- > 0; ) model.halt(sent[listed[i]]);
    }
    for (let left = decoder.whole(0); left > 0; left--) {
      entities.push({ id: decoder.value(), fields: this.shape.blank(), held: layout.held.map(() => decoder.value()) });
      model.add(decoder);
    }
  }

  /** Gives each entity to `put`, with whatever fields Schema has brought for its id. */
  fill(put: (entity: object, id: string) => void, decoded: ReadonlyMap<string, { toJSON?(): object }>): void {
    const { entities, model, row } = this;
    const { write } = this.shape;
    for (let place = 0; place < entities.length; place++) {
      const { id, fields, held } = entities[place];
      model.readRow(place, row);
      write(fields, row, 0, held, 0);
      const schema = decoded.size > 0 && decoded.get(id);
      if (schema) {
        for (const key in schema.toJSON?.()) if (!this.streamedKeys.has(key)) fields[key] = (schema as Fields)[key];
      }
      put(fields, id);
    }
  }
}
