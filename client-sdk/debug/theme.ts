export const COLOURS = {
  panel: "#10141c",
  text: "#e8edf5",
  dim: "#9aa7ba",
  graph: "#62b5ff",
  good: "#5ee08d",
  warn: "#ffc14d",
  bad: "#ff6b6b",
  drawn: "#ffffff",
  rewound: "#ffb02e",
  arrived: "#a48bff",
} as const;

export const FONT = "system-ui, -apple-system, 'Segoe UI', sans-serif";

/** A canvas's context, measured in CSS pixels. */
export interface Surface {
  readonly context: CanvasRenderingContext2D;
  readonly width: number;
  readonly height: number;
}

/** Clears a canvas, at the display's resolution. Undefined while it has no size. */
export function surfaceOf(canvas: HTMLCanvasElement): Surface | undefined {
  const { clientWidth: width, clientHeight: height } = canvas;
  // The hint keeps these small canvases off the GPU, where they would compete with the game.
  const context = width * height > 0 && canvas.getContext("2d", { willReadFrequently: true });
  if (!context) return undefined;
  const [across, down] = [width, height].map((size) => Math.round(size * devicePixelRatio));
  if (canvas.width !== across || canvas.height !== down) Object.assign(canvas, { width: across, height: down });
  context.setTransform(across / width, 0, 0, down / height, 0, 0);
  context.clearRect(0, 0, width, height);
  context.lineJoin = "round";
  return { context, width, height };
}

/** Strings become text nodes, so nothing that a player names can become markup. */
export function element<Tag extends keyof HTMLElementTagNameMap>(
  tag: Tag,
  className: string,
  ...children: (Node | string)[]
): HTMLElementTagNameMap[Tag] {
  const made = document.createElement(tag);
  made.className = className;
  made.append(...children);
  return made;
}

// The host's rule is important, which from inside a shadow tree outranks even the page's important rules.
export const styles = (): string => `
:host { all: initial !important; display: contents !important; direction: ltr !important; }
* { box-sizing: border-box; }
[hidden] { display: none !important; }
.panel {
  position: fixed; inset: 8px; z-index: 2147483647; margin: 0; width: min(340px, 100vw - 16px); height: fit-content;
  max-height: calc(100vh - 16px); padding: 10px; overflow: hidden auto; scrollbar-width: thin; color-scheme: dark;
  border: 1px solid #ffffff24; border-radius: 10px; background: ${COLOURS.panel}f2; box-shadow: 0 4px 18px #0006;
  color: ${COLOURS.text}; font: 12px/1.35 ${FONT}; font-variant-numeric: tabular-nums;
}
.top-left, .bottom-left { margin-right: auto; }
.top-right, .bottom-right { margin-left: auto; }
.bottom-left, .bottom-right { margin-top: auto; }
header { display: flex; align-items: center; gap: 8px; margin-bottom: 7px; }
.title { font-weight: 650; }
.keys { margin-left: auto; color: ${COLOURS.dim}; font-size: 11px; }
.badge { padding: 1px 8px; border-radius: 9px; background: var(--tone); color: ${COLOURS.panel}; font-weight: 650; }
.good, .hit { --tone: ${COLOURS.good}; }
.warn, .refused { --tone: ${COLOURS.warn}; }
.bad, .miss { --tone: ${COLOURS.bad}; }
.idle, .waiting, .unreported { --tone: ${COLOURS.dim}; }
.graphs, .lanes { display: grid; grid-template-columns: 1fr 1fr; gap: 4px; }
.graph, .lanes > * { min-width: 0; overflow: hidden; border-radius: 5px; background: #ffffff0d; }
.reading { display: flex; justify-content: space-between; gap: 4px; padding: 3px 6px 0; white-space: nowrap; }
.lanes { margin-top: 4px; }
.lanes > .reading { padding-bottom: 3px; }
.label, .note, .name, .legend { color: ${COLOURS.dim}; }
.label { overflow: hidden; font-size: 11px; line-height: 16px; text-overflow: ellipsis; }
.value { color: var(--tone); font-weight: 600; }
canvas { display: block; width: 100%; height: 24px; }
.shots { margin-top: 10px; }
.shot {
  display: flex; gap: 7px; width: 100%; padding: 2px 6px; border: 0; border-radius: 4px; background: none;
  color: inherit; font: inherit; text-align: left; white-space: nowrap; cursor: pointer;
}
.shot::before { content: ""; flex: none; align-self: center; width: 7px; height: 7px; border-radius: 50%; background: var(--tone); }
.shot[aria-current="true"] { background: #ffffff1c; }
.summary { flex: 1; overflow: hidden; text-overflow: ellipsis; }
.name { max-width: 35%; overflow: hidden; text-overflow: ellipsis; }
.picture { height: 150px; margin-top: 6px; border-radius: 5px; background: #ffffff0d; }
.legend { display: flex; justify-content: center; gap: 14px; margin-top: 4px; font-size: 11px; }
.legend > ::before { content: ""; display: inline-block; width: 16px; margin: 0 5px 3px 0; border-top: 2px solid; }
.legend > .drawn::before { border-top: 2px dashed ${COLOURS.drawn}; }
.legend > .rewound::before { color: ${COLOURS.rewound}; }
.legend > .arrived::before { color: ${COLOURS.arrived}; }
.details { margin: 6px 0 0; overflow-wrap: anywhere; }
`;
