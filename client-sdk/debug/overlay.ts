import type { NetcodeDefinition } from "../../src/definition/definition.js";
import type { RollbackMatch } from "../rollback/api.js";
import type { Net } from "../sync/net-types.js";
import type { NameOf } from "./explain.js";
import { type Dashboard, matchDashboard, netDashboard } from "./gauges.js";
import { Graphs, SAMPLE_MS } from "./graphs.js";
import { ShotPanel } from "./shot-panel.js";
import { inspectShots } from "./shots.js";
import { element, styles } from "./theme.js";

const CORNERS = ["top-left", "top-right", "bottom-left", "bottom-right"] as const;

/** The second argument of `showOverlay`. */
export interface OverlayOptions {
  /** `"top-right"` by default. */
  readonly corner?: (typeof CORNERS)[number];
  /** What to call an entity in a verdict, in place of its id. */
  readonly nameOf?: NameOf;
  /** False to start hidden. It records all the same. */
  readonly visible?: boolean;
  /** Values of `KeyboardEvent.code`, or null for no key. By default F2, PageDown and PageUp. */
  readonly keys?: { readonly [Command in "toggle" | "older" | "newer"]?: string | null };
}

/** What `showOverlay` returns. */
export interface Overlay {
  visible: boolean;
  toggle(): void;
  /** Removes it from the page, and stops recording. */
  dispose(): void;
}

/** A game that shoots on any click in the page must not shoot on one in the overlay. */
const CLICKS = ["pointerdown", "mousedown", "click", "dblclick", "touchstart", "wheel"];

/** What takes typing. A checkbox keeps the focus after a click, and must not keep the keys. */
const FIELDS = "textarea, select, input:not([type=checkbox]):not([type=radio]):not([type=button])";

/** Shows live graphs over the page, and for `connectNetcode` the latest shots. It needs no call each frame. */
export function showOverlay<Game extends NetcodeDefinition, World, Input>(
  connection: Net<Game> | RollbackMatch<World, Input>,
  { corner = "top-right", visible = true, keys = {}, nameOf }: OverlayOptions = {},
): Overlay {
  if (!connection?.stats) throw new Error("showOverlay: pass what connectNetcode or connectRollback returns.");
  if (typeof document === "undefined") throw new Error("showOverlay needs a page. Elsewhere, use inspectShots(net).");
  if (!CORNERS.includes(corner)) throw new Error(`showOverlay: corner is "${corner}". Give ${CORNERS.join(", ")}.`);
  const { toggle = "F2", older = "PageDown", newer = "PageUp" } = keys;
  const net = "game" in connection ? (connection as unknown as Net) : undefined;
  const dashboard = (net ? netDashboard(net) : matchDashboard(connection as never)) as Dashboard<unknown>;
  const graphs = new Graphs(dashboard.gauges);
  const log = net?.game.layouts.some((layout) => layout.hitboxes) ? inspectShots(net, { nameOf }) : undefined;
  const shots = net && log && new ShotPanel(log, net.game, [newer, older].filter(Boolean).join(" / "));

  const badge = element("span", "badge");
  const hint = element("span", "keys", toggle ? `${toggle} hides` : "");
  const header = element("header", "", element("span", "title", dashboard.title), badge, hint);
  const [lane, saved] = [element("span", "value"), element("span", "value")];
  const reading = (label: string, value: HTMLElement) =>
    element("div", "reading", element("span", "label", label), value);
  const lanes = element("div", "lanes", reading("Second lane", lane), reading("Saved stalls", saved));
  const panel = element("aside", `panel ${corner}`, header, graphs.root, lanes, shots?.root ?? "");
  const host = mount(panel);
  dragBy(header, panel);

  const draw = (force?: boolean) => {
    const [text, tone] = dashboard.badge();
    graphs.draw();
    Object.assign(badge, { textContent: text, className: `badge ${tone}` });
    const { stats } = connection;
    lane.textContent = stats.lane;
    saved.textContent = String(stats.savedStalls);
    shots?.draw(force);
  };
  const tick = () => {
    graphs.sample(performance.now(), dashboard.stats());
    if (overlay.visible) draw();
  };
  const listening = new AbortController();
  const overlay: Overlay = {
    get visible() {
      return !panel.hidden;
    },
    set visible(shows) {
      panel.hidden = !shows || listening.signal.aborted;
      // The top layer is above a full-screen canvas, but only if it is entered later.
      panel.togglePopover?.(false);
      if (panel.hidden) return;
      panel.togglePopover?.(true);
      draw(true);
    },
    toggle() {
      overlay.visible = !overlay.visible;
    },
    dispose() {
      listening.abort();
      clearInterval(timer);
      log?.dispose();
      panel.hidden = true;
      host.remove();
    },
  };

  const onKey = (event: KeyboardEvent) => {
    const { code, repeat, ctrlKey, metaKey, altKey } = event;
    const target = event.composedPath()[0] as Partial<HTMLElement>;
    if (ctrlKey || metaKey || altKey || target.isContentEditable || target.matches?.(FIELDS)) return;
    if (code === toggle) overlay.visible = repeat ? overlay.visible : !overlay.visible;
    else if (shots && overlay.visible && (code === older || code === newer)) shots.step(code === older ? 1 : -1);
    else return;
    event.preventDefault();
  };
  const { signal } = listening;
  window.addEventListener("keydown", onKey, { signal, capture: true });
  document.addEventListener("fullscreenchange", () => Object.assign(overlay, { visible: overlay.visible }), { signal });
  const timer = setInterval(tick, SAMPLE_MS);
  graphs.sample(performance.now(), dashboard.stats());
  overlay.visible = visible;
  return overlay;
}

/** Lets the header move the panel. The header stays in the window, even when that shrinks. */
function dragBy(header: HTMLElement, panel: HTMLElement): void {
  Object.assign(header.style, { cursor: "move", touchAction: "none", userSelect: "none" });
  header.onpointerdown = (down) => {
    const { left, top, width } = panel.getBoundingClientRect();
    header.setPointerCapture(down.pointerId);
    header.onpointermove = ({ clientX, clientY }) => {
      const x = `clamp(0px, ${left + clientX - down.clientX}px, 100vw - ${width}px)`;
      const y = `clamp(0px, ${top + clientY - down.clientY}px, 100vh - 80px)`;
      Object.assign(panel.style, { inset: `${y} auto auto ${x}`, margin: "0", maxHeight: `calc(100vh - ${y})` });
    };
  };
  header.onlostpointercapture = () => (header.onpointermove = null);
}

/** Puts the panel in a shadow tree, whose styles need no inline style that a page's policy could forbid. */
function mount(panel: HTMLElement): HTMLElement {
  const host = document.createElement("colyseus-netcode-overlay");
  const shadow = host.attachShadow({ mode: "open" });
  const sheet = new CSSStyleSheet();
  sheet.replaceSync(styles());
  shadow.adoptedStyleSheets = [sheet];
  shadow.append(panel);
  panel.popover = "manual";
  panel.setAttribute("aria-label", "Netcode debug overlay");
  for (const name of CLICKS) panel.addEventListener(name, (event) => event.stopPropagation(), { passive: true });
  // A focused button would take the game's space bar.
  panel.addEventListener("mousedown", (event) => (event.target as Element).closest("button") && event.preventDefault());
  document.documentElement.append(host);
  return host;
}
