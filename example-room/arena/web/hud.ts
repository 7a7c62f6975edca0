import type { Tier } from "colyseus-netcode";
import { byId, element, part, setText } from "../../web/dom.js";
import type { Hurt } from "../events.js";
import type { Player } from "../state.js";
import { MAGAZINES, RELOAD_TICKS, WEAPONS, type Weapon } from "../weapons.js";

const FEED_LINES = 5;
const FEED_MS = 6000;
const WARNINGS: Record<Tier, string> = {
  full: "",
  reduced: "",
  clamped: "⚠ High ping: some shots may not be fully compensated",
  off: "⚠ Very high ping: lead your targets",
  restricted: "⚠ Unplayable ping: lead your targets",
};

interface Score {
  name: string;
  hue: number;
  kills: number;
  deaths: number;
}

function nameTag({ name, hue }: { name: string; hue: number }, isOwn = false): HTMLElement {
  const tag = element("bdi", isOwn ? "name own" : "name", name);
  tag.style.setProperty("--hue", String(hue));
  return tag;
}

function flash(id: string, duration: number, color = ""): void {
  part(id).style.color = color;
  part(id).animate({ opacity: [1, 1, 0] }, duration);
}

/** Everything that is drawn flat over the scene. */
export class Hud {
  private readonly slots = WEAPONS.map((weapon, k) =>
    element("div", "card", element("kbd", "", `${k + 1}`), ` ${weapon}`),
  );
  private shownScores = "";

  constructor(private readonly ownId: string) {
    part("weapons").append(...this.slots);
  }

  draw(
    own: { hp: number; weapon: Weapon } | undefined,
    scores: Iterable<[id: string, score: Score]>,
    clip?: { timeMs: number; durationMs: number },
  ): void {
    const hp = own?.hp ?? 0;
    setText("hp", hp);
    part("hp-bar").style.width = `${hp}%`;
    part("hp-bar").classList.toggle("low", hp <= 35);
    part("crosshair").hidden = !own && !clip;
    part("kill-cam").hidden = !clip;
    if (clip)
      Object.assign(byId("kill-cam-progress", HTMLProgressElement), { max: clip.durationMs, value: clip.timeMs });
    part("banner").hidden = !!own || !!clip || !part("banner").hasChildNodes();
    for (const [k, slot] of this.slots.entries()) slot.classList.toggle("held", WEAPONS[k] === own?.weapon);

    const ranked = [...scores].sort(([, a], [, b]) => b.kills - a.kills || a.deaths - b.deaths);
    const key = ranked.map(([id, { kills, deaths }]) => [id, kills, deaths]).join();
    if (key === this.shownScores) return;
    this.shownScores = key;
    part("scores").replaceChildren(
      ...["", "K", "D"].map((heading) => element("span", "dim", heading)),
      ...ranked.flatMap(([id, score]) => [
        nameTag(score, id === this.ownId),
        element("b", "", `${score.kills}`),
        element("span", "dim", `${score.deaths}`),
      ]),
    );
  }

  /** From the predicted player, so it changes at the click. */
  drawAmmo(own: Pick<Player, "weapon" | "ammo" | "reloadTicks"> | undefined): void {
    part("ammo").hidden = !own;
    if (!own) return;
    const { weapon, ammo, reloadTicks } = own;
    const share = reloadTicks > 0 ? 1 - reloadTicks / RELOAD_TICKS : ammo[weapon] / MAGAZINES[weapon];
    setText("rounds", ammo[weapon]);
    setText("magazine", reloadTicks > 0 ? "reloading" : `of ${MAGAZINES[weapon]}`);
    part("ammo-bar").style.width = `${100 * share}%`;
  }

  captionKillCam({ by, weapon, head }: Hurt): void {
    part("kill-cam-caption").replaceChildren("As ", nameTag(by), ` saw it · ${weapon}${head ? " · head shot" : ""}`);
  }

  /** The instant marker, from the client's own query. */
  mark(hitboxes: readonly string[]): void {
    if (hitboxes.length > 0) flash("marker", 220, hitboxes.includes("head") ? "var(--danger)" : "");
  }

  /** The server's word. */
  hurt({ by, victim, weapon, head, killed }: Hurt): void {
    if (victim.id === this.ownId) flash("pain", 350);
    if (by.id === this.ownId) {
      setText("confirmation", head ? "Head shot" : killed ? "Eliminated" : "Hit");
      flash("confirmation", killed ? 1400 : 400, killed ? "#ffd166" : "");
    }
    if (!killed) return;
    if (victim.id === this.ownId) part("banner").replaceChildren("Eliminated by ", nameTag(by));
    const line = element(
      "div",
      "card",
      nameTag(by),
      element("span", "dim", head ? `${weapon} · head` : weapon),
      nameTag(victim),
    );
    part("feed").prepend(line);
    part("feed").children[FEED_LINES]?.remove();
    setTimeout(() => line.remove(), FEED_MS);
  }

  warn(tier: Tier): void {
    setText("warning", WARNINGS[tier]);
    part("warning").hidden = !WARNINGS[tier];
  }
}
