import { getField, isDead } from "../../definition/access.js";
import type { NetcodeDefinition } from "../../definition/definition.js";
import { ownerOf } from "../../definition/owner.js";
import type { TrackedType } from "../../definition/tracked-type.js";
import { forEachEntity, type Life } from "../../history/history.js";
import { type Riding, ridingOf } from "../../history/picture.js";
import { placeOwn } from "../../prediction/pose.js";
import { type StepSetting, stepBody } from "../../prediction/step.js";
import type { LiveState } from "../../rewind/recorder.js";
import type { InputWords } from "../../wire/input-codec.js";
import type { FieldEncoding } from "../../wire/stamp.js";
import { markExact, readAsDecoded, restoreExact } from "../state/as-decoded.js";
import { planFor } from "../state/schema-state.js";
import { type Stepped, Trails } from "./trails.js";

/** Gives the object that `step` works on, where that is not the schema entity. */
export type BodySource = (entity: object, id: string) => object | undefined;

/** An entity that some client predicts. */
export interface Predicted extends Stepped {
  /** For a shared one that is not that client's, with the input that it repeats for it, if it has one. */
  readonly isOther?: true;
  readonly words?: InputWords;
}

const IDLE_STEPS = 600;
const SENDABLE = new Set(["number", "string", "boolean"]);

/** Finds who owns each predicted entity, and runs `step` on it. */
export class EntityStepper {
  private readonly layouts: TrackedType[];
  /** Undefined unless a predicted type is ridden. */
  private readonly riding: Riding | undefined;
  /** Counted until some player is found to have an entity, even one that is dead or taken over. */
  private idleSteps = 0;
  private readonly bodies = new Map<TrackedType, { source: BodySource; deliveries: FieldEncoding[] }>();
  /** For types with an `owner`: one scan serves every player until `forgetOwners`. */
  private readonly owners = new Map<TrackedType, Map<string | undefined, [entity: object, id: string][]>>();
  /** How many callers have taken each entity over. */
  private readonly takenOver = new WeakMap<object, number>();
  readonly trails: Trails;

  constructor(
    game: NetcodeDefinition,
    private readonly live: LiveState,
    private readonly report: (error: unknown) => void,
  ) {
    this.layouts = game.layouts.filter((layout) => layout.spec.predict);
    this.riding = this.layouts.some(({ isParent }) => isParent) ? ridingOf(game) : undefined;
    this.trails = new Trails(game.tickMs);
  }

  /** Nobody steps or predicts the entity until the function that this returns is called. */
  takeOver(entity: object): () => void {
    const { takenOver } = this;
    let isHeld = true;
    takenOver.set(entity, (takenOver.get(entity) ?? 0) + 1);
    return () => {
      if (isHeld) takenOver.set(entity, (takenOver.get(entity) as number) - 1);
      isHeld = false;
      this.trails.forget(entity);
    };
  }

  setBodies(layout: TrackedType, source: BodySource): void {
    this.bodies.set(layout, { source, deliveries: layout.predicted.map(() => "body") });
  }

  ownerOf(life: Life): string | undefined {
    return this.ownerOrNobody(life.table.layout, life.entity, life.id);
  }

  /** Call whenever the game's code may have changed an owner. */
  forgetOwners(): void {
    if (this.owners.size > 0) this.owners.clear();
  }

  /** What an owner's inputs move. */
  ownedBy(owner: string): Stepped[] {
    let owned: Stepped[] | undefined;
    for (let type = 0; type < this.layouts.length; type++) {
      const layout = this.layouts[type];
      try {
        if (layout.spec.owner === undefined) owned = this.adding(owned, layout, this.keyedBy(layout, owner), owner);
        else for (const [entity, id] of this.entitiesOf(layout, owner)) owned = this.adding(owned, layout, entity, id);
      } catch (error) {
        this.report(error);
      }
    }
    return owned ?? [];
  }

  /** Every entity that is being stepped, or only the shared ones. */
  all(sharedOnly: boolean): Stepped[] {
    const all: Stepped[] = [];
    for (const layout of this.layouts) {
      if (sharedOnly && !layout.isShared) continue;
      forEachEntity(this.live.sourceOf(layout), layout.name, this.live.idOf, (entity: object, key: unknown) => {
        try {
          const stepped = entity && this.prepare(layout, entity, `${key}`);
          if (stepped) all.push(stepped);
        } catch (error) {
          this.report(error);
        }
      });
    }
    return all;
  }

  step(owner: string, input: unknown, setting: StepSetting): void {
    const all = this.ownedBy(owner);
    const { riding } = this;
    try {
      if (riding) placeOwn(riding, all, setting);
    } catch (error) {
      this.report(error);
    }
    for (const owned of all) {
      try {
        this.stepOne(owned, input, setting);
      } catch (error) {
        this.report(error);
      }
    }
    if (++this.idleSteps === IDLE_STEPS) this.warnOfKeys();
  }

  /** All of a type that are an owner's, whether or not they are being stepped. */
  entitiesOf(layout: TrackedType, owner: string): [entity: object, id: string][] {
    if (layout.spec.owner === undefined) {
      const entity = this.keyedBy(layout, owner);
      return entity ? [[entity, owner]] : [];
    }
    let byOwner = this.owners.get(layout);
    if (!byOwner) {
      const found = new Map();
      forEachEntity(this.live.sourceOf(layout), layout.name, this.live.idOf, (entity, id) => {
        const key = this.ownerOrNobody(layout, entity, id);
        (found.get(key) ?? found.set(key, []).get(key)).push([entity, id]);
      });
      byOwner = found;
      this.owners.set(layout, byOwner);
    }
    return byOwner.get(owner) ?? [];
  }

  private keyedBy(layout: TrackedType, owner: string): object | undefined {
    return (this.live.sourceOf(layout) as Map<string, object> | undefined)?.get?.(owner);
  }

  private adding(owned: Stepped[] | undefined, layout: TrackedType, entity: object | undefined, id: string) {
    if (!entity) return owned;
    this.idleSteps = Number.NEGATIVE_INFINITY;
    const stepped = this.prepare(layout, entity, id);
    if (stepped) owned?.push(stepped);
    // Most players have one, and pushing onto an empty array makes room for seventeen.
    return owned ?? (stepped && [stepped]);
  }

  private stepOne(owned: Stepped, input: unknown, setting: StepSetting): void {
    const exact = markExact();
    try {
      if (!this.bodies.has(owned.layout)) readAsDecoded(owned);
      if (!owned.layout.isShared) this.trails.before(owned);
      stepBody(owned, input, setting);
      this.trails.after(owned);
    } finally {
      restoreExact(exact);
    }
  }

  /** Undefined for one that is dead, taken over or without a body. */
  private prepare(layout: TrackedType, entity: object, id: string): Stepped | undefined {
    if (layout.life >= 0 && isDead(layout, getField(entity, layout.held[layout.life]))) return undefined;
    if (this.takenOver.get(entity)) return undefined;
    const external = this.bodies.get(layout);
    const body = external ? external.source(entity, id) : entity;
    if (!body) return undefined;
    const { deliveries, undeclared } = planFor(layout, entity);
    for (const keys of external ? layout.predicted : undeclared) {
      const value = getField(body, keys);
      if (value === null || SENDABLE.has(typeof value)) continue;
      const [owner, name] = [body.constructor.name, keys.join(".")];
      layout.check(value !== undefined, `${owner} has no field "${name}" to predict. Give it a first value`);
      layout.check(false, `${owner}'s "${name}" must be a number, string or boolean. Name nested fields with dots`);
    }
    return { layout, id, entity, body, deliveries: external?.deliveries ?? deliveries };
  }

  private warnOfKeys(): void {
    const layout = this.layouts.find(
      (other) =>
        other.spec.predict?.step &&
        other.spec.owner === undefined &&
        (this.live.sourceOf(other) as Map<string, object> | undefined)?.size,
    );
    if (!layout) return;
    console.warn(
      `colyseus-netcode: track("${layout.name}"): inputs move nothing, because no key is a session id. Give it an owner.`,
    );
  }

  /** An `owner` that throws for one entity must not cost other players their steps and shots. */
  private ownerOrNobody(layout: TrackedType, entity: object, id: string): string | undefined {
    try {
      return ownerOf(layout, entity, id);
    } catch (error) {
      this.report(error);
      return undefined;
    }
  }
}
