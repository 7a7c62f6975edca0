export type { Reveal } from "./clip-writer.js";
export type { KillCamOptions } from "./kill-cams.js";
export type { RecordOptions, ReplayStream } from "./options.js";
export type { Recording, RecordingProblem } from "./recording.js";
export type { RecordingFault } from "./sink.js";
export type { StateRecording } from "./state-recorder.js";
