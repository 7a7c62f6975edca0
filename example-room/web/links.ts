import type { LinkFigures } from "colyseus-netcode/testing";

const both = (figures: LinkFigures) => ({ up: figures, down: figures });

/** Five of the test kit's links, for a page. For one that loses packets, use `colyseus-netcode proxy`. */
export const LINKS: Record<string, { up: LinkFigures; down: LinkFigures }> = {
  clean: both({}),
  broadband: both({ delayMs: 40, jitterMs: 5 }),
  mobile: both({ delayMs: 75, jitterMs: 20 }),
  lossy: both({ delayMs: 75, stallMs: 200, stallEveryMs: 3000 }),
  lopsided: { up: { delayMs: 20 }, down: { delayMs: 130 } },
};
