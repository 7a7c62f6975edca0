const MAX_NAME_LENGTH = 16;
const HUES = [350, 145, 275, 205, 45, 315, 95, 180, 20, 240, 65];

/** A short, printable name from whatever a client sent. The pages show it only as text. */
export function cleanName(name: unknown): string {
  const printable = typeof name === "string" ? name.slice(0, 256).replace(/[\p{Cc}\p{Bidi_Control}]/gu, "") : "";
  return [...printable.trim()].slice(0, MAX_NAME_LENGTH).join("") || "Player";
}

/** A colour that nobody has. */
export function freeHue(players: Iterable<{ hue: number }>): number {
  const taken = Array.from(players, (player) => player.hue);
  return HUES.find((hue) => !taken.includes(hue)) ?? 0;
}
