import { inputSchema, withNetcode, withRollback } from "colyseus-netcode/server";
import { hashPicture } from "./games.js";

/** Why an honest shot may be inexact: its link or the machine was slow, or it met a shared entity. Never `mismatch`. */
const EXCUSES = ["cap", "tier", "latency", "no-view", "shared", "handover"];
const TARGETS = 6;
const BULK = new Uint8Array(256 * 1024);
/** Well over the limit on unread bytes. A client that stays with this much is never cut off, which ends the soak. */
const MOST_UNREAD_BYTES = 12 * 1024 * 1024;

/**
 * Rooms that check what honest clients do, and call `fault(text)` for anything wrong. A client that joins with
 * `{ vandal: true }` is played like any other, and nothing is asked of it.
 */
export function defineRooms(v, games, { fault, record = undefined, datagrams = undefined }) {
  const counts = {
    rooms: 0,
    shots: 0,
    exactShots: 0,
    exactShotsAtStreams: 0,
    plainInputs: 0,
    plainShots: 0,
    ...(v.name === "0.18" && { predictInputs: 0, predictShots: 0 }),
    hits: 0,
    tallies: 0,
    ticks: 0,
    malformed: 0,
    commands: 0,
    rematches: 0,
  };
  const Body = v.defineSchema({
    ...Object.fromEntries(["x", "y", "z", "vx", "vy", "yaw"].map((name) => [name, "number"])),
    hp: "uint8",
  });
  const STATES = {
    range: v.defineSchema({ players: { map: Body }, targets: { map: Body } }),
    pitch: v.defineSchema({ players: { map: Body }, balls: { map: Body } }),
  };

  const watched = (Base) =>
    class extends Base {
      /** By session id. */
      honest = new Map();
      deaf = new Set();

      onCreate() {
        counts.rooms++;
        this.onMessage("deaf", (client) => this.deaf.add(client));
        this.onMessage("echo", (client, value) => client.send("echo", value));
        this.setUp();
      }

      onJoin(client, { vandal } = {}) {
        if (!vandal) this.honest.set(client.sessionId, { shots: 0, steps: 0, commands: 0, lastCommand: 0 });
        this.enter?.(client.sessionId);
      }

      async onLeave(client, how) {
        const { sessionId } = client;
        this.deaf.delete(client);
        const mayReturn = how !== true && how !== 4000 && this.honest.has(sessionId);
        if (mayReturn && (await this.allowReconnection(client, 600).then(Boolean, () => false))) return;
        const malformed = this.exit(sessionId) ?? 0;
        counts.malformed += malformed;
        if (this.honest.delete(sessionId) && malformed > 0) fault("an honest client's message was called malformed");
      }

      onUncaughtException(error) {
        // A flood may repeat an action until it is over its sender's share of the recording.
        const [, overShare] = error.message.match(/Client (\S+) has gone over its share/) ?? [];
        if (overShare && !this.honest.has(overShare)) return;
        fault(`the room threw: ${(error.cause ?? error).stack}`);
      }

      /** A client that has stopped reading is sent enough to reach the limit within seconds. */
      tickDeaf() {
        counts.ticks++;
        for (const client of this.deaf)
          if (client.ref.bufferedAmount < MOST_UNREAD_BYTES) client.sendBytes("bulk", BULK);
      }
    };

  /** These turn features on. Each cap, tier and budget is left at its default. */
  const optionsOf = (kind) => ({
    record,
    datagrams,
    inspectShots: true,
    otherClients: v.name === "0.18" ? { input: inputSchema(games[kind], v.schema) } : true,
    ...(kind === "pitch" && { interest: { radius: 100 } }),
  });

  const syncRoom = (kind) =>
    class extends watched(withNetcode(v.Room, games[kind], optionsOf(kind))) {
      setUp() {
        const state = new STATES[kind]();
        state.targets ??= new Map();
        state.balls?.set("ball", new Body({ x: 1 }));
        this.setState(state);
        this.onMessage("move", (client, controls) => this.netcode.setInput(client, controls));
        this.onMessage("fire", (client, shot) => this.fireWithoutPackage(client, shot));
        this.netcode.onTick((context) => this.churn(context));
        this.netcode.onAction("fire", (client, shot, seen) => this.fire(client, shot, seen));
        this.netcode.onInput((client, { strafe }) => {
          const sender = this.netcode.kindOf(client);
          if (sender !== "netcode" && strafe !== 0) counts[`${sender}Inputs`]++;
          const player = this.honest.get(client.sessionId);
          if (player && (player.steps > 0 || this.netcode.clientStats(client).inputs > 0)) player.steps++;
        });
        this.netcode.on("refusal", ({ sessionId }, reason) => {
          const isHonest = this.honest.has(sessionId);
          if (isHonest && !["stale-view", "skipped-input", "bad-origin"].includes(reason)) fault(`refused: ${reason}`);
        });
        // A plain message, so that a fault in actions cannot hide the loss of the last ones.
        this.onMessage("tally", (client, { fired, first, done }) => {
          const { shots } = this.honest.get(client.sessionId);
          const diedWithRoomObject = fired < first && done <= shots;
          if (shots !== fired && !diedWithRoomObject)
            fault(`a lost action: ${fired} were sent, and the last to run was ${shots}`);
          counts.tallies++;
        });
      }

      enter(id) {
        this.state.players.set(id, new Body({ x: 3 * this.state.players.size }));
      }

      exit(id) {
        this.state.players.delete(id);
        return this.netcode.clientStats(id)?.refusals.malformed;
      }

      /** The most corrections that stalls explain: one for a neutral input, and two for a skipped one. */
      forcesOn(id) {
        const { inputs, refusals } = this.netcode.clientStats(id);
        const skipped = refusals["skipped-input"] ?? 0;
        return this.honest.get(id).steps - (inputs - skipped) + 2 * skipped;
      }

      /** Targets sway, teleport, and give way to others with new ids. */
      churn({ tick, dt }) {
        this.tickDeaf();
        const { targets } = this.state;
        const values = { x: tick % 7, y: 0, z: -10, yaw: 0, hp: 100 };
        if (tick % 20 === 1) targets.set(`t${tick}`, kind === "pitch" ? values : new Body(values));
        for (const [id, target] of targets) {
          if (targets.size > TARGETS) targets.delete(id);
          else target.x += 3 * Math.sin(tick * dt * 2) * dt;
        }
        if (tick % 33 !== 0) return;
        const [first] = targets.values();
        first.z = -30 - first.z;
        this.netcode.cut(first);
        this.netcode.emit("moved", { tick }, { about: first });
      }

      fire(client, shot, seen) {
        const verdict = seen.confirmHitscan(shot, { range: 100 });
        if (verdict.hit && verdict.type === "targets") verdict.entity.hp--;
        const player = this.honest.get(client.sessionId);
        if (!player) return;
        const { number, first, done, picture } = shot;
        // Before 0.17, what was in flight at a drop is lost with the room object, and the client is never told that it ran.
        const isNext = number === player.shots + 1 || (number === first && done <= player.shots);
        if (number <= player.shots) fault(`a repeated action: ${number} ran after ${player.shots}`);
        else if (!isNext) fault(`a lost action: ${number} ran after ${player.shots}`);
        player.shots = number;
        counts.shots++;
        if (verdict.hit) counts.hits++;
        if (number % 50 === 0) this.netcode.killCam(client, client);
        if (!verdict.exact) {
          if (!EXCUSES.includes(verdict.adjusted)) fault(`an honest shot was adjusted as ${verdict.adjusted}`);
          return;
        }
        counts.exactShots++;
        if (kind === "pitch") counts.exactShotsAtStreams++;
        if (picture !== hashPicture(seen.entities, client.sessionId)) fault("a shot was inexact without saying so");
      }

      fireWithoutPackage(client, shot) {
        const { exact } = this.netcode.seenBy(client).confirmHitscan(shot, { range: 100 });
        const sender = this.netcode.kindOf(client);
        if (exact || sender !== shot.kind)
          fault(`a ${shot.kind} client's shot was judged as ${sender}, exact: ${exact}`);
        counts[`${sender}Shots`]++;
        client.send("judged");
      }
    };

  class DuelRoom extends watched(withRollback(v.Room, games.duel, { record, datagrams, spectatorDelayMs: 300 })) {
    setUp() {
      this.netcode.on("tick", ({ commands = [] }) => {
        this.tickDeaf();
        for (const command of commands) this.noteCommand(command);
      });
      this.onMessage("tally", (client, done) => {
        const { commands } = this.honest.get(client.sessionId);
        if (commands !== done) fault(`a lost command: its client was told of ${done}, and ${commands} ran`);
      });
      this.netcode.on("desync", (report) => {
        if (this.honest.has(report.sessionId)) fault(`a desync: ${JSON.stringify(report)}`);
      });
    }

    noteCommand({ player, json }) {
      const sender = this.honest.get(player);
      if (!sender) return;
      const { number } = JSON.parse(json);
      if (number <= sender.lastCommand) fault(`a repeated command: ${number} ran after ${sender.lastCommand}`);
      sender.lastCommand = number;
      sender.commands++;
      counts.commands++;
    }

    rematch() {
      counts.rematches++;
      this.netcode.stop();
      this.netcode.start();
      this.netcode.command("order", { number: 0, units: [] });
    }

    exit(id) {
      return this.netcode.clientStats(id)?.refusals.malformed;
    }
  }

  return { counts, rooms: { range: syncRoom("range"), pitch: syncRoom("pitch"), duel: DuelRoom } };
}
