import { Emitter } from "../../base/emitter.js";
import { type Between, between, type ReplayMarker } from "../format/moments.js";

/** What every player tells of. Events fire as play passes them, and not on a seek. */
export interface PlaybackEvents {
  marker: [marker: ReplayMarker];
  /** Play reached the end, and has paused. */
  end: [];
}

/** Either kind of player, for code such as a timeline that serves both. */
export type PlaybackControls = Pick<Playback<PlaybackEvents>, keyof Playback<PlaybackEvents>>;

/** The controls that all players share. It has no timer: `update` moves it. */
export abstract class Playback<Events extends PlaybackEvents & { [Name in keyof Events]: unknown[] }> {
  protected readonly events = new Emitter<Events>();
  private readonly ownMarkers: Between<ReplayMarker>;
  private ownTimeMs = 0;
  private ownSpeed = 1;
  private ownPlaying = false;
  private lastNowMs: number | undefined;
  /** Whether the events at exactly `timeMs` have fired. */
  private announced = false;
  protected seeks = 0;

  constructor(
    readonly durationMs: number,
    readonly tickMs: number,
    readonly markers: readonly ReplayMarker[],
  ) {
    this.ownMarkers = between(markers);
  }

  /** From 0 to `durationMs`. */
  get timeMs(): number {
    return this.ownTimeMs;
  }

  get playing(): boolean {
    return this.ownPlaying;
  }

  /** From 0.25 to 8. */
  get speed(): number {
    return this.ownSpeed;
  }

  set speed(speed: number) {
    if (!(speed >= 0.25 && speed <= 8)) throw new RangeError(`speed is ${speed}. Give a number from 0.25 to 8.`);
    this.ownSpeed = Number(speed);
  }

  /** At the end, it starts again. */
  play(): void {
    if (this.ownPlaying) return;
    if (this.ownTimeMs >= this.durationMs) this.seek(0);
    this.ownPlaying = true;
    this.lastNowMs = undefined;
  }

  pause(): void {
    this.ownPlaying = false;
  }

  /** Call once each render frame, before drawing, with the time of any steady clock. */
  update(nowMs: number): void {
    if (!Number.isFinite(nowMs)) throw new Error(`update(${nowMs}): the first argument is the time in milliseconds.`);
    const elapsedMs = Math.max(0, nowMs - (this.lastNowMs ?? nowMs));
    this.lastNowMs = nowMs;
    if (!this.ownPlaying) return;
    const fromMs = this.ownTimeMs;
    const toMs = (this.ownTimeMs = Math.min(this.durationMs, fromMs + elapsedMs * this.ownSpeed));
    const seeks = this.seeks;
    const skipsFirst = this.announced;
    this.announced = true;
    this.show(true);
    const events = this.events as unknown as Emitter<Record<string, unknown[]>>;
    for (const [name, entries] of [...this.tracks(), ["marker", this.ownMarkers] as const]) {
      for (const entry of events.has(name) ? entries(fromMs, toMs) : []) {
        // A listener may seek.
        if (this.seeks === seeks && !(skipsFirst && entry.timeMs === fromMs)) events.emit(name, entry);
      }
    }
    if (this.seeks === seeks) this.passed?.(fromMs, skipsFirst);
    if (this.ownTimeMs < this.durationMs) return;
    this.ownPlaying = false;
    events.emit("end");
  }

  /** Goes to a time, either way. A time outside the replay gives its nearest end. */
  seek(timeMs: number): void {
    if (typeof timeMs !== "number" || Number.isNaN(timeMs)) {
      throw new Error(`seek(${timeMs}): give a time in milliseconds.`);
    }
    this.ownTimeMs = Math.max(0, Math.min(this.durationMs, timeMs));
    this.announced = false;
    this.seeks++;
    this.show(false);
  }

  /** Pauses, and moves by whole ticks: back, if `ticks` is negative. */
  step(ticks = 1): void {
    const position = this.ownTimeMs / this.tickMs;
    this.pause();
    this.seek(((ticks < 0 ? Math.ceil(position - 1e-6) : Math.floor(position + 1e-6)) + ticks) * this.tickMs);
  }

  /** Goes to a marker, or `beforeMs` ahead of it. A name means the next marker of that name, or else the first. */
  jumpTo(marker: string | { readonly timeMs: number }, beforeMs = 0): void {
    const named = typeof marker === "string" ? this.markers.filter(({ name }) => name === marker) : [marker];
    const found = named.find(({ timeMs }) => Math.max(0, timeMs - beforeMs) > this.ownTimeMs) ?? named[0];
    if (!found) throw new Error(`jumpTo(${JSON.stringify(marker)}): the replay has no such marker.`);
    this.seek(found.timeMs - beforeMs);
  }

  /** Returns a function that removes the listener. */
  on<Name extends keyof Events>(name: Name, listener: (...values: Events[Name]) => void): () => void {
    return this.events.on(name, listener);
  }

  /** Makes what is drawn stand at `timeMs`. */
  protected abstract show(isPlaying: boolean): void;

  /** Play has come to `timeMs`. With `skipsFirst`, what lies at exactly `fromMs` has been told already. */
  protected passed?(fromMs: number, skipsFirst: boolean): void;

  /** The other events that have times, by name. */
  protected tracks(): (readonly [string, Between<{ readonly timeMs: number }>])[] {
    return [];
  }
}
