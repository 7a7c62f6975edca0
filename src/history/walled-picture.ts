import type { View } from "../wire/view.js";
import type { History, Life } from "./history.js";
import { Picture, type Visible } from "./picture.js";

/**
 * A client's picture, with what line of sight kept from it at the same moment. Queries find those too, since a blast or
 * a bullet may pass where sight does not. `entities` still has only what was drawn.
 */
export class WalledPicture extends Picture {
  constructor(
    history: History,
    view: View,
    visibleAt: ((frame: number) => Visible | undefined) | undefined,
    private readonly hidden: Visible,
  ) {
    super(history, view, visibleAt);
  }

  override at(view: View): Picture {
    return new WalledPicture(this.history, view, this.visibleAt, this.hidden);
  }

  hides(life: Life): boolean {
    return this.hidden[life.table.layout.index]?.has(life.slot) === true && !super.sees(0, life);
  }

  protected override sees(which: number, life: Life): boolean {
    return super.sees(which, life) || this.hides(life);
  }
}

/** Whether a picture has a life that its viewer was not sent. Nothing but a hit may tell the viewer of such a one. */
export const isBehindWalls = (picture: Picture, life: Life): boolean =>
  picture instanceof WalledPicture && picture.hides(life);
