/** Tracks the keyboard by position, so that WASD works on any layout. */
export function watchKeys() {
  const down = new Set<string>();
  // A tap between two render frames still counts for one.
  const tapped = new Set<string>();
  addEventListener("keydown", (event) => {
    if (event.metaKey || event.ctrlKey) return;
    // A control that the keyboard has reached keeps Space, and a text field keeps all keys.
    const controls = event.code === "Space" ? "button, input" : "input:not([type=checkbox])";
    if (!document.pointerLockElement && (event.target as Element).matches?.(controls)) return;
    if (event.code === "Space" || event.code.startsWith("Arrow")) event.preventDefault();
    down.add(event.code);
    tapped.add(event.code);
  });
  // After a click with the mouse, Space is the game's again.
  addEventListener("pointerup", () =>
    setTimeout(() => document.querySelector<HTMLElement>(":is(button, [type=checkbox]):focus")?.blur()),
  );
  addEventListener("keyup", (event) => down.delete(event.code));
  addEventListener("blur", () => down.clear());

  /** Call once each render frame. It gives a function that says 1 if any of some keys is down, or else 0. */
  return function readKeys() {
    const keys = new Set([...down, ...tapped]);
    tapped.clear();
    return (...codes: string[]) => Number(codes.some((code) => keys.has(code)));
  };
}
