/** Wrapping arithmetic on unsigned 64-bit words. A hash written with it both evaluates and builds its own graph. */
export interface Words<W> {
  of(value: bigint): W;
  add(a: W, b: W): W;
  mul(a: W, b: W): W;
  xor(a: W, b: W): W;
  shiftRight(a: W, bits: number): W;
}

export const wrap = (value: bigint): bigint => BigInt.asUintN(64, value);

export const bigWords: Words<bigint> = {
  of: wrap,
  add: (a, b) => wrap(a + b),
  mul: (a, b) => wrap(a * b),
  xor: (a, b) => a ^ b,
  shiftRight: (a, bits) => a >> BigInt(bits),
};

export const sum = <W>(w: Words<W>, ...terms: W[]): W => terms.reduce((a, b) => w.add(a, b));

export const shiftLeft = <W>(w: Words<W>, a: W, bits: number): W => w.mul(a, w.of(1n << BigInt(bits)));

export const rotateRight = <W>(w: Words<W>, a: W, bits: number): W =>
  w.add(w.shiftRight(a, bits), shiftLeft(w, a, 64 - bits));

export const shiftMix = <W>(w: Words<W>, a: W): W => w.xor(a, w.shiftRight(a, 47));

/** The little-endian word in `count` bytes from `start`. */
export function wordAt(bytes: Uint8Array, start: number, count = 8): bigint {
  return bytes.subarray(start, start + count).reduceRight((word, byte) => (word << 8n) | BigInt(byte), 0n);
}
