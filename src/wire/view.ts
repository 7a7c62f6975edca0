/** What a client drew. */
export interface View {
  readonly frame: number;
  /** How far towards the next frame, from 0 up to but not including 1. */
  readonly fraction: number;
  /** How long past `frame` the client had run with no next frame. Extrapolated types use it. */
  readonly overMs: number;
  /** How long after `frame` the simulated types were drawn. */
  readonly aheadMs: number;
}
