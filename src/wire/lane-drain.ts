/** A gap is short below this share of the usual one, and steady within this share of the one before. */
const SHORT_SHARE = 0.95;
const STEADY_SHARE = 0.06;
/**
 * So many more steady short gaps than others, which make up this much time, are no jitter. Where messages are more frequent,
 * they need only make up more than one gap, which a page's uneven frames never do.
 */
const DRAIN_GAPS = 3;
const DRAIN_MS = 25;

/**
 * Whether the gaps between messages show a line that is over half full. What has queued, as after a join or a loss,
 * arrives evenly at the line's own speed. So the test is for a run that is faster than usual, but not twice as fast.
 */
export function drainsSlowly(gapsMs: readonly number[], mostGapMs: number): boolean {
  const meanMs = gapsMs.reduce((sum, gapMs) => sum + gapMs, 0) / gapsMs.length;
  // The quartile keeps a sender's pause from making every other gap look short.
  const usualMs = Math.min(mostGapMs, meanMs, [...gapsMs].sort((a, b) => b - a)[gapsMs.length >> 2]);
  let run = 0;
  let gainedMs = 0;
  return gapsMs.some((gapMs, at) => {
    gainedMs += usualMs - gapMs;
    if (gapMs >= usualMs * SHORT_SHARE) run--;
    else if (Math.abs(gapMs - gapsMs[at - 1]) < usualMs * STEADY_SHARE) run++;
    if (gapMs <= usualMs / 2 || run < 0 || gainedMs <= 0) run = gainedMs = 0;
    return run >= DRAIN_GAPS && gainedMs >= Math.min(DRAIN_MS, usualMs / SHORT_SHARE);
  });
}
