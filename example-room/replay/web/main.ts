import { type Replay, ReplayError, readReplay } from "colyseus-netcode/replay";
import { byId, element, part, setText, showNotice } from "../../web/dom.js";
import type { Recording } from "../recordings.js";
import type { Screening } from "./screening.js";
import { Transport } from "./transport.js";

/** Days of either game. A file is read whole, so a film that is dropped by mistake is turned away unread. */
const MAX_BYTES = 1024 ** 3;

const picker = byId("file", HTMLInputElement);
const transport = new Transport(attempt);
const dateOf = (iso: string) => new Date(iso).toLocaleString([], { dateStyle: "medium", timeStyle: "medium" });
let current: Screening | undefined;
let opens = 0;

/** A cause that is fit to show as it is. */
class Failure extends Error {}

function show(screening?: Screening, info?: Replay["info"], isDamaged = false) {
  current = screening;
  transport.show(screening);
  part("invitation").hidden = !!screening;
  part("arena").hidden = part("arena-options").hidden = info?.kind !== "state";
  part("duel").hidden = info?.kind !== "rollback";
  part("crosshair").hidden = part("notice").hidden = true;
  setText("verdict", "");
  const cause = isDamaged
    ? "It is damaged, and plays up to the damage."
    : "It was cut short, or is still being recorded.";
  const caveat = info?.complete ? "" : `\n${cause}`;
  setText("about", info ? `${info.roomName}\n${dateOf(info.recordedAt)}${caveat}` : "");
}

function fail(error: unknown) {
  show();
  const isKnown = error instanceof ReplayError || error instanceof Failure;
  if (!isKnown) console.warn(error);
  showNotice(isKnown ? error.message : "That file cannot be read as a replay of either game.");
}

function attempt(run: () => void) {
  try {
    run();
  } catch (error) {
    fail(error);
  }
}

function serverIsDown(): never {
  throw new Failure("The server is not answering. Start it again, and reload this page.");
}

async function download(name: string): Promise<Blob> {
  const response = await fetch(`./recordings/${encodeURIComponent(name)}`).catch(serverIsDown);
  if (response.status === 404) throw new Failure("That recording has been deleted since it was listed.");
  if (!response.ok) throw new Failure(`The server refused that recording, with status ${response.status}.`);
  return response.blob().catch(serverIsDown);
}

/** Of a damaged file, the part before the damage. */
function readWhatIsWhole(bytes: ArrayBuffer): { replay: Replay; isDamaged: boolean } {
  try {
    return { replay: readReplay(bytes), isDamaged: false };
  } catch (error) {
    const length = error instanceof ReplayError && error.readableBytes;
    const replay = length && readReplay(new Uint8Array(bytes, 0, length));
    if (!replay || replay.info.durationMs === 0) throw error;
    return { replay, isDamaged: true };
  }
}

function loadGame({ kind }: Replay["info"]) {
  if (kind === "state" && !document.createElement("canvas").getContext("webgl2")) {
    throw new Failure("The arena is drawn with WebGL 2, which this browser lacks or has turned off.");
  }
  return (kind === "state" ? import("./arena.js") : import("./duel.js")).catch(serverIsDown);
}

async function open(source: Blob | Promise<Blob>) {
  // Of two files that are opened in quick succession, the later one wins.
  const turn = ++opens;
  try {
    const file = await source;
    if (file.size > MAX_BYTES) throw new ReplayError("too-large", "This page opens replays of up to 1 GiB.");
    const { replay, isDamaged } = readWhatIsWhole(await file.arrayBuffer());
    const { screen } = await loadGame(replay.info);
    if (turn !== opens) return;
    show(screen(replay), replay.info, isDamaged);
    current?.player.play();
  } catch (error) {
    if (turn === opens) fail(error);
  }
}

async function listRecordings() {
  // Only the development server has a list, and only for its own machine.
  const recordings: Recording[] = await fetch("./recordings/")
    .then((response) => response.json())
    .catch(() => []);
  part("recordings-title").hidden = recordings.length === 0;
  for (const { name, game, recordedAt, bytes } of recordings) {
    const details = [`${Math.ceil(bytes / 1000)} KB`, dateOf(recordedAt)].map((text) => element("span", "dim", text));
    const button = element("button", "", game, ...details);
    button.onclick = () => open(download(name));
    part("recordings").append(button);
  }
}

part("choose").onclick = () => picker.click();
picker.onchange = () => {
  if (picker.files?.[0]) open(picker.files[0]);
  // So that the same file can be chosen again.
  picker.value = "";
};
addEventListener("dragover", (event) => event.preventDefault());
addEventListener("drop", (event) => {
  event.preventDefault();
  if (event.dataTransfer?.files[0]) open(event.dataTransfer.files[0]);
});
listRecordings();

requestAnimationFrame(function frame(nowMs) {
  requestAnimationFrame(frame);
  attempt(() => {
    current?.player.update(nowMs);
    current?.draw(nowMs);
    transport.draw();
  });
});

// For the browser's console, and for tests.
Object.defineProperty(window, "player", { get: () => current?.player });
