import type { Fields } from "../src/shared/access.js";
import type { History, Life } from "../src/shared/history.js";
import type { Layout } from "../src/shared/layout.js";
import type { Picture } from "../src/shared/picture.js";

/** The plain objects of one type. An id keeps its object for as long as it is drawn. */
export class Drawing {
  readonly entities = new Map<string, Fields>();
  private readonly scratch: Float64Array;
  /** Ids that something else draws, whether or not the picture has them. */
  private readonly pinned = new Set<string>();
  private lives: Life[] = [];
  private targets: Fields[] = [];
  /** What `lives` was listed from. */
  private history: History | undefined;
  private frame = -1;

  constructor(private readonly layout: Layout) {
    this.scratch = new Float64Array(layout.stride);
  }

  draw(picture: Picture): void {
    const { history, view } = picture;
    const table = history.tables[this.layout.index];
    if (history !== this.history || (view.frame !== this.frame && table.changedAt > this.frame)) {
      this.lives = table.lives.filter((life): life is Life => life !== undefined && picture.has(life));
      this.targets = this.lives.map((life) => this.objectFor(life.id));
      if (this.entities.size > this.lives.length) {
        for (const id of this.entities.keys()) {
          if (!table.lifeAt(id, view.frame) && !this.pinned.has(id)) this.entities.delete(id);
        }
      }
    }
    this.history = history;
    this.frame = view.frame;
    const { lives, targets, scratch } = this;
    for (let i = 0; i < lives.length; i++) picture.draw(lives[i], targets[i], scratch);
  }

  pin(id: string): Fields {
    this.pinned.add(id);
    return this.objectFor(id);
  }

  /** The id goes at the next draw, unless the picture has it. */
  unpin(id: string): void {
    if (this.pinned.delete(id)) this.history = undefined;
  }

  private objectFor(id: string): Fields {
    return this.entities.get(id) ?? (this.entities.set(id, {}).get(id) as Fields);
  }
}
