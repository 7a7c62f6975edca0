import { Room } from "colyseus";
import { withRollback } from "colyseus-netcode/server";
import { BOT, playBot } from "./bot.js";
import { duel } from "./game.js";

export class DuelRoom extends withRollback(Room, duel) {
  maxClients = 2;

  onCreate() {
    const { netcode } = this;
    // The bot plays for as long as somebody has no opponent.
    const seatBot = (changed: string) => {
      if (changed === BOT) return;
      const needsBot = netcode.players.filter((id) => id !== BOT).length === 1;
      if (needsBot === netcode.players.includes(BOT)) return;
      if (needsBot) netcode.addBot(BOT, playBot);
      else netcode.removeBot(BOT);
    };
    netcode.on("join", seatBot);
    netcode.on("leave", seatBot);
    netcode.on("effect", ({ name, data }) => name === "goal" && netcode.recording?.mark(name, data));
  }
}
