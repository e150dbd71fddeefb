/** FarmHash's Fingerprint64, which TensorFlow's hashed columns use. It has one formula for each range of lengths. */
import { bigWords, rotateRight, shiftLeft, shiftMix, sum, type Words, wordAt, wrap } from "./words.js";

const K0 = 0xc3a5c85c97cb3127n;
const K1 = 0xb492b66fbe98f273n;
const K2 = 0x9ae16a3b2f90404fn;

/** Reads `count` bytes of the text as a word, from the offset that `start` gives for the text's length. */
export type Fetch<W> = (start: (length: number) => number, count: number) => W;

export const multiplier = <W>(w: Words<W>, length: W): W => w.add(w.of(K2), shiftLeft(w, length, 1));

/** The last step for texts of 4 bytes or more, which mixes two words into one. */
export function mixPair<W>(w: Words<W>, [u, v]: readonly [W, W], mul: W): W {
  const a = shiftMix(w, w.mul(w.xor(u, v), mul));
  return w.mul(shiftMix(w, w.mul(w.xor(v, a), mul)), mul);
}

export function hash1To3<W>(w: Words<W>, fetch: Fetch<W>, length: W): W {
  const first = fetch(() => 0, 1);
  const middle = fetch((n) => n >> 1, 1);
  const last = fetch((n) => n - 1, 1);
  const y = w.add(first, shiftLeft(w, middle, 8));
  const z = w.add(length, shiftLeft(w, last, 2));
  return w.mul(shiftMix(w, w.xor(w.mul(y, w.of(K2)), w.mul(z, w.of(K0)))), w.of(K2));
}

function pair4To7<W>(w: Words<W>, fetch: Fetch<W>, length: W): [W, W] {
  const first = fetch(() => 0, 4);
  const last = fetch((n) => n - 4, 4);
  return [w.add(length, shiftLeft(w, first, 3)), last];
}

function pair8To16<W>(w: Words<W>, fetch: Fetch<W>, length: W): [W, W] {
  const mul = multiplier(w, length);
  const first = fetch(() => 0, 8);
  const last = fetch((n) => n - 8, 8);
  const a = w.add(first, w.of(K2));
  return [w.add(w.mul(rotateRight(w, last, 37), mul), a), w.mul(w.add(rotateRight(w, a, 25), last), mul)];
}

function pair17To32<W>(w: Words<W>, fetch: Fetch<W>, length: W, scale = K1): [W, W] {
  const first = fetch(() => 0, 8);
  const last = fetch((n) => n - 8, 8);
  const second = fetch(() => 8, 8);
  const nextToLast = fetch((n) => n - 16, 8);
  const a = w.mul(first, w.of(scale));
  const c = w.mul(last, multiplier(w, length));
  return [
    sum(w, rotateRight(w, w.add(a, second), 43), rotateRight(w, c, 30), w.mul(nextToLast, w.of(K2))),
    sum(w, a, rotateRight(w, w.add(second, w.of(K2)), 18), c),
  ];
}

function pair33To64<W>(w: Words<W>, fetch: Fetch<W>, length: W): [W, W] {
  const mul = multiplier(w, length);
  const at = (offset: number) => fetch((n) => (offset < 0 ? n + offset : offset), 8);
  const pair = pair17To32(w, fetch, length, K2);
  const e = w.mul(at(16), mul);
  const g = w.mul(w.add(pair[0], at(-32)), mul);
  const h = w.mul(w.add(mixPair(w, pair, mul), at(-24)), mul);
  return [
    sum(w, rotateRight(w, w.add(e, at(24)), 43), rotateRight(w, g, 30), h),
    sum(w, e, rotateRight(w, w.add(at(24), w.mul(at(0), w.of(K2))), 18), g),
  ];
}

// Texts past 64 bytes go through a state of seven words, in blocks of eight words.

export function startBlocks<W>(w: Words<W>, firstWord: W): W[] {
  const seed = 81n;
  const y = seed * K1 + 113n;
  const z = shiftMix(bigWords, wrap(y * K2 + 113n)) * K2;
  return [w.add(w.of(seed * K2), firstWord), ...[y, z, 0n, 0n, 0n, 0n].map(w.of)];
}

export function absorbBlock<W>(w: Words<W>, state: W[], block: W[], mul = w.of(K1), weight = w.of(1n)): W[] {
  const half = ([first, second, third, fourth]: W[], a: W, b: W): W[] => {
    const head = w.add(a, first);
    const body = sum(w, head, second, third);
    return [w.add(body, fourth), sum(w, rotateRight(w, sum(w, b, head, fourth), 21), rotateRight(w, body, 44), head)];
  };
  const stir = (bits: number, ...terms: W[]) => w.mul(rotateRight(w, sum(w, ...terms), bits), mul);
  const [x0, y0, z0, v0, v1, w0, w1] = state;
  const x = w.xor(stir(37, x0, y0, v0, block[1]), w.mul(w1, weight));
  const y = sum(w, stir(42, y0, v1, block[6]), w.mul(v0, weight), block[5]);
  const z = stir(33, z0, w0);
  return [
    z,
    y,
    x,
    ...half(block, w.mul(v1, mul), w.add(x, w0)),
    ...half(block.slice(4), w.add(z, w1), w.add(y, block[2])),
  ];
}

/** `last` is the 64 bytes that end the text, which may overlap the block before. */
export function finishBlocks<W>(w: Words<W>, state: W[], last: W[], length: W): W {
  const lowBits = (a: W, bits: number) => w.shiftRight(shiftLeft(w, a, 64 - bits), 64 - bits);
  const mul = w.add(w.of(K1), shiftLeft(w, lowBits(state[2], 8), 1));
  const tail = w.add(state[5], lowBits(w.add(length, w.of(-1n)), 6));
  const head = w.add(state[3], tail);
  const [x, y, z, v0, v1, w0, w1] = absorbBlock(w, state.with(3, head).with(5, w.add(tail, head)), last, mul, w.of(9n));
  const u = sum(w, mixPair(w, [v0, w0], mul), w.mul(shiftMix(w, y), w.of(K0)), z);
  return mixPair(w, [u, w.add(mixPair(w, [v1, w1], mul), x)], mul);
}

/** The formulas that end in `mixPair`, each with the longest text that it takes. */
export const pairFormulas = [
  { longest: 7, pair: pair4To7 },
  { longest: 16, pair: pair8To16 },
  { longest: 32, pair: pair17To32 },
  { longest: 64, pair: pair33To64 },
];

export const EMPTY_FINGERPRINT = K2;

export function fingerprint64(text: Uint8Array): bigint {
  const n = text.length;
  const length = BigInt(n);
  const fetch: Fetch<bigint> = (start, count) => wordAt(text, start(n), count);
  if (n === 0) return EMPTY_FINGERPRINT;
  if (n <= 3) return hash1To3(bigWords, fetch, length);
  const formula = pairFormulas.find(({ longest }) => n <= longest);
  if (formula) return mixPair(bigWords, formula.pair(bigWords, fetch, length), multiplier(bigWords, length));

  const blockAt = (offset: number) => Array.from({ length: 8 }, (_, i) => wordAt(text, offset + 8 * i));
  let state = startBlocks(bigWords, wordAt(text, 0));
  for (let offset = 0; offset + 64 < n; offset += 64) state = absorbBlock(bigWords, state, blockAt(offset));
  return finishBlocks(bigWords, state, blockAt(n - 64), length);
}

/** TensorFlow's FingerprintCat64, which adds one feature to the hash of a cross. */
export function chainFingerprint<W>(w: Words<W>, hash: W, feature: W): W {
  const mul = w.of(0xc6a4a7935bd1e995n);
  const mixed = w.xor(w.xor(hash, mul), w.mul(shiftMix(w, w.mul(feature, mul)), mul));
  return shiftMix(w, w.mul(shiftMix(w, w.mul(mixed, mul)), mul));
}
