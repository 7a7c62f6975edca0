import type { Direction } from "colyseus-netcode/testing";
import { element, part, setText } from "./dom.js";
import { LINKS } from "./links.js";

// The page holds back its own messages. A room takes that for a slow link only with `socketPings: false`.

let link = LINKS.clean;

/** One direction of a socket. Order is kept, as in TCP. */
function lane(direction: Direction) {
  const queue: { atMs: number; deliver(): void }[] = [];
  let timer: number | undefined;
  function release() {
    clearTimeout(timer);
    while (queue[0]?.atMs <= performance.now()) queue.shift()?.deliver();
    if (queue.length > 0) timer = window.setTimeout(release, queue[0].atMs - performance.now());
  }
  return (deliver: () => void) => {
    const { delayMs = 0, jitterMs = 0, stallMs = 0, stallEveryMs = Infinity } = link[direction];
    const nowMs = performance.now();
    const stalledMs = Math.max(0, stallMs - (nowMs % stallEveryMs));
    queue.push({ atMs: nowMs + stalledMs + delayMs + jitterMs * (2 * Math.random() - 1), deliver });
    release();
  };
}

/** Puts every later WebSocket on the link that the panel's buttons or `?link=` choose. */
export function installLinkPicker(): void {
  globalThis.WebSocket = class extends WebSocket {
    private readonly up = lane("up");

    constructor(url: string | URL, protocols?: string | string[]) {
      super(url, protocols);
      const down = lane("down");
      this.addEventListener("message", (event) => {
        if (!event.isTrusted) return;
        event.stopImmediatePropagation();
        const copy = new MessageEvent("message", { data: event.data });
        down(() => this.readyState === this.OPEN && this.dispatchEvent(copy));
      });
    }

    send(data: Parameters<WebSocket["send"]>[0]) {
      // Colyseus reuses its buffer.
      const copy = data instanceof Uint8Array ? data.slice() : data;
      this.up(() => this.readyState === this.OPEN && super.send(copy));
    }
  };

  const wanted = new URLSearchParams(location.search).get("link");
  for (const [name, figures] of Object.entries(LINKS)) {
    const button = element("button", "", name);
    button.onclick = () => {
      link = figures;
      for (const other of part("links").children) other.ariaPressed = String(other === button);
      const { up, down } = figures;
      const jitter = up.jitterMs ? ` ± ${up.jitterMs}` : "";
      const stalls = up.stallMs ? ", with stalls" : "";
      setText("link-figures", `${up.delayMs ?? 0}${jitter} ms up, ${down.delayMs ?? 0}${jitter} down${stalls}`);
    };
    part("links").append(button);
    if (name === "clean" || name === wanted) button.click();
  }
}
