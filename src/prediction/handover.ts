/**
 * How long an entity takes to glide between the predicted timeline and the drawn one. It is longer than they are
 * apart on any playable link, so that the entity only slows down or speeds up, and does not turn back.
 */
export const HANDOVER_MS = 500;

/** A client draws an entity as the picture has it once the picture is this far past the last frame that it predicted. */
export const HANDED_BACK_MS = HANDOVER_MS + 150;
