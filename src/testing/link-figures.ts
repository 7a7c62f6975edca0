/** One direction of a link. A figure that is left out is 0. */
export interface LinkFigures {
  /** The mean one-way delay. */
  readonly delayMs?: number;
  /** Each packet's delay is drawn evenly from `delayMs ± jitterMs`, and is never negative. */
  readonly jitterMs?: number;
  /** How long each stall lasts. What is sent during one leaves when it ends. */
  readonly stallMs?: number;
  /** The time from the start of one stall to the start of the next. */
  readonly stallEveryMs?: number;
  /** The share of packets that are lost. TCP sends each again, and all that follows it waits. */
  readonly lossPercent?: number;
  /** With this, a loss takes all that is sent for that long, and such outages fill `lossPercent` of the time. */
  readonly outageMs?: number;
  /** The most delay that a queue adds. It swells evenly from nothing to this, and drains again. */
  readonly queueMs?: number;
  /** The time in which the queue swells and drains once. */
  readonly queueEveryMs?: number;
  /** The line's speed in kilobits a second, or 0 for no limit. Messages queue for it by their size. */
  readonly rateKbit?: number;
}
