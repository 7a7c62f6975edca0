import type { PlaybackControls, ReplayMarker } from "colyseus-netcode/replay";

/** What the page needs of one game's opened replay. */
export interface Screening {
  readonly player: PlaybackControls;
  draw(nowMs: number): void;
  /** Undefined for a marker that this game does not make. */
  describe(marker: ReplayMarker): { text: string; color: string } | undefined;
  /** Stops on the moment itself. By default the page seeks to it. */
  inspect?(marker: ReplayMarker): void;
}
