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

  constructor(private readonly layout: TrackedType) {
    this.model = new StreamModel(layout);
    // Loops are left as the server has them, and wrapped when they are drawn.
    this.write = rowWriter({ ...layout, loops: [] });
  }

  /** With no decoder, the stamp had nothing for any streamed type, and every entity runs on. */
  read(decoder: RangeDecoder | undefined, elapsedMs: number): void {
    const { entities, model } = this;
    let count = 0;
    for (let place = 0; place < entities.length; place++) {
      const sinceMs = model.advance(place, elapsedMs);
      const isSent = decoder?.choice(model.odds, sinceMs > elapsedMs ? SENT_AFTER_PAUSE : SENT_AGAIN);
      if (isSent && decoder?.choice(model.odds, LEAVES)) continue;
      if (count < place) model.move(place, count);
      this.take(isSent ? decoder : undefined, count++, entities[place]);
    }
    entities.length = count;
    while (decoder?.choice(model.odds, ARRIVES)) {
      model.add(count);
      this.take(decoder, count++, { id: decoder.value(), fields: this.blank(), held: [] });
    }
  }

  /** Gives each entity to `put`, with whatever fields Schema has brought for its id. */
  fill(put: (entity: object, id: string) => void, decoded: ReadonlyMap<string, { toJSON?(): object }>): void {
    const { numbers, held } = this.layout;
    for (const { id, fields } of this.entities) {
      const schema = decoded.size > 0 ? decoded.get(id) : undefined;
      for (const key in schema?.toJSON?.()) {
        if (![...numbers, ...held].some(([first]) => first === key)) fields[key] = (schema as Fields)[key];
      }
      put(fields, id);
    }
  }

  private take(decoder: RangeDecoder | undefined, place: number, entity: StreamedEntity): void {
    const { model, layout } = this;
    const { steps } = model;
    if (decoder) {
      for (let k = 0; k < layout.held.length; k++)
        if (model.changes(decoder, k, false)) entity.held[k] = decoder.value();
      model.update(decoder, place, false);
    }
    for (let k = 0; k < steps.length; k++) steps[k] /= layout.stepsPerUnit[k];
    this.write(entity.fields, steps, 0, entity.held, 0);
    this.entities[place] = entity;
  }
}
