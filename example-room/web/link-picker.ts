import { simulateLink } from "colyseus-netcode/debug";
import { addChoices } from "./choices.js";
import { setText } from "./dom.js";
import { LINKS } from "./links.js";

// The page holds back its own messages. A room takes that for a slow link only with `socketPings: false`.

function describe({ up, down }: (typeof LINKS)[string]): string {
  const jitter = up.jitterMs ? ` ± ${up.jitterMs}` : "";
  const delays = `${up.delayMs ?? 0}${jitter} ms up, ${down.delayMs ?? 0}${jitter} down`;
  if (up.lossPercent) return `${delays}, ${up.lossPercent}% lost${up.outageMs ? " in outages" : ""}`;
  return up.stallMs ? `${delays}, with stalls` : delays;
}

/** Puts every later connection on the link that the panel's buttons or `?link=` choose. */
export function installLinkPicker(): void {
  const page = simulateLink("clean");
  addChoices("link", Object.keys(LINKS), (name) => {
    page.setLink(LINKS[name]);
    setText("link-figures", describe(LINKS[name]));
  });
}
