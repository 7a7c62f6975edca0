import { blanks, type Fields } from "../definition/access.js";
import type { TrackedType } from "../definition/tracked-type.js";
import type { History, Life } from "./history.js";
import type { Picture } from "./picture.js";

/** One for all types and connections, so that a game's drawing code meets few hidden classes. */
const blank = /* @__PURE__ */ blanks();

/** The plain objects of one type. An id keeps its object for as long as it is drawn. */
export class Drawing {
  readonly entities = new Map<string, Fields>();
  /** If set, gets each id that comes or goes, with the object that it had before the first such change. */
  changes: Map<string, Fields | undefined> | undefined;
  /** Ids that are left out, because something else stands for them. */
  readonly hidden = new Set<string>();
  private readonly scratch: Float64Array;
  /** Ids that something else draws, whether or not the picture has them. */
  private readonly pinned = new Set<string>();
  /** By slot: the life that was last drawn, and its object. */
  private readonly lives: (Life | undefined)[] = [];
  private readonly targets: (Fields | undefined)[] = [];
  /** What `lives` is from. */
  private history: History | undefined;

  /** `report` is told what the game's code throws. */
  constructor(
    readonly layout: TrackedType,
    readonly report = (error: unknown): void => {
      throw error;
    },
  ) {
    this.scratch = new Float64Array(layout.stride);
  }

  draw(picture: Picture): void {
    const { lives, targets } = this;
    const table = picture.history.tables[this.layout.index];
    if (picture.history !== this.history) {
      this.history = picture.history;
      lives.length = targets.length = 0;
      for (const id of this.entities.keys()) this.dropIfAbsent(id, picture);
    }
    for (let slot = 0; slot < table.lives.length; slot++) {
      const candidate = table.lives[slot];
      const life = candidate !== undefined && this.shows(picture, candidate) ? candidate : undefined;
      const before = lives[slot];
      if (life !== before || slot === lives.length) {
        if (before) this.dropIfAbsent(before.id, picture);
        lives[slot] = life;
        targets[slot] = life && this.objectFor(life.id);
      }
      if (life !== undefined) this.drawLife(picture, life, slot);
    }
  }

  /** Draws riders again, once the picture has been told where predicted parents are. */
  followParents(picture: Picture): void {
    if (!picture.moved || !this.layout.riding) return;
    this.lives.forEach((life, slot) => {
      if (life && !this.pinned.has(life.id)) this.drawLife(picture, life, slot);
    });
  }

  pin(id: string): Fields {
    this.pinned.add(id);
    return this.objectFor(id);
  }

  /** The id goes, unless a picture is given that has it. */
  unpin(id: string, picture?: Picture): void {
    this.pinned.delete(id);
    if (picture) this.dropIfAbsent(id, picture);
    else this.drop(id);
  }

  clear(): void {
    for (const id of this.entities.keys()) this.drop(id);
  }

  private shows(picture: Picture, life: Life): boolean {
    return picture.has(life) && (this.hidden.size === 0 || !this.hidden.has(life.id));
  }

  private drawLife(picture: Picture, life: Life, slot: number): void {
    try {
      picture.draw(life, this.targets[slot] as Fields, this.scratch);
    } catch (error) {
      // From `simulate`. The entity stays where its frame has it.
      this.report(error);
    }
  }

  private dropIfAbsent(id: string, picture: Picture): void {
    const life = picture.history.tables[this.layout.index].lifeAt(id, picture.view.frame);
    if (!(life && this.shows(picture, life)) && !this.pinned.has(id)) this.drop(id);
  }

  private objectFor(id: string): Fields {
    if (!this.entities.has(id)) {
      this.noteChange(id);
      this.entities.set(id, blank());
    }
    return this.entities.get(id) as Fields;
  }

  private drop(id: string): void {
    this.noteChange(id);
    this.entities.delete(id);
  }

  private noteChange(id: string): void {
    if (this.changes?.has(id) === false) this.changes.set(id, this.entities.get(id));
  }
}
