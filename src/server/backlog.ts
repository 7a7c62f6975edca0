const MIB = 1024 * 1024;
/** A client that leaves this much unread has stopped reading, and would otherwise fill the server's memory. */
const MAX_UNREAD_BYTES = 8 * MIB;
/** This much at once is a snapshot or a full state, which the best of links takes a while to read. */
const LARGE_BYTES = 2 * MIB;
/** A repair sends two worlds, each of which may be of the largest size. */
const MAX_EXCUSED_BYTES = 64 * MIB;

/** Tells a client that has stopped reading from one that is still receiving something large. */
export class Backlog {
  private bytes = 0;
  private excusedBytes = 0;
  private isCut = false;

  constructor(private readonly cut: (reason: string) => void) {}

  /** Call before each message. False once the client has been cut off. */
  admit(unreadBytes: number): boolean {
    if (this.isCut) return false;
    const addedBytes = unreadBytes - this.bytes;
    if (addedBytes >= LARGE_BYTES) this.excusedBytes += addedBytes;
    this.excusedBytes = Math.min(this.excusedBytes, unreadBytes, MAX_EXCUSED_BYTES);
    this.bytes = unreadBytes;
    this.isCut = unreadBytes - this.excusedBytes > MAX_UNREAD_BYTES;
    if (this.isCut) this.cut(`It has left over ${MAX_UNREAD_BYTES / MIB} MiB unread, so its link is too slow or dead.`);
    return !this.isCut;
  }
}
