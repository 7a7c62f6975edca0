import { byId, element, part, setText } from "../../web/dom.js";
import type { Screening } from "./screening.js";

/** A marker plays from this long before its moment, and is named until this long after. */
const LEAD_MS = 2000;
/** Markers that would lie on top of one another get one pin. */
const MAX_PINS = 300;

const clock = (ms: number) =>
  `${Math.floor(ms / 60_000)}:${(Math.floor((ms % 60_000) / 10) / 100).toFixed(2).padStart(5, "0")}`;

/** The timeline and its buttons. `attempt` runs whatever reads the file, since any part of it may be bad. */
export class Transport {
  private readonly timeline = byId("timeline", HTMLInputElement);
  private readonly speed = byId("speed", HTMLSelectElement);
  private player: Screening["player"] | undefined;
  private moments: { timeMs: number; text: string; color: string }[] = [];

  constructor(private readonly attempt: (run: () => void) => void) {
    const command = (run: (player: Screening["player"]) => void) => () =>
      attempt(() => this.player && run(this.player));
    part("play").onclick = command((player) => (player.playing ? player.pause() : player.play()));
    part("back").onclick = command((player) => player.step(-1));
    part("forward").onclick = command((player) => player.step(1));
    this.timeline.oninput = command((player) => player.seek(this.timeline.valueAsNumber));
    this.speed.onchange = command((player) => (player.speed = Number(this.speed.value)));

    const buttons: Record<string, string> = { Space: "play", ArrowLeft: "back", ArrowRight: "forward" };
    addEventListener("keydown", (event) => {
      if (!this.player || !buttons[event.code] || event.altKey || event.ctrlKey || event.metaKey) return;
      event.preventDefault();
      part(buttons[event.code]).click();
    });
  }

  /** Takes over a replay, or with none, hides. */
  show(screening: Screening | undefined): void {
    this.player = screening?.player;
    part("transport").hidden = !screening;
    if (!screening) return;
    const { player, describe } = screening;
    this.timeline.max = String(player.durationMs);
    this.speed.value = "1";
    this.moments = player.markers.flatMap((marker) => {
      const label = describe(marker);
      return label ? [{ timeMs: marker.timeMs, ...label }] : [];
    });

    const placeOf = (k: number) => Math.round((MAX_PINS * this.moments[k].timeMs) / player.durationMs);
    const pinned = this.moments.filter((_, k) => k === 0 || placeOf(k) !== placeOf(k - 1));
    part("markers").replaceChildren(
      ...pinned.map((moment) => {
        const pin = element("button", "");
        pin.title = `${clock(moment.timeMs)} ${moment.text}`;
        Object.assign(pin.style, {
          left: `${(100 * moment.timeMs) / player.durationMs}%`,
          backgroundColor: moment.color,
        });
        pin.onclick = () => this.attempt(() => player.jumpTo(moment, LEAD_MS));
        return pin;
      }),
    );
  }

  draw(): void {
    if (!this.player) return;
    const { timeMs, durationMs, playing } = this.player;
    this.timeline.valueAsNumber = timeMs;
    setText("clock", `${clock(timeMs)} / ${clock(durationMs)}`);
    setText("play-label", playing ? "Pause" : "Play");
    setText("moment", this.moments.find((moment) => Math.abs(moment.timeMs - timeMs) <= LEAD_MS + 1)?.text ?? "");
  }
}
