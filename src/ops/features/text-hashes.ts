/** FarmHash and SipHash as graphs of uint64 arithmetic, over N texts at once. Words have the shape [N]. */
import type { Value } from "../../graph/graph.js";
import { indices } from "../../graph/shape.js";
import { Tensor } from "../../graph/tensor.js";
import type { Builder } from "../builder/builder.js";
import * as farm from "./farmhash.js";
import { sipAbsorb, sipFinish, sipStart } from "./siphash.js";
import { shiftLeft, type Words } from "./words.js";

export interface Texts {
  /** int64 [N, width]. Each row has zeros behind its text, as far as FarmHash reads. */
  readonly bytes: Value;
  /** int64 [N] */
  readonly length: Value;
  readonly longest: number;
}

export const graphWords = (b: Builder): Words<Value> => ({
  of: (value) => b.scalar(value, "uint64"),
  add: (x, y) => b.add(x, y),
  mul: (x, y) => b.mul(x, y),
  xor: (x, y) => b.op("bit_xor", [x, y]),
  shiftRight: (x, bits) => b.op("shift_right", [x, b.scalar(bits, "uint64")]),
});

const MAX_DIGITS = 19;
const DECIMAL_WIDTH = MAX_DIGITS + 1;
const MINUS = 45;

/** Division is slow, so it only cuts a number into groups of digits, whose text a table holds. */
const GROUP = 3;
const GROUPS = Math.ceil(MAX_DIGITS / GROUP);
/** The columns of `characters`, behind the digits. */
const SIGN_COLUMN = GROUP * GROUPS;
const BLANK_COLUMN = SIGN_COLUMN + 1;

/** For negated magnitudes [N]: their digits with leading zeros, then a minus sign and a byte of 0. */
function characters(b: Builder, negated: Value): Value {
  const radix = 10 ** GROUP;
  const powers = b.vector(indices(GROUPS).map((i) => BigInt(radix) ** BigInt(GROUPS - 1 - i)));
  const groups = b.neg(b.mod(b.div(b.unsqueeze(negated, [1]), powers), -radix));
  const allGroups = indices(radix).map((group) => String(group).padStart(GROUP, "0"));
  const table = Tensor.of("int64", [radix, GROUP], new TextEncoder().encode(allGroups.join("")));
  const [count] = negated.shape;
  const digits = b.reshape(b.gather(b.constant(table), groups), [count, SIGN_COLUMN]);
  return b.concat([digits, b.broadcast(b.vector([MINUS, 0]), [count, 2])], 1);
}

/** Which of the `characters` each byte of a text is, by its sign and digit count. */
const columnsByForm = () =>
  Tensor.generate("int64", [2 * MAX_DIGITS, DECIMAL_WIDTH], (i) => {
    const form = Math.floor(i / DECIMAL_WIDTH);
    const digits = (form % MAX_DIGITS) + 1;
    const place = (i % DECIMAL_WIDTH) - Math.floor(form / MAX_DIGITS);
    if (place < 0) return SIGN_COLUMN;
    return place < digits ? SIGN_COLUMN - digits + place : BLANK_COLUMN;
  });

/** The decimal text of integers [N]. */
export function decimalTexts(b: Builder, x: Value): Texts {
  const wide = b.cast(x, "int64");
  const negative = b.less(wide, 0);
  // Older runtimes neither compare nor divide uint64. In int64, only the negative of the magnitude always fits.
  const negated = b.select(negative, wide, b.neg(wide));
  const nines = b.vector(indices(MAX_DIGITS - 1).map((i) => 1n - 10n ** BigInt(i + 1)));
  const moreDigits = b.sum(b.cast(b.less(negated, b.unsqueeze(nines, [1])), "int64"), [0]);
  const sign = b.cast(negative, "int64");
  const columns = b.gather(b.constant(columnsByForm()), b.add(moreDigits, b.mul(sign, MAX_DIGITS)));
  return {
    bytes: b.op("gather_elements", [characters(b, negated), columns], { axis: 1, negative: false }),
    length: b.add(b.add(moreDigits, sign), 1),
    longest: DECIMAL_WIDTH,
  };
}

/** The UTF-8 of strings [N]. */
export function stringTexts(b: Builder, x: Value): Texts {
  const [positions, values, shape] = b.ops("string_bytes", [x]);
  const padded = [x.shape[0], b.add(b.gather(shape, 1), BLOCK)];
  const spread = (updates: Value) =>
    b.op("scatter_nd", [b.full(padded, 0, "int64"), positions, updates], { reduction: "replace", negative: false });
  const length = b.sum(spread(b.full(values.shape, 1, "int64")), [1]);
  return { bytes: spread(values), length, longest: Infinity };
}

const BLOCK = 64;

/** The little-endian word in `count` bytes of each text, from its own `start`. */
function wordsAt(b: Builder, texts: Texts, start: Value, count = 8): Value {
  if (start.rank === 0) return wordsIn(b, b.slice(texts.bytes, 1, start, b.add(start, count)), count);
  return wordsIn(b, bytesAt(b, texts, b.add(b.unsqueeze(start, [1]), b.range(count))), count);
}

const bytesAt = (b: Builder, { bytes }: Texts, positions: Value) =>
  b.op("gather_elements", [bytes, positions], { axis: 1, negative: false });

function wordsIn(b: Builder, bytes: Value, count: number): Value {
  const weights = Tensor.generate("int64", [count], (i) => 1n << BigInt(8 * i));
  return b.cast(count === 1 ? b.squeeze(bytes, [1]) : b.matmul(bytes, b.constant(weights)), "uint64");
}

/** `select`, which runtimes lack for uint64. An int64 holds the same bits. */
const pick = (b: Builder, condition: Value, x: Value, y: Value) =>
  b.cast(b.select(condition, b.cast(x, "int64"), b.cast(y, "int64")), "uint64");

/** Takes each text's state through `step`, at the offsets 0, stride, … that lie before that text's `end`. */
function foldBlocks(
  b: Builder,
  start: Value[],
  stride: number,
  end: Value,
  step: (state: Value[], offset: Value) => Value[],
): Value[] {
  const anyLeft = (offset: Value) => b.reduce("any", b.less(offset, end), [0]);
  const initial = [b.scalar(0), ...start.map((word) => b.broadcast(word, end.shape))];
  const { carried } = b.while(anyLeft(b.scalar(0)), initial, ([offset, ...state]) => {
    const next = b.add(offset, stride);
    const stepped = step(state, offset).map((word, i) => pick(b, b.less(offset, end), word, state[i]));
    return { condition: anyLeft(next), carried: [next, ...stepped] };
  });
  return carried.slice(1);
}

/** Computes every formula that some length needs, and keeps the right one for each text. */
export function farmHashOf(b: Builder, texts: Texts): Value {
  const w = graphWords(b);
  const length = b.cast(texts.length, "uint64");
  const atMost = (bytes: number) => b.less(texts.length, bytes + 1);
  const capped = texts.longest > BLOCK ? b.select(atMost(BLOCK), texts.length, BLOCK) : texts.length;
  const fetch: farm.Fetch<Value> = (start, count) => {
    const starts = indices(Math.min(texts.longest, BLOCK) + 1).map((n) => Math.max(start(n), 0));
    if (starts.every((offset) => offset === starts[0])) return wordsAt(b, texts, b.scalar(starts[0]), count);
    const positions = b.add(b.unsqueeze(b.vector(starts), [1]), b.range(count));
    return wordsIn(b, bytesAt(b, texts, b.gather(positions, capped)), count);
  };

  const needed = farm.pairFormulas.filter((_, i, all) => i === 0 || all[i - 1].longest < texts.longest);
  const { pair } = needed
    .map(({ longest, pair }) => ({ longest, pair: pair(w, fetch, length) }))
    .reduceRight((longer, { longest, pair: [u, v] }) => ({
      longest,
      pair: [pick(b, atMost(longest), u, longer.pair[0]), pick(b, atMost(longest), v, longer.pair[1])],
    }));
  const short = pick(b, atMost(3), farm.hash1To3(w, fetch, length), farm.mixPair(w, pair, farm.multiplier(w, length)));
  if (texts.longest <= BLOCK) return short;

  const blockAt = (offset: Value) => indices(8).map((i) => wordsAt(b, texts, b.add(offset, 8 * i)));
  const last = b.sub(texts.length, capped);
  const start = farm.startBlocks(w, wordsAt(b, texts, b.scalar(0)));
  const state = foldBlocks(b, start, BLOCK, last, (words, offset) => farm.absorbBlock(w, words, blockAt(offset)));
  const long = farm.finishBlocks(w, state, blockAt(last), length);
  return pick(b, atMost(0), w.of(farm.EMPTY_FINGERPRINT), pick(b, atMost(BLOCK), short, long));
}

export function sipHashOf(b: Builder, texts: Texts, key: readonly Value[]): Value {
  const w = graphWords(b);
  const padded = { ...texts, bytes: b.pad(texts.bytes, [0, 0], [0, 8]) };
  const lengthByte = shiftLeft(w, b.cast(texts.length, "uint64"), 56);
  const state = foldBlocks(b, sipStart(w, key), 8, b.add(texts.length, 1), (words, offset) => {
    const isLast = b.cast(b.less(texts.length, b.add(offset, 8)), "uint64");
    return sipAbsorb(w, words, b.add(wordsAt(b, padded, offset), b.mul(isLast, lengthByte)));
  });
  return sipFinish(w, state);
}
