import type { TrackedType } from "../../definition/tracked-type.js";
import type { LiveState } from "../../rewind/recorder.js";

/** An entity of the live state, and where it is kept. */
export interface Member {
  readonly layout: TrackedType;
  readonly id: string;
  readonly entity: object;
}

/** A map, array or set, of Schema's or the language's. */
interface Collection extends Partial<Pick<Map<unknown, object>, "size" | "get" | "set" | "has" | "forEach">> {
  readonly [place: number]: object | undefined;
  readonly length?: number;
  entries(): Iterator<[unknown, object | undefined]>;
}

/** Finds live entities by id, and their types and ids by entity. Many that are added in one frame cost one search. */
export class LiveMembers {
  private readonly indexes: TypeIndex[];

  constructor(
    private readonly layouts: readonly TrackedType[],
    private readonly live: Pick<LiveState, "sourceOf" | "idOf">,
  ) {
    this.indexes = layouts.map((layout) => new TypeIndex(layout, live.idOf));
  }

  find(layout: TrackedType, id: string): object | undefined {
    return this.indexes[layout.index].find(this.sourceOf(layout), id);
  }

  /** Undefined if none of these types has the entity. */
  of(entity: object, layouts = this.layouts): Member | undefined {
    for (const isThorough of [false, true]) {
      for (const layout of layouts) {
        const index = this.indexes[layout.index];
        const source = this.sourceOf(layout);
        if (!source?.forEach) {
          if (source === entity) return { layout, id: layout.name, entity };
          continue;
        }
        if (isThorough && index.holds(source, entity)) index.readAll(source);
        const id = index.idOf(source, entity);
        if (id !== undefined) return { layout, id, entity };
      }
    }
    return undefined;
  }

  /** Call at each frame. A paused iterator keeps every table that its map has since outgrown. */
  dropIterators(): void {
    for (const index of this.indexes) index.dropIterator();
  }

  private sourceOf(layout: TrackedType): Collection | undefined {
    return (this.live.sourceOf(layout) ?? undefined) as Collection | undefined;
  }
}

/** Where one type's entities were when they were last read. Every answer is checked against the collection. */
class TypeIndex {
  private readonly ids = new WeakMap<object, string>();
  /** Only for an array or a set. */
  private readonly places = new Map<string, { readonly entity: object; readonly place: number }>();
  private source: Collection | undefined;
  /** It is never run past its end, so that it goes on to those that are added later. */
  private entries: Iterator<[unknown, object | undefined]> | undefined;
  private count = 0;

  constructor(
    private readonly layout: TrackedType,
    private readonly nameOf: (entity: object) => string,
  ) {}

  find(source: Collection | undefined, id: string): object | undefined {
    if (!source?.forEach) return id === this.layout.name ? source : undefined;
    this.readAdded(source);
    const known = this.at(source, id);
    if (known || source.set) return known;
    this.readAll(source);
    return this.places.get(id)?.entity;
  }

  idOf(source: Collection, entity: object): string | undefined {
    this.readAdded(source);
    const id = this.ids.get(entity);
    return id !== undefined && this.at(source, id) === entity ? id : undefined;
  }

  holds(source: Collection, entity: object): boolean {
    let holds = false;
    source.forEach?.((other) => {
      holds ||= other === entity;
    });
    return holds;
  }

  readAll(source: Collection): void {
    this.places.clear();
    this.source = source;
    this.entries = source.entries();
    this.count = 0;
    this.readAdded(source);
  }

  dropIterator(): void {
    this.source = this.entries = undefined;
  }

  private readAdded(source: Collection): void {
    if (source !== this.source) return;
    for (const size = source.size ?? source.length ?? 0; this.count < size; this.count++) {
      const [key, entity] = this.entries?.next().value ?? [];
      if (!entity || typeof entity !== "object") continue;
      const id = source.set ? `${key}` : this.nameOf(entity);
      this.ids.set(entity, id);
      if (!source.set) this.places.set(id, { entity, place: this.count });
    }
  }

  private at(source: Collection, id: string): object | undefined {
    if (source.set) return source.get?.(id) ?? (this.layout.stream && source.get?.(Number(id)));
    const { entity, place = -1 } = this.places.get(id) ?? {};
    const isThere = entity && (source.has ? source.has(entity) : source[place] === entity);
    return isThere && this.nameOf(entity) === id ? entity : undefined;
  }
}
