import { connectKillCam, connectNetcode, connectRollback } from "colyseus-netcode/client";
import { restless } from "../../rollback/fixtures.js";
import { hashPicture } from "./games.js";
import { PlainPlayer, PredictPlayer } from "./other-players.js";

const FRAMES_PER_SHOT = 4;
/** Far under the limit on a burst of actions, however long a stall lasts. */
const MOST_UNANSWERED = 50;

/** A room that is kept from its CPU for 4 s looks like one without netcode. A wait for its play still ends the soak. */
const isSlowAnswer = (error) => error.code === "no-answer";

/** An honest client of a state-sync room. Each shot carries its number and a hash of the screen, for the room to check. */
export class Shooter {
  holdsFire = false;
  #frames = 0;
  #fired = 0;
  #first = 1;
  #done = 0;
  #unanswered = [];

  constructor(
    private readonly game,
    private readonly fault,
    private readonly count = (_what) => {},
  ) {}

  /** Call again whenever a reconnection gives a new room object. */
  attach(room) {
    const { secondLane = "auto" } = this.net ?? {};
    this.net?.dispose();
    this.room = room;
    this.net = connectNetcode(room, this.game);
    this.net.secondLane = secondLane;
    this.net.on("error", (error) => isSlowAnswer(error) || this.fault(`a client threw: ${error.stack}`));
    this.net.on("sharedCorrection", () => this.count("sharedCorrections"));
    this.net.on("refused", ({ status }) => this.fault(`a lost action: it was refused as ${status}`));
    connectKillCam(this.net).on("start", () => this.count("killCams"));
    this.#first = this.#fired + 1;
    this.#unanswered = [];
  }

  get netcode() {
    return this.net;
  }

  /** Rises as the server answers. */
  get progress() {
    return this.#done;
  }

  get isSettled() {
    return this.net.connected && this.#unanswered.length === 0;
  }

  update(nowMs) {
    const { net, room } = this;
    const frame = ++this.#frames;
    net.update(nowMs, { strafe: Math.sin(frame / 10), jump: frame % 40 === 0, yaw: frame / 40 });
    while (this.#unanswered[0]?.action.status === "done") this.#done = this.#unanswered.shift().number;
    if (this.holdsFire || frame % FRAMES_PER_SHOT !== 0 || this.#unanswered.length >= MOST_UNANSWERED) return;
    const own = net.entities.players.get(room.sessionId);
    const [target] = net.entities.targets.values();
    if (!own || !target) return;
    if (net.entities.balls && net.predicted("balls", "ball")) this.count("sharedPredictions");
    const number = ++this.#fired;
    const action = net.send("fire", {
      origin: [own.x, own.y + 1.65, own.z],
      direction: [target.x - own.x, target.y - own.y, target.z - own.z],
      picture: hashPicture(net.entities, room.sessionId),
      number,
      first: this.#first,
      done: this.#done,
    });
    this.#unanswered.push({ number, action });
  }

  /** Call once settled, just before leaving. */
  signOff() {
    this.room.send("tally", { fired: this.#fired, first: this.#first, done: this.#done });
  }
}

/**
 * An honest client of the duel. The package itself compares its world with the server's at every tick. Each command
 * carries its number, for the room to check.
 */
export class Duellist {
  holdsFire = false;
  /** Rises as the server answers. */
  progress = 0;
  spectate = false;
  #confirmed = 0;
  #frames = 0;
  #given = 0;
  #done = 0;
  /** These outlast a match object, whose successor takes them over. */
  #unanswered = [];

  constructor(
    private readonly game,
    private readonly fault,
    _count = undefined,
    seed = 1,
  ) {
    this.input = restless(seed % 5);
  }

  attach(room) {
    const { secondLane = "auto" } = this.match ?? {};
    this.match?.dispose();
    this.room = room;
    this.match = connectRollback(room, this.game, { spectate: this.spectate });
    this.match.secondLane = secondLane;
    this.match.on("error", (error) => isSlowAnswer(error) || this.fault(`a client threw: ${error.stack}`));
    this.match.on("desync", (report) => this.fault(`a desync: ${JSON.stringify(report)}`));
    // A rematch refuses those that were on their way.
    this.match.on(
      "refused",
      ({ status }) => status === "not-playing" || this.fault(`a command was refused as ${status}`),
    );
    this.match.smooth((world) => world.players, { x: "linear" });
  }

  get netcode() {
    return this.match;
  }

  get isSettled() {
    return this.match.connected && this.#unanswered.length === 0;
  }

  update(nowMs) {
    const { match } = this;
    match.update(nowMs, this.input());
    if (match.error) return this.attach(this.room);
    if (match.confirmedTick > this.#confirmed) this.progress += 1 / FRAMES_PER_SHOT;
    this.#confirmed = match.confirmedTick;
    if (match.confirmedWorld.tick !== match.confirmedTick) this.fault("the confirmed world is of another tick");
    this.#done += this.#unanswered.filter(({ status }) => status === "done").length;
    this.#unanswered = this.#unanswered.filter(({ status }) => status === "pending");
    const isDue = this.#frames++ % FRAMES_PER_SHOT === 0 && this.#unanswered.length < MOST_UNANSWERED;
    if (!isDue || this.holdsFire || this.spectate) return;
    this.#unanswered.push(match.command("order", { number: ++this.#given, units: [1, 2, 3] }));
  }

  signOff() {
    this.room.send("tally", this.#done);
  }
}

class Spectator extends Duellist {
  spectate = true;
}

/** By the kind of room in which it is the usual client, and then the others. */
export const PLAYERS = {
  range: Shooter,
  pitch: Shooter,
  duel: Duellist,
  spectator: Spectator,
  plain: PlainPlayer,
  predict: PredictPlayer,
};
