import type { LinkFigures, LinkName } from "colyseus-netcode/testing";

const both = (figures: LinkFigures) => ({ up: figures, down: figures });

/** The test kit's links, for a page. */
export const LINKS: Record<LinkName, { up: LinkFigures; down: LinkFigures }> = {
  clean: both({}),
  broadband: both({ delayMs: 40, jitterMs: 5 }),
  mobile: both({ delayMs: 75, jitterMs: 20 }),
  lossy: both({ delayMs: 75, stallMs: 200, stallEveryMs: 3000 }),
  lopsided: { up: { delayMs: 20 }, down: { delayMs: 130 } },
  wifi: both({ delayMs: 15, stallMs: 120, stallEveryMs: 1000 }),
  congested: { up: { delayMs: 40 }, down: { delayMs: 40, queueMs: 200, queueEveryMs: 4000 } },
  weak: both({ delayMs: 40, lossPercent: 2 }),
  poor: both({ delayMs: 75, lossPercent: 5 }),
  patchy: both({ delayMs: 40, lossPercent: 3, outageMs: 80 }),
};
