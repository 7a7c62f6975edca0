import type { ReplayMarker } from "colyseus-netcode/replay";
import { byId, element, part, setText } from "../../web/dom.js";
import type { Screening } from "./screening.js";

/** A marker plays from this long before its moment, and is named until this long after. */
const LEAD_MS = 2000;
/** Pins that would lie on top of one another take turns in this many rows. */
const PIN_ROWS = 3;
/** A file of days, or a forged one, must not bury the page in buttons. */
const MAX_MOMENTS = 5000;

type Moment = ReplayMarker & { text: string; color: string };

const clock = (ms: number) =>
  `${Math.floor(ms / 60_000)}:${(Math.floor((ms % 60_000) / 10) / 100).toFixed(2).padStart(5, "0")}`;

/** The timeline and its buttons. `attempt` runs whatever reads the file, since any part of it may be bad. */
export class Transport {
  private readonly timeline = byId("timeline", HTMLInputElement);
  private readonly speed = byId("speed", HTMLSelectElement);
  private player: Screening["player"] | undefined;
  private moments: Moment[] = [];
  /** The one that was clicked last. */
  private chosen: Moment | undefined;

  constructor(private readonly attempt: (run: () => void) => void) {
    const command = (run: (player: Screening["player"]) => void) => () =>
      attempt(() => this.player && run(this.player));
    part("play").onclick = command((player) => (player.playing ? player.pause() : player.play()));
    part("back").onclick = command((player) => player.step(-1));
    part("forward").onclick = command((player) => player.step(1));
    this.timeline.oninput = command((player) => player.seek(this.timeline.valueAsNumber));
    this.speed.onchange = command((player) => (player.speed = Number(this.speed.value)));

    // After a click with the mouse, Space still means play.
    addEventListener("click", ({ detail, target }) => detail > 0 && (target as Element).closest("button")?.blur());

    const buttons: Record<string, string> = { Space: "play", ArrowLeft: "back", ArrowRight: "forward" };
    addEventListener("keydown", (event) => {
      if (!this.player || !buttons[event.code] || event.altKey || event.ctrlKey || event.metaKey) return;
      // A control that the keyboard has reached keeps its own keys.
      const ownKeys = event.code === "Space" ? "button, [type=checkbox]" : "select";
      if (event.target instanceof Element && event.target.matches(ownKeys)) return;
      event.preventDefault();
      part(buttons[event.code]).click();
    });
  }

  /** Takes over a replay, or with none, hides. */
  show(screening: Screening | undefined): void {
    this.player = screening?.player;
    this.chosen = undefined;
    part("transport").hidden = part("moments").hidden = !screening;
    if (!screening) return;
    const { player, describe, inspect } = screening;
    this.timeline.max = String(player.durationMs);
    this.speed.value = "1";
    this.moments = player.markers.slice(0, MAX_MOMENTS).flatMap((marker) => {
      const label = describe(marker);
      return label ? [{ ...marker, ...label }] : [];
    });

    const choose = (moment: Moment, go: () => void) => () => {
      this.chosen = moment;
      for (const [k, row] of [...part("moments").children].entries()) {
        row.setAttribute("aria-current", String(this.moments[k] === moment));
        if (this.moments[k] === moment) row.scrollIntoView({ block: "nearest" });
      }
      this.attempt(go);
    };
    part("moments").replaceChildren(
      ...this.moments.map((moment) => {
        const row = element(
          "button",
          "",
          element("span", "dim", clock(moment.timeMs)),
          element("bdi", "", moment.text),
        );
        row.style.borderColor = moment.color;
        row.onclick = choose(moment, () => {
          player.pause();
          if (inspect) inspect(moment);
          else player.seek(moment.timeMs);
        });
        return row;
      }),
    );

    let row = 0;
    part("markers").replaceChildren(
      ...this.moments.map((moment, k) => {
        const isCrowded = k > 0 && moment.timeMs - this.moments[k - 1].timeMs < player.durationMs / 40;
        row = isCrowded ? (row + 1) % PIN_ROWS : 0;
        const pin = element("button", "");
        // The list has the same moments for the keyboard.
        pin.tabIndex = -1;
        pin.title = `${clock(moment.timeMs)} ${moment.text}`;
        Object.assign(pin.style, {
          left: `${(100 * moment.timeMs) / player.durationMs}%`,
          bottom: `${0.8 * row}em`,
          backgroundColor: moment.color,
        });
        pin.onclick = choose(moment, () => player.jumpTo(moment, LEAD_MS));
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
    const gapTo = (moment: Moment) => Math.abs(moment.timeMs - timeMs);
    const near = this.moments.filter((moment) => gapTo(moment) <= LEAD_MS + 1).sort((a, b) => gapTo(a) - gapTo(b));
    setText("moment", (near.find((moment) => moment === this.chosen) ?? near[0])?.text ?? "");
  }
}
