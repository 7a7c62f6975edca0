import { hasFilters } from "../colyseus/views.js";
import { KillCams } from "../replay/server/kill-cams.js";
import { recordState } from "../replay/server/record-state.js";
import { type LoggedRoom, Witness } from "../replay/server/witness.js";
import type { RoomPort } from "./port.js";
import type { Session } from "./session.js";
import type { Settings } from "./settings.js";
import { ShotInspector } from "./shot-inspector.js";

/** What watches a room's play, and changes none of it. Each part is made only in a room that uses it. */
export class AddOns {
  readonly recording: ReturnType<typeof recordState> | undefined;
  private viewLog: Witness | undefined;
  private cams: KillCams | undefined;

  constructor(
    private readonly room: Omit<LoggedRoom, "clients"> & { readonly clients: ReadonlyMap<string, Session> },
    private readonly port: RoomPort,
    private readonly settings: Settings,
  ) {
    if (settings.inspectShots) new ShotInspector(room);
    this.recording = settings.record && recordState(settings.record, port, this.logViews());
    this.logViews();
  }

  get killCams(): KillCams {
    return (this.cams ??= new KillCams(
      {
        historyMs: this.settings.historyMs,
        receiverOf: (id) => this.room.clients.get(id)?.stamper,
        hidesEntities: () => hasFilters(this.port.room),
      },
      this.logViews(),
    ));
  }

  /** Starts to keep what each client was looking at. */
  logViews(): Witness {
    return (this.viewLog ??= new Witness(this.room));
  }
}
