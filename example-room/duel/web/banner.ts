import type { RollbackMatch } from "colyseus-netcode/client";
import { byId, part, setText } from "../../web/dom.js";
import type { World } from "../game.js";

/** Says what the match is waiting for, and offers a rematch. Call the result at each render frame. */
export function addBanner(match: RollbackMatch<World, unknown>, askForRematch: () => void): () => void {
  const button = byId("rematch", HTMLButtonElement);
  let askedAfterMatch = 0;
  button.onclick = () => {
    askedAfterMatch = match.matchNumber;
    askForRematch();
  };
  addEventListener("keydown", ({ code, ctrlKey, metaKey }) => {
    if (code === "KeyR" && !ctrlKey && !metaKey && !button.hidden) button.click();
  });

  function describe(): string {
    const { status, isOver, connected, startsInMs, players, playerId, confirmedWorld, confirmedTick } = match;
    const watches = confirmedTick > 0 && !players.includes(playerId);
    button.hidden = !connected || !isOver || watches || askedAfterMatch === match.matchNumber;
    if (!connected) return "";
    if (status === "waiting" && startsInMs)
      return `Match ${match.matchNumber} starts in ${Math.ceil(startsInMs / 1000)}`;
    if (confirmedWorld.isHeld && status === "running") return "A player is away. Their seat is kept for a few seconds.";
    if (watches) return "You are watching. You play when a seat is free.";
    return isOver && button.hidden ? "Waiting for your opponent to accept…" : "";
  }

  return () => {
    const text = describe();
    setText("banner-text", text);
    part("banner").hidden = !text && button.hidden;
  };
}
