import type { Entities, NetcodeDefinition } from "../../src/definition/definition.js";
import { History, Table } from "../../src/history/history.js";
import { Picture, viewAt } from "../../src/history/picture.js";
import { posedHitboxes } from "../../src/hits/posed.js";
import { Scene } from "../../src/hits/scene.js";
import type { PosedHitbox } from "../../src/hits/types.js";

/** A definition and the entities on screen, such as what `connectNetcode` returns. */
export interface Drawn<Game extends NetcodeDefinition = NetcodeDefinition> {
  readonly game: Game;
  readonly entities: Entities<Game>;
}

export const isFlat = ({ layouts }: NetcodeDefinition): boolean => layouts.every((layout) => layout.dimensions === 2);

/**
 * A copy of the values on screen, from which hitboxes are posed on demand. It reads what the game draws, and not the
 * history that the server's picture also comes from, so it would show a difference between the two.
 */
export class DrawnHitboxes {
  private readonly picture: Picture;
  private readonly scene: Scene;

  constructor({ game, entities }: Drawn) {
    // What is drawn is in the world already.
    const layouts = game.layouts.map((layout) => Object.assign(Object.create(layout), { riding: undefined }));
    const tables = layouts.map((layout) => new Table(layout, () => layout.readDrawn));
    const history = new History(tables, 0);
    history.record(0, ({ layout, put }) => {
      if (layout.hitboxes) for (const [id, entity] of entities[layout.name]) put(entity, id);
    });
    this.picture = new Picture(history, viewAt(history, 0));
    this.scene = new Scene(history, game.up);
  }

  of(type: string, id: string): PosedHitbox[] {
    const life = this.scene.rigs.find(({ name }) => name === type)?.table.lifeAt(id, 0);
    return posedHitboxes(this.scene, this.picture, life);
  }
}
