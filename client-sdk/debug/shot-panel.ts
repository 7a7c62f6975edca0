import type { NetcodeDefinition } from "../../src/definition/definition.js";
import type { SentAction } from "../sync/outbox.js";
import { drawShot } from "./shot-picture.js";
import type { InspectedShot, ShotLog } from "./shots.js";
import { element, surfaceOf } from "./theme.js";

const ROWS = 4;

/** The list of shots, and the chosen one's picture and explanation. */
export class ShotPanel {
  readonly root: HTMLElement;
  private readonly list = element("div", "");
  private readonly canvas = element("canvas", "picture");
  private readonly figure: HTMLElement;
  private readonly details = element("p", "details");
  /** Undefined to follow the latest shot that has its answer. */
  private chosen: SentAction | undefined;
  private shown: readonly InspectedShot[] | undefined;

  constructor(
    private readonly log: ShotLog,
    private readonly game: NetcodeDefinition,
    keys: string,
  ) {
    const names = { drawn: "As drawn", rewound: "As rewound", arrived: "On arrival" };
    const legend = Object.entries(names).map(([layer, name]) => element("span", layer, name));
    const header = element("header", "", element("span", "title", "Shots"), element("span", "keys", keys));
    this.figure = element("div", "", this.canvas, element("div", "legend", ...legend));
    this.root = element("section", "shots", header, this.list, this.figure, this.details);
  }

  /** 1 is the next older shot. Stepping past the newest follows new shots again. */
  step(by: number): void {
    const { shots } = this.log;
    this.choose(shots[Math.min(shots.length - 1, this.place() + by)]?.action);
  }

  /** Does nothing unless the shots have changed, or `force` is set. */
  draw(force = false): void {
    const { shots } = this.log;
    if (shots === this.shown && !force) return;
    this.shown = shots;
    const place = this.place();
    const shot: InspectedShot | undefined = shots[place];
    const first = Math.max(0, place + 1 - ROWS);
    const rows = shots.slice(first, first + ROWS).map((other) => this.row(other, other === shot));
    this.list.replaceChildren(...(shot ? rows : [element("div", "note", "Fire, and each shot's verdict shows here.")]));
    this.details.textContent = shot?.details.join(" ") ?? "";
    this.details.hidden = !shot?.details.length;
    this.figure.hidden = !shot?.report?.verdicts[0].ray;
    const surface = surfaceOf(this.canvas);
    if (surface && shot) drawShot(surface, shot, this.game);
  }

  private place(): number {
    const { shots } = this.log;
    const chosen = shots.findIndex(({ action }) => action === this.chosen);
    const answered = shots.findIndex(({ outcome }) => outcome !== "waiting");
    return chosen >= 0 ? chosen : Math.max(0, answered);
  }

  private choose(action: SentAction | undefined): void {
    this.chosen = action === this.log.shots[0]?.action ? undefined : action;
    this.draw(true);
  }

  private row({ action, outcome, summary }: InspectedShot, isCurrent: boolean): HTMLElement {
    const name = element("span", "name", `${action.name} #${action.number}`);
    const row = element("button", `shot ${outcome}`, element("span", "summary", summary), name);
    row.title = summary;
    row.setAttribute("aria-current", `${isCurrent}`);
    row.onclick = () => this.choose(action);
    return row;
  }
}
