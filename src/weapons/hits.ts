import { Emitter } from "../base/emitter.js";
import type { GameTracks, NetcodeDefinition } from "../definition/definition.js";
import type { Frame } from "../history/history.js";
import type { Picture } from "../history/picture.js";
import { Scene } from "../hits/scene.js";
import type { HitType, Walls } from "../hits/types.js";
import { Animation, type PlaceHitbox } from "./animation.js";
import { OwnerLog } from "./owners.js";
import type { EvidenceListener, Rewind, RewindSource, WeaponContext } from "./rewind.js";
import type { Tested, Verdict, VerdictRecord } from "./verdict.js";

/** `this.netcode.hits`: what all of a room's queries and verdicts share. */
export interface Hits<Game extends NetcodeDefinition = NetcodeDefinition> {
  /** Sets what blocks shots, in place of any earlier walls. */
  setWalls(walls: Walls<Game>): void;
  /**
   * Records where the server's own animation has each hitbox. `read` runs for each entity at every frame.
   * Bones are in the entity's own space, unless `space` is "world".
   */
  animate<Type extends HitType<Game>>(
    type: Type,
    read: (
      entity: GameTracks<Game>[Type]["entity"],
      place: PlaceHitbox<GameTracks<Game>[Type]["hitbox"]>,
      id: string,
    ) => void,
    options?: { readonly space?: "entity" | "world" },
  ): void;
  /** Hears of every verdict, and of each pellet's, as plain data. Returns a function that stops it. */
  onVerdict(listener: (record: VerdictRecord) => void): () => void;
}

/** What `RoomHits` needs from the room. */
export interface HitsRoom {
  /** By session id. */
  readonly clients: ReadonlyMap<string, unknown>;
  /** Runs the game's own code, and reports what it throws. */
  guard(run: () => void): void;
  /** Counts by reason, with hits under "hit". */
  readonly verdicts: Record<string, number>;
}

/** `Hits`, with the side that faces the room and its verdicts. */
export class RoomHits implements Hits, WeaponContext {
  readonly scene: Scene;
  readonly owners = new OwnerLog();
  wantsQueries = false;
  private readonly animations = new Map<string, Animation>();
  private readonly events: Emitter<
    Record<"verdict" | "query", Parameters<EvidenceListener>> & { frame: []; told: [VerdictRecord] }
  >;
  /** The clients that have owned an entity. With none now, they are dead rather than spectators. */
  private readonly embodied = new Set<string>();
  private anyEmbodied = false;

  /** `source` needs its `game` and `history` by now. */
  constructor(
    private readonly source: RewindSource,
    private readonly room: HitsRoom,
  ) {
    this.events = new Emitter((run) => room.guard(run));
    this.scene = new Scene(source.history, source.game.up);
  }

  setWalls(walls: Walls): void {
    this.scene.setWalls(walls);
  }

  animate(
    type: string,
    read: (entity: object, place: PlaceHitbox, id: string) => void,
    options?: { space?: string },
  ): void {
    const rig = this.scene.rig(type);
    const animation = new Animation(rig, read, options?.space === "world", this.scene.up);
    rig.animator = animation;
    this.animations.set(type, animation);
  }

  onVerdict(listener: (record: VerdictRecord) => void): () => void {
    return this.events.on("told", listener);
  }

  onEvidence(kind: "verdict" | "query", listener: EvidenceListener): void {
    this.events.on(kind, listener);
    this.wantsQueries = this.events.has("query");
  }

  /** The room calls this after each frame is recorded and its cuts are made. */
  recorded(frame: Frame): void {
    const { source, room } = this;
    room.guard(this.noteOwners);
    this.owners.note(source, frame);
    for (const animation of this.animations.values()) room.guard(() => animation.record(source.history, frame));
    this.events.emit("frame");
  }

  afterEachFrame(listener: () => void): void {
    this.events.on("frame", listener);
  }

  isClient(shooter: string): boolean {
    return this.room.clients.has(shooter);
  }

  private readonly noteOwners = (): void => {
    const { source, room, embodied } = this;
    for (const id of embodied) if (!room.clients.has(id)) embodied.delete(id);
    for (const { newborn } of source.history.tables) {
      for (const life of newborn) {
        const owner = source.ownerOf(life);
        if (owner !== undefined && room.clients.has(owner)) embodied.add(owner);
      }
    }
    this.anyEmbodied ||= embodied.size > 0;
  };

  hasHadBody(shooter: string): boolean {
    return this.embodied.has(shooter);
  }

  /** Whether any client has owned an entity, which shows that those with none are spectators. */
  givesBodies(): boolean {
    const { source, room } = this;
    // Births do not show an entity that was handed over later, or was made before its client finished joining.
    this.anyEmbodied ||= source.history.tables.some((table) =>
      table.layout.spec.owner
        ? table.current.some((life) => room.clients.has(source.ownerOf(life) ?? ""))
        : [...room.clients.keys()].some((id) => table.lifeAt(id, source.history.newest?.number ?? -1)),
    );
    return this.anyEmbodied;
  }

  announce(verdict: Verdict, { shooter, action }: Rewind, picture: Picture, test?: Tested): void {
    const { verdicts } = this.room;
    const outcome = verdict.hit ? "hit" : verdict.reason;
    const kind = test?.query ? "query" : "verdict";
    if (kind === "verdict") verdicts[outcome] = (verdicts[outcome] ?? 0) + 1;
    const tellsGame = kind === "verdict" && this.events.has("told");
    if (!tellsGame && !this.events.has(kind)) return;
    // Copied by hand, because a spread that leaves a field out takes several times as long.
    const record: Record<string, unknown> = { shooter, action, timeMs: picture.timeMs };
    for (const key in verdict) if (key !== "entity") record[key] = verdict[key as keyof Verdict];
    this.events.emit(kind, record as unknown as VerdictRecord, picture, test);
    // Last, so that a kill cam which the game asks for now has this shot.
    if (tellsGame) this.events.emit("told", record as unknown as VerdictRecord);
  }
}
