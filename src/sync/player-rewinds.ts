import type { Picture } from "../history/picture.js";
import type { Claim, Rewinder } from "../rewind/rewinder.js";
import type { Rewind } from "../weapons/rewind.js";
import type { DrawnParent } from "../wire/packet.js";
import type { Adjustment } from "../wire/shot-report.js";
import type { ActionSeeds } from "./input/action-seeds.js";
import type { SharedWorld, Sharer } from "./input/shared-world.js";
import { moveParents } from "./proof/drawn-parents.js";
import { Handovers } from "./proof/handovers.js";
import type { PictureCheck } from "./proof/picture-check.js";
import type { ViewJudge } from "./view-judge.js";

/** What a client says of its screen beside the view: its hash of those frames, and where it drew what it predicts. */
export interface Aim {
  digest: number;
  behindTicks: number;
  parents?: DrawnParent[];
}

interface Player extends Sharer {
  readonly views: ViewJudge;
  readonly check: PictureCheck;
  readonly hasSaidHello: boolean;
}

/** Turns one player's claims into pictures, and says why one may not be what they drew. */
export class PlayerRewinds {
  readonly handovers: Handovers;

  constructor(
    private readonly room: { readonly past: Rewinder; readonly shared: SharedWorld | undefined },
    private readonly player: Player,
    private readonly seeds: ActionSeeds,
  ) {
    this.handovers = new Handovers(room.past, player.id);
  }

  /** For `step`, which even on the `off` tier reads what its player saw. Otherwise every bump would be a correction. */
  look(claim: Claim): Picture {
    return this.room.past.grant(claim, this.player.id, true).picture;
  }

  /** The same, with the player's own vehicles where they drew them. */
  screen(claim: Claim, { parents }: Aim): Picture {
    const picture = this.look(claim);
    moveParents(this.room.past, picture, this.player.id, parents);
    return picture;
  }

  /** For a shot. With no `aim`, the client did not know that its input would need one. */
  rewind(claim: Claim, aim: Aim | undefined, seeds: string, action: Rewind["action"]): Rewind {
    const { player } = this;
    const { past, shared } = this.room;
    const granted = past.grant(claim, player.id, player.views.compensates(claim));
    if (granted.adjusted === "latency") past.refuse(player.id, "stale-view");
    const { picture } = granted;
    const doubt = moveParents(past, picture, player.id, aim?.parents) ? undefined : "handover";
    const unaimed = action && player.hasSaidHello ? "unpredicted" : "estimated";
    const adjusted = granted.adjusted ?? (aim ? (this.doubtOf(picture, aim.digest) ?? doubt) : unaimed);
    const firedMs = (picture.to ?? picture.from)?.timeMs;
    const rewind = Object.assign(granted, { adjusted, firedMs, seed: this.seeds.forAction(seeds), action });
    return shared?.inPresent(player, rewind, aim?.behindTicks ?? 0) ?? rewind;
  }

  /** Why a granted picture may not be what was drawn. That changes only a verdict's label, so a lie gains nothing. */
  private doubtOf(picture: Picture, digest: number): Adjustment | undefined {
    if (!this.player.check.matches(picture.view, digest)) return "mismatch";
    return this.handovers.affect(picture) ? "handover" : undefined;
  }
}
