import type { Entities, NetcodeDefinition } from "../shared/definition.js";
import type { Rewind } from "./rewind.js";

/** The world as one player saw it. */
export class Seen<Game extends NetcodeDefinition = NetcodeDefinition> {
  constructor(readonly rewind: Rewind) {}

  /** The rewound values, by type and id. */
  get entities(): Entities<Game> {
    return this.rewind.picture.entities as unknown as Entities<Game>;
  }
}
