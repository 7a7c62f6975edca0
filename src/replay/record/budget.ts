// Bounds what clients can make a recording hold. Sizes are estimates of bytes on disk.

/** About what an action or a verdict takes once it is compressed, without a payload. */
export const ENTRY_BYTES = 64;
/** Twenty shots a second of twelve pellets each, with their payloads, take four fifths of this. */
const BYTES_PER_SECOND = 24 * 1024;
const MAX_SAVED_BYTES = 512 * 1024;
/** Small, so that joining again gains little. */
const FIRST_BYTES = 32 * 1024;
/** Hits may overdraw by this much, so that a flood does not hide them. */
const HIT_OVERDRAFT_BYTES = 64 * 1024;
/** All that one file takes from clients after they have first gone over their budgets, hits aside. */
const FILE_EXCESS_BYTES = 32 * 1024 * 1024;

interface Account {
  bytes: number;
  atMs: number;
  hasExceeded: boolean;
}

/** The budgets of one file. A client is any object that lasts as long as its session. */
export class RecordingBudget<Client extends object> {
  private readonly accounts = new WeakMap<Client, Account>();
  private excessBytes = 0;

  /** `exceeded` hears of each client once. */
  constructor(private readonly exceeded: (client: Client) => void) {}

  /** A client saves up from the first time that it is named here. */
  open(client: Client, nowMs: number): Account {
    let account = this.accounts.get(client);
    if (!account) this.accounts.set(client, (account = { bytes: FIRST_BYTES, atMs: nowMs, hasExceeded: false }));
    return account;
  }

  /** Whether an entry may be recorded. `measure` gives its size, and is called only if so. */
  spend(client: Client, nowMs: number, isHit: boolean, measure: () => number): boolean {
    const account = this.open(client, nowMs);
    const earned = (Math.max(0, nowMs - account.atMs) * BYTES_PER_SECOND) / 1000;
    account.bytes = Math.min(MAX_SAVED_BYTES, account.bytes + earned);
    account.atMs = Math.max(account.atMs, nowMs);
    const isExcess = account.hasExceeded && !isHit;
    if (account.bytes <= (isHit ? -HIT_OVERDRAFT_BYTES : 0) || (isExcess && this.excessBytes >= FILE_EXCESS_BYTES)) {
      if (!account.hasExceeded) this.exceeded(client);
      account.hasExceeded = true;
      return false;
    }
    const bytes = measure();
    account.bytes -= bytes;
    if (isExcess) this.excessBytes += bytes;
    return true;
  }
}
