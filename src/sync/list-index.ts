/** An array or a set, of Schema's or the language's. */
interface List {
  readonly [place: number]: object | undefined;
  forEach(visit: (entity: object | undefined, place: unknown) => void): void;
  has?(entity: object): boolean;
}

/** Finds a live list's members by id. It goes through the list only when the one asked for is not where it was. */
export class ListIndex {
  private readonly known = new Map<string, { readonly entity: object; readonly place: unknown }>();

  constructor(private readonly idOf: (entity: object) => string) {}

  find(list: List, id: string): object | undefined {
    const { known, idOf } = this;
    const last = known.get(id);
    const isThere = last && (list.has ? list.has(last.entity) : list[last.place as number] === last.entity);
    if (isThere && idOf(last.entity) === id) return last.entity;
    known.clear();
    list.forEach((entity, place) => {
      if (entity) known.set(idOf(entity), { entity, place });
    });
    return known.get(id)?.entity;
  }
}
