export type { ReportedVerdict, ShotReport } from "../../src/wire/shot-report.js";
export type { Drawn } from "./drawn-hitboxes.js";
export type { ShotEntity } from "./explain.js";
export { type HitboxLineOptions, hitboxLines, shapeLines } from "./lines.js";
export { type Overlay, type OverlayOptions, showOverlay } from "./overlay.js";
export { type PageLink, simulateLink } from "./page-link.js";
export { type InspectedShot, inspectShots, type ShotLog } from "./shots.js";
