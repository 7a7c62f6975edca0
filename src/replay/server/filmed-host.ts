import { NetcodeHost } from "../../room/netcode-host.js";
import { KillCams } from "./kill-cams.js";
import { recordState } from "./record-state.js";
import { Witness } from "./witness.js";

/** A state-sync host that also notes what its clients look at, for replays and kill cams. */
export class FilmedHost extends NetcodeHost {
  readonly witness: Witness = new Witness(this);
  readonly killCams: KillCams = new KillCams(this, this.witness);
  readonly recording = this.settings.record ? recordState(this.settings.record, this, this.witness) : undefined;

  override step(...values: Parameters<NetcodeHost["step"]>): void {
    const [session, , number, picture] = values;
    if (number !== undefined) this.witness.stepped(session, picture);
    super.step(...values);
  }
}
