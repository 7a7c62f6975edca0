import { isMarker, MAX_PAYLOAD_BYTES, MAX_PIECES, PIECE_BYTES, pieceCount } from "./lane-packet.js";

/** Enough to bridge a quarter of a second at 60 packets a second. */
export const MAX_REPEATS = 16;

/** Numbers what goes out on the first lane, and packs copies for the second. */
export class LaneSender {
  /** The next piece's number. -1 until the marker has gone. */
  count = -1;
  /** The pieces that lead up to `count`. The last `unsent` have been in no packet. */
  private pieces: Uint8Array[] = [];
  private unsent = 0;
  /** How many new pieces each of the last packets had, newest first. */
  private readonly sizes: number[] = [];

  constructor(private readonly limitBytes: number) {}

  /** Whether `add` can keep a copy. If not, it forgets those that it has, so pack them first. */
  fits(bytes: ArrayLike<number>): boolean {
    return this.count >= 0 && bytes.length < this.limitBytes;
  }

  /** Call with each message that is written to the first lane. */
  add(bytes: ArrayLike<number>, copies: boolean): void {
    if (copies && this.fits(bytes)) {
      const copy = new Uint8Array(bytes);
      for (let at = 0; at <= copy.length; at += PIECE_BYTES, this.unsent++) {
        this.pieces.push(copy.subarray(at, at + PIECE_BYTES));
      }
    } else this.pieces.length = this.unsent = 0;
    if (this.count >= 0) this.count += pieceCount(bytes.length, this.limitBytes);
    else if (isMarker(bytes)) this.count = 0;
  }

  /** Gives `send` all that is new, in one packet or more. Spare room goes to the pieces of `repeats` earlier packets. */
  pack(repeats: number, send: (first: number, pieces: Uint8Array[]) => void): void {
    const { pieces, sizes } = this;
    do {
      let start = pieces.length - this.unsent;
      let end = start;
      let room = MAX_PAYLOAD_BYTES;
      const takes = (piece: Uint8Array | undefined) =>
        piece && end - start < MAX_PIECES && piece.length + 2 <= room && (room -= piece.length + 2) >= 0;
      while (takes(pieces[end])) end++;
      const size = end - start;
      const oldest = sizes.slice(0, repeats).reduce((index, earlier) => index - earlier, start);
      while (start > oldest && takes(pieces[start - 1])) start--;
      this.unsent -= size;
      sizes.splice(MAX_REPEATS);
      sizes.unshift(size);
      send(this.count - pieces.length + start, pieces.slice(start, end));
    } while (this.unsent > 0);
    pieces.splice(0, pieces.length - MAX_PIECES);
  }
}
