import type { LinkFigures } from "colyseus-netcode/testing";

const both = (figures: LinkFigures) => ({ up: figures, down: figures });

/** Some of the test kit's links. The last three lose packets. */
export const LINKS: Record<string, { up: LinkFigures; down: LinkFigures }> = {
  clean: both({}),
  broadband: both({ delayMs: 40, jitterMs: 5 }),
  mobile: both({ delayMs: 75, jitterMs: 20 }),
  lossy: both({ delayMs: 75, stallMs: 200, stallEveryMs: 3000 }),
  lopsided: { up: { delayMs: 20 }, down: { delayMs: 130 } },
  weak: both({ delayMs: 40, lossPercent: 2 }),
  poor: both({ delayMs: 75, lossPercent: 5 }),
  patchy: both({ delayMs: 40, lossPercent: 3, outageMs: 80 }),
};
