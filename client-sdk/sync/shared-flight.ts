import type { NetcodeDefinition } from "../../src/definition/definition.js";
import type { Vec3 } from "../../src/geometry/vector.js";
import type { Life } from "../../src/history/history.js";
import type { Picture } from "../../src/history/picture.js";
import { SharedPicture } from "../../src/history/shared-picture.js";
import type { SharedTimeline } from "../../src/hits/trajectory.js";
import { poseBehind } from "../../src/prediction/pose.js";
import { rowsBehind, type Trail } from "../../src/prediction/shared-rows.js";
import { sourceOf } from "../../src/prediction/step.js";
import { FRACTIONS } from "../../src/wire/packet.js";
import type { AddOnHost } from "./add-on-host.js";
import type { StepEffect } from "./outbox.js";
import type { PredictedEntity } from "./predicted-entity.js";

type Stream = NonNullable<AddOnHost["stream"]>;

const trailOf = (entity: PredictedEntity): Trail => ({
  entity,
  life: entity.life as Life,
  states: [...entity.earlier, ...entity.states],
});

/** A flight among the shared entities that this client predicts. It counts in the room's ticks, as the server does. */
export class SharedFlight implements SharedTimeline {
  /** The moment that was on the shooter's screen. */
  readonly startTick: number;
  /** The entity that fired, if it is not this client's. */
  readonly other: PredictedEntity | undefined;

  /** `heard` is the effect of a shot that is not this client's. */
  constructor(
    private readonly stream: Stream,
    private readonly game: NetcodeDefinition,
    private readonly heard: StepEffect | undefined,
  ) {
    const { roomTicks, entities } = stream.predictor;
    this.other = entities.find(({ layout, id }) => sourceOf(layout.name, id) === heard?.source);
    this.startTick = heard
      ? heard.tick + roomTicks - 1 - (heard.behindTicks ?? 0)
      : Math.round(this.drawnTick * FRACTIONS) / FRACTIONS;
  }

  get knownMs(): number {
    return (this.stream.predictor.newestRoomTick - this.startTick) * this.game.tickMs;
  }

  /** How far the flight has got at the moment that is drawn. */
  get drawnMs(): number {
    return Math.max(0, this.drawnTick - this.startTick) * this.game.tickMs;
  }

  /** The picture at a time of the flight. It has no fading error in it, since the server has none. */
  over(past: Picture, flightMs: number): Picture {
    const met = this.stream.predictor.entities.filter(({ layout, isOther }) =>
      this.heard ? layout.isShared : isOther,
    );
    const rows = rowsBehind(met.map(trailOf), (this.knownMs - flightMs) / this.game.tickMs, past);
    return new SharedPicture(past, () => rows);
  }

  /** Returns a function that gives how far the other's entity is drawn from where it fired. */
  trackMuzzle({ drawings }: AddOnHost): () => Vec3 {
    const { other, game } = this;
    if (!other) return () => [0, 0, 0];
    const { layout, id } = other;
    const base = new Float64Array(layout.stride);
    const read = (row: Float64Array) => {
      const drawn = drawings[layout.index].entities.get(id);
      return drawn && layout.readDrawn(drawn, row, 0, [], 0);
    };
    read(base);
    const fired = poseBehind(other, trailOf(other).states, this.knownMs / game.tickMs, base);
    return () => {
      const isDrawn = read(base);
      return [0, 1, 2].map((k) => (isDrawn && k < layout.dimensions ? base[k] - fired[k] : 0)) as Vec3;
    };
  }

  private get drawnTick(): number {
    const { screen, predictor } = this.stream;
    return (screen?.moment ?? predictor.sent) + predictor.roomTicks;
  }
}
