// One shooting range on each netcode: a predicted shooter, and a target that the room moves.
import { SnapshotInterpolation } from "@geckos.io/snapshot-interpolation";
import { axis, defineNetcode, integer, sphere, track } from "colyseus-netcode";
import { connectNetcode } from "colyseus-netcode/client";
import { withNetcode } from "colyseus-netcode/server";
import { bufferPatches } from "../../support/buffer-patches.js";
import { Predict, Room, schemaOf } from "../colyseus.js";

export const SPEED = 6;

/** `travelled` and `seconds` blend like any field, and so tell how fast and how late the target is drawn. */
export type Target = Record<"x" | "z" | "travelled" | "seconds", number>;
const FIELDS = ["x", "z", "travelled", "seconds"] as const;

const Body = schemaOf({ x: "float32", z: "float32", travelled: "float64", seconds: "float64" });
const State = schemaOf({ players: { map: Body }, targets: { map: Body } });
const Input = schemaOf({ move: "int8", shot: "uint16" });

export interface Setup {
  patchMs: number;
  /** The client's interpolation delay, if not the default. */
  delayMs?: number;
  extrapolate?: boolean;
  /** The peer can apply all waiting inputs in a tick, or one. */
  oneInputATick?: boolean;
  /** The peer's rewind cap, if not its default. */
  peerCapMs?: number;
  /** Hears of each reconciliation that moves the player of a 0.18 client. */
  corrected?(): void;
  /** Our second lane: turned off, as by default, or with datagrams. */
  lane?: "none" | "websocket" | "datagrams";
}

/** What the scenario gives a side. */
export interface Rules {
  move(target: Target, dt: number): void;
  /** The server has tested a shot against this. */
  tested(shot: number, target: Target): void;
  /** A shot has left the client, which had last drawn this. */
  sent(shot: number, target: Target | undefined): void;
}

export interface Shooter {
  /** Runs a render frame, and returns the target as drawn. */
  frame(nowMs: number): Target | undefined;
  /** A click between two render frames. */
  click(shot: number): void;
  hasLane?(): boolean;
}

/** A room that takes inputs has `queued(client)`: how many are waiting. */
export type Side = (setup: Setup, rules: Rules) => { Room: unknown; connect(room): Shooter };

function walk(player, input, dt: number): void {
  player.x += input.move * SPEED * dt;
}

function openRange(room): Target {
  room.state = new State();
  room.state.targets.set("target", new Body());
  return room.state.targets.get("target");
}

function defineRange(setup: Setup, input = {}) {
  return defineNetcode({
    input: { move: axis(), ...input },
    entities: {
      players: track((state) => state.players, {
        position: ["x", "z"],
        predict: { fields: ["x"], step: (player, input, { dt }) => walk(player, input, dt) },
      }),
      targets: track((state) => state.targets, {
        position: ["x", "z"],
        fields: { travelled: "linear", seconds: "linear" },
        hitboxes: { body: sphere({ radius: 0.5 }) },
        extrapolateMs: setup.extrapolate ? 250 : undefined,
      }),
    },
  });
}

export const ours: Side = (setup, rules) => {
  const game = defineRange(setup);
  return {
    Room: class extends withNetcode(Room, game, setup.lane === "none" ? { secondLane: false } : {}) {
      onCreate() {
        const target = openRange(this);
        this.netcode.onTick(({ dt }) => rules.move(target, dt));
        this.netcode.onAction("fire", (_, shot, seen) => rules.tested(shot, seen.entities.targets.get("target")));
      }
      onJoin(client) {
        this.state.players.set(client.sessionId, new Body());
      }
      queued(client) {
        return this.netcode.clientStats(client).queuedInputs;
      }
    },
    connect(room) {
      // A client with a delay of its own is lying: it keeps the fingerprint of the honest definition.
      const net = connectNetcode(room, { ...game, interpolationDelayMs: setup.delayMs });
      const drawn = () => net.entities.targets.get("target");
      return {
        frame(nowMs) {
          net.update(nowMs, { move: 1 });
          return drawn();
        },
        click(shot) {
          net.send("fire", shot);
          rules.sent(shot, drawn());
        },
        hasLane: () => net.stats.lane !== "none",
      };
    },
  };
};

export const peer: Side = (setup, rules) => ({
  Room: class extends Room {
    inputs = this.defineInput(Input);
    onCreate() {
      const target = openRange(this);
      const rewind = this.allowRewindState({ maxRewindMs: setup.peerCapMs });
      rewind.attachAll(this.state.targets, { fields: FIELDS });
      this.setFixedTimestep(({ dt }) => {
        for (const [id, player] of this.state.players) {
          for (const input of this.inputs.get(id)) {
            walk(player, input, dt);
            if (input.shot) rules.tested(input.shot, rewind.lastSeenBy(id).read(target, FIELDS));
            if (setup.oneInputATick) break;
          }
        }
        rules.move(target, dt);
      }, 60);
    }
    onJoin(client) {
      this.state.players.set(client.sessionId, new Body());
    }
    queued(client) {
      return this.inputs.get(client.sessionId).size;
    }
  },
  connect(room) {
    const mode = setup.extrapolate ? "extrapolate" : "lerp";
    const predict = Predict.get(room, { mode, delay: setup.delayMs ?? 100 });
    const input = room.input({ type: Input, mode: "reliable" });
    predict.attachAll("targets", { mode, fields: FIELDS, snap: 5 });
    const reconciler = predict.reconciler(room.state.players.get(room.sessionId), {
      input,
      fields: ["x"],
      step: ({ dt }, player, command) => walk(player, command, dt),
      ...(setup.corrected && {
        warnOnDivergence: Infinity,
        onReconcile: () => reconciler.lastCorrectionMag > 1e-4 && setup.corrected(),
      }),
    });
    const clicks: number[] = [];
    return {
      frame(nowMs) {
        const fired = [];
        for (let due = predict.tick(nowMs); due > 0; due--) {
          input.data.move = 1;
          input.data.shot = clicks.shift() ?? 0;
          if (input.data.shot) fired.push(input.data.shot);
          input.send();
        }
        const drawn = predict.read(room.state.targets.get("target"), FIELDS);
        for (const shot of fired) rules.sent(shot, drawn);
        return drawn;
      },
      click: (shot) => clicks.push(shot),
    };
  },
});

/** Our room, for clients that do not run the package. */
const roomForOthers = (setup: Setup, rules: Rules) =>
  class extends withNetcode(Room, defineRange(setup, { shot: integer(0, 65535) }), { otherClients: { input: Input } }) {
    onCreate() {
      const target = openRange(this);
      const judge = (client, shot) => rules.tested(shot, this.netcode.seenBy(client).entities.targets.get("target"));
      this.netcode.onTick(({ dt }) => rules.move(target, dt));
      this.netcode.onInput((client, { shot }) => shot && judge(client, shot));
      this.onMessage("move", (client, move) => this.netcode.setInput(client, { move }));
      this.onMessage("fire", judge);
    }
    onJoin(client) {
      this.state.players.set(client.sessionId, new Body());
    }
  };

export const predictInOurs: Side = (setup, rules) => ({ ...peer(setup, rules), Room: roomForOthers(setup, rules) });

/** The same room and shots, tested by the peer's own rewind at the render times that came with them. */
export const predictInOursByPeer: Side = (setup, rules) => {
  const renderTimes = new Map<number, number>();
  let read: (renderTime: number) => Target;
  const tested = (shot: number) => rules.tested(shot, read(renderTimes.get(shot) as number));
  return {
    ...peer(setup, rules),
    Room: class extends roomForOthers(setup, { ...rules, tested }) {
      onCreate() {
        super.onCreate();
        const rewind = this.allowRewindState().attachAll(this.state.targets, { fields: FIELDS });
        read = (renderTime) => rewind.at(renderTime).read(this.state.targets.get("target"), FIELDS);
      }
      onJoin(client) {
        super.onJoin(client);
        const { push } = client._inputBuffer;
        client._inputBuffer.push = (input, renderTime, ...rest) => {
          renderTimes.set(input.shot, renderTime);
          push(input, renderTime, ...rest);
        };
      }
    },
  };
};

export const plainInOurs: Side = (setup, rules) => ({
  Room: roomForOthers(setup, rules),
  connect(room) {
    const sample = bufferPatches(room, (state) => state.targets.get("target").toJSON(), 100);
    let drawn: Target | undefined;
    return {
      frame() {
        room.send("move", 1);
        return (drawn = sample());
      },
      click(shot) {
        room.send("fire", shot);
        rules.sent(shot, drawn);
      },
    };
  },
});

export const geckos: Side = (setup, rules) => ({
  Room: class extends Room {
    onCreate() {
      const history = new SnapshotInterpolation();
      const target = { id: "target", x: 0, z: 0, travelled: 0, seconds: 0 };
      this.setFixedTimestep(({ dt, dtMs, tick }) => {
        rules.move(target, dt);
        if (tick % Math.round(setup.patchMs / dtMs) > 0) return;
        const snapshot = history.snapshot.create([{ ...target }]);
        history.vault.add(snapshot);
        this.broadcast("snapshot", snapshot);
      }, 60);
      this.onMessage("fire", (_, { shot, time }) => {
        const { older, newer } = history.vault.get(time);
        rules.tested(shot, (newer ? history.interpolate(older, newer, time, FIELDS.join(" ")) : older).state[0]);
      });
    }
  },
  connect(room) {
    const buffer = new SnapshotInterpolation(1000 / setup.patchMs);
    if (setup.delayMs) buffer.interpolationBuffer.set(setup.delayMs);
    room.onMessage("snapshot", (snapshot) => buffer.snapshot.add(snapshot));
    let drawn: Target | undefined;
    return {
      frame: () => (drawn = buffer.calcInterpolation(FIELDS.join(" "))?.state[0] ?? drawn),
      click(shot) {
        room.send("fire", { shot, time: buffer.serverTime });
        rules.sent(shot, drawn);
      },
    };
  },
});
