// Honest clients of a state-sync room that do not run the package.

import { walk } from "../../support/range.js";
import { version } from "../../support/versions.js";
import { PREDICTED } from "./games.js";

const FRAMES_PER_SHOT = 4;

/** It has only `room.send` and `room.state`. What is on its way at a drop is lost, so it has nothing to settle. */
export class PlainPlayer {
  kind = "plain";
  isSettled = true;
  #frames = 0;
  #answers = 0;
  #moves = 0;
  #x = 0;

  attach(room) {
    this.room = room;
    room.onMessage("judged", () => this.#answers++);
  }

  /** Rises as the server both answers its shots and moves it. */
  get progress() {
    return Math.min(this.#answers, this.#moves);
  }

  update(nowMs) {
    const { room } = this;
    const own = room.state?.players?.get(room.sessionId);
    if (!own || !room.connection.isOpen) return;
    if (own.x !== this.#x) this.#moves++;
    this.#x = own.x;
    const frame = ++this.#frames;
    if (!this.steer(own, { strafe: Math.sin(frame / 10), jump: frame % 40 === 0 }, nowMs)) return;
    if (frame % FRAMES_PER_SHOT > 0) return;
    room.send("fire", { origin: [own.x, own.y + 1.65, own.z], direction: [0, 0, -1], kind: this.kind });
  }

  /** Returns whether the room has had the means to tell its kind. */
  steer(_own, controls, _nowMs) {
    this.room.send("move", controls);
    return true;
  }

  signOff() {}
}

/** It moves through Colyseus 0.18's own netcode. */
export class PredictPlayer extends PlainPlayer {
  kind = "predict";

  steer(own, controls, nowMs) {
    if (!this.predict) {
      this.predict = version("0.18").sdk.Predict.get(this.room, { mode: "lerp", delay: 100 });
      this.predict.attachAll("players", { x: "lerp" });
      this.input = this.room.input();
      const step = (context, body, command) => walk(body, command, context);
      this.predict.reconciler(own, { input: this.input, fields: PREDICTED, step, warnOnDivergence: Infinity });
    }
    for (let due = this.predict.tick(nowMs); due > 0; due--) {
      Object.assign(this.input.data, controls);
      this.input.send();
    }
    return this.input.lastProcessed > 0;
  }
}
