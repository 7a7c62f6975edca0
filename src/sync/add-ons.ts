import { hasFilters } from "../colyseus/views.js";
import { KillCams } from "../replay/record/kill-cams.js";
import { recordState } from "../replay/record/record-state.js";
import { type LoggedRoom, ViewLog } from "../replay/record/view-log.js";
import type { RoomAdapter } from "../server/room-adapter.js";
import type { Session } from "./session.js";
import type { Settings } from "./settings.js";
import { type InspectedRoom, ShotInspector } from "./shot-inspector.js";

/** What watches a room's play, and changes none of it. Each part is made only in a room that uses it. */
export class AddOns {
  readonly recording: ReturnType<typeof recordState> | undefined;
  private viewLog: ViewLog | undefined;
  private firstLoggedFrame = 0;
  private cams: KillCams | undefined;

  constructor(
    private readonly room: Omit<LoggedRoom & InspectedRoom, "clients"> & {
      readonly clients: ReadonlyMap<string, Session>;
    },
    private readonly port: RoomAdapter,
    private readonly settings: Settings,
  ) {
    if (settings.inspectShots) new ShotInspector(room);
    this.recording = settings.record ? recordState(settings.record, port, this.logViews()) : undefined;
  }

  get killCams(): KillCams {
    const viewLog = this.logViews();
    return (this.cams ??= new KillCams(
      {
        historyMs: this.settings.historyMs,
        firstLoggedFrame: this.firstLoggedFrame,
        receiverOf: (id) => this.room.clients.get(id)?.stamper,
        hidesEntities: () => hasFilters(this.port.room) || this.room.rewinder.game.layouts.some(({ stream }) => stream),
      },
      viewLog,
    ));
  }

  /** Starts to keep what each client was looking at: for a recording, or once a kill cam may be wanted. */
  logViews(): ViewLog {
    if (!this.viewLog) this.firstLoggedFrame = (this.room.rewinder.history.newest?.number ?? -1) + 1;
    return (this.viewLog ??= new ViewLog(this.room));
  }
}
