import type { Frame } from "../../history/history.js";
import type { Picture } from "../../history/picture.js";
import { HANDED_BACK_MS } from "../../prediction/handover.js";
import type { Steppable } from "../../prediction/pose.js";
import type { Rewinder } from "../../rewind/rewinder.js";

type Predicted = Steppable & { readonly isOther?: boolean };

/** The entities that a client predicts or lately did, and so may not draw where the picture has them. */
export class Handovers {
  /** Each with the time of the last frame in which it was predicted, and of the last before it was handed back. */
  private readonly predicted = new Map<object, { entity: Predicted; lastMs: number; releasedMs: number }>();

  constructor(
    private readonly past: Rewinder,
    private readonly sessionId: string,
  ) {}

  /** Call with what each stamp says that the client predicts. */
  note(owned: readonly Predicted[], { timeMs }: Frame): void {
    const { predicted, past } = this;
    for (const entity of owned) {
      // Under the map key, an entity cannot change hands.
      if (entity.layout.spec.owner === undefined && !entity.isOther) continue;
      const releasedMs = predicted.get(entity.body)?.releasedMs ?? -Infinity;
      predicted.set(entity.body, { entity, lastMs: timeMs, releasedMs });
    }
    for (const [body, known] of predicted) {
      if (known.lastMs < timeMs) known.releasedMs = known.lastMs;
      if (known.lastMs + HANDED_BACK_MS < past.history.frames[0].timeMs) predicted.delete(body);
    }
  }

  /** Whether the client may have drawn an entity that was not its own off its place in this picture. */
  affect(picture: Picture): boolean {
    for (const { entity, lastMs, releasedMs } of this.predicted.values()) {
      if (picture.timeMs >= lastMs + HANDED_BACK_MS) continue;
      // While it is predicted, it is tested in the present, and verdicts say that instead.
      if (entity.isOther && lastMs > releasedMs) continue;
      const life = picture.history.tables[entity.layout.index].lifeAt(entity.id, picture.view.frame);
      if (!life) continue;
      // It may be the client's again by now, and not have been when the client drew it.
      if (picture.timeMs < releasedMs + HANDED_BACK_MS || this.past.ownerOf(life) !== this.sessionId) return true;
    }
    return false;
  }
}
