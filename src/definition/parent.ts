/** What `ridesOn` makes. */
export interface ParentSpec<Field extends string = string> {
  /** The tracked types that may be ridden, in the order in which an id is looked for. */
  readonly types: readonly string[];
  /** The rider's field that holds its parent's id. */
  readonly field: Field;
  /** Gives the code that places a type's riders. It is here so that a game without any ships none of it. */
  readonly link: (layout: never, layouts: never, up: string) => object;
}
