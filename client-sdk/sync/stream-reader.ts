import { blanks, type Fields, type RowWriter, rowWriter } from "../../src/definition/access.js";
import type { TrackedType } from "../../src/definition/tracked-type.js";
import { ARRIVES, LEAVES, SENT_AFTER_PAUSE, SENT_AGAIN, StreamModel } from "../../src/history/stream-model.js";
import type { RangeDecoder } from "../../src/wire/range-coder.js";

/** A new object is a new life. */
interface StreamedEntity {
  readonly id: string;
  /** The tracked fields, in the game's own units. */
  readonly fields: Fields;
  readonly held: unknown[];
}

/** Decodes one streamed type, for one connection. */
export class StreamReader {
  private readonly entities: StreamedEntity[] = [];
  private readonly model: StreamModel;
  private readonly blank = blanks();
  private readonly write: RowWriter;
  private readonly row: Float64Array;
  /** The first key of each tracked field. Schema's copy of one is ignored. */
  private readonly streamedKeys: Set<string>;

  constructor(private readonly layout: TrackedType) {
    this.model = new StreamModel(layout);
    this.row = new Float64Array(layout.stride);
    this.streamedKeys = new Set([...layout.numbers, ...layout.held].map(([first]) => first));
    // Loops are left as the server has them, and wrapped when they are drawn.
    this.write = rowWriter({ ...layout, loops: [] });
  }

  /** With no decoder, the stamp had nothing for any streamed type, and every entity runs on. */
  read(decoder: RangeDecoder | undefined, elapsedMs: number): void {
    const { entities, model } = this;
    model.advance(entities.length, elapsedMs);
    for (let place = entities.length - 1; place >= 0; place--) {
      const isSent = decoder?.choice(model.odds, model.sinceMs[place] > elapsedMs ? SENT_AFTER_PAUSE : SENT_AGAIN);
      if (isSent && decoder?.choice(model.odds, LEAVES)) {
        entities[place] = entities[entities.length - 1];
        model.move(--entities.length, place);
      } else this.take(isSent ? decoder : undefined, place);
    }
    while (decoder?.choice(model.odds, ARRIVES)) {
      model.add(entities.length);
      this.take(decoder, entities.push({ id: decoder.value(), fields: this.blank(), held: [] }) - 1);
    }
  }

  /** Gives each entity to `put`, with whatever fields Schema has brought for its id. */
  fill(put: (entity: object, id: string) => void, decoded: ReadonlyMap<string, { toJSON?(): object }>): void {
    for (const { id, fields } of this.entities) {
      const schema = decoded.size > 0 ? decoded.get(id) : undefined;
      for (const key in schema?.toJSON?.()) {
        if (!this.streamedKeys.has(key)) fields[key] = (schema as Fields)[key];
      }
      put(fields, id);
    }
  }

  private take(decoder: RangeDecoder | undefined, place: number): void {
    const { model, layout, row } = this;
    const { fields, held } = this.entities[place];
    if (decoder) {
      for (let k = 0; k < layout.held.length; k++) if (model.changes(decoder, k, false)) held[k] = decoder.value();
      model.update(decoder, place, model.expected, false);
    }
    for (let k = 0; k < row.length; k++) row[k] = model.expected[place * row.length + k] / layout.stepsPerUnit[k];
    this.write(fields, row, 0, held, 0);
  }
}
