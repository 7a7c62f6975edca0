/** The ways to ping one connection. */
export interface PingLine {
  /** Two bytes that the client cannot foresee. */
  newNonce(): number;
  /** A socket's ping has only the first lane, whose stalls the page no longer feels. So the page is asked too. */
  readonly hasSecondLane?: boolean;
  /** Set for a client without the package, which only its socket answers for. */
  readonly hasNoPage?: boolean;
  /**
   * Sends a WebSocket ping behind all that has been sent. With `verify`, an answer is `far` only if it cannot have
   * come from a proxy beside the server. Undefined if the transport has no such pings.
   */
  readonly socket: { ping(nonce: number, verify: boolean, answered: (far: boolean) => void): void } | undefined;
}

/** Takes what a pong answers off a list that is oldest first, with all before it. Undefined if it answers none. */
export function takeAnswered<Asked extends { readonly nonce: number }>(
  open: Asked[],
  nonce: number,
): Asked | undefined {
  const index = open.findIndex((asked) => asked.nonce === nonce);
  return open.splice(0, index + 1)[index];
}
