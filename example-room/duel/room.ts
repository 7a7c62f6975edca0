import { type Client, Room } from "colyseus";
import { withRollback } from "colyseus-netcode/server";
import { BOT, playBot } from "./bot.js";
import { duel, isOver } from "./game.js";

export const KEEP_SEAT_SECONDS = 15;
export const COUNTDOWN_MS = 3000;
/** From Colyseus 0.17 on, `onLeave` gets a close code in place of `true`. */
const CONSENTED = 4000;

/** Two play, a bot fills an empty place, and the others watch until there is one. */
export class DuelRoom extends withRollback(Room, duel) {
  maxClients = 32;
  /** Spectators, in order of arrival. */
  private readonly queue = new Set<string>();
  /** Players whose seat is being kept, and players who want a rematch. */
  private readonly away = new Set<string>();
  private readonly ready = new Set<string>();

  private get humans(): string[] {
    return this.netcode.players.filter((id) => id !== BOT);
  }

  onCreate() {
    const { netcode } = this;
    netcode.on("join", (id) => {
      if (id === BOT) return;
      if (this.humans.length <= 2) return this.changeOpponents();
      this.queue.add(id);
      netcode.spectate(id);
    });
    netcode.on("leave", (id) => {
      if (id === BOT) return;
      const [next] = this.queue;
      if (this.queue.delete(next)) netcode.spectate(next, false);
      this.changeOpponents();
    });
    netcode.on("effect", ({ name, data }) => name === "goal" && netcode.recording?.mark(name, data));
    netcode.on("tick", (_, world) => isOver(world) && netcode.stop());
    netcode.on("start", () => {
      this.ready.clear();
      if (this.away.size > 0) netcode.command("hold", true);
    });

    // No tick runs between matches, so this is an ordinary message and not a command.
    this.onMessage("rematch", ({ sessionId }) => {
      if (netcode.status !== "stopped" || !this.humans.includes(sessionId)) return;
      this.ready.add(sessionId);
      if (this.humans.every((id) => this.ready.has(id))) netcode.start({ delayMs: COUNTDOWN_MS });
    });
  }

  async onLeave(client: Client, how?: boolean | number) {
    const id = client.sessionId;
    this.queue.delete(id);
    if (how === true || how === CONSENTED || !this.humans.includes(id)) return;
    this.setAway(id, true);
    await this.allowReconnection(client, KEEP_SEAT_SECONDS).catch(() => {});
    this.setAway(id, false);
  }

  /** The game stands still while a player is away, so a reload costs them no goal. */
  private setAway(id: string, isAway: boolean): void {
    if (isAway) this.away.add(id);
    else this.away.delete(id);
    if (this.netcode.status === "running") this.netcode.command("hold", this.away.size > 0);
  }

  /** The bot plays for as long as somebody has no opponent. New opponents need not ask for a rematch. */
  private changeOpponents(): void {
    const { netcode, humans } = this;
    if (humans.length !== 1) netcode.removeBot(BOT);
    else if (!netcode.players.includes(BOT)) netcode.addBot(BOT, playBot);
    if (netcode.status === "stopped" && humans.length > 0) netcode.start({ delayMs: COUNTDOWN_MS });
  }
}
