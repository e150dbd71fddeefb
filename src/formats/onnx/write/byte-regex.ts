/**
 * Restates RE2's patterns, which match characters, for C++'s std::regex, which matches the bytes of their UTF-8.
 * onnxruntime-extensions has RE2 too, but that op replaces nothing, and says nothing, in a process that has loaded TensorFlow.
 */
import { refuse } from "../../../graph/errors.js";
import { indices } from "../../../graph/shape.js";
import { compile, type Replacement } from "../../../ops/features/regex.js";

type Range = readonly [first: number, last: number];

const CLASS = String.raw`\[\^?\]?(?:\[:\^?\w+:\]|\\[pPx]\{[^}]*\}|\\.|[^\]])*\]`;
const ESCAPE = String.raw`\\(?:[pPx]\{[^}]*\}|[pP].|x..|[0-7]{1,3}|.)`;
const TOKEN = new RegExp(
  [
    String.raw`(?<assertion>[$^]|\\[AbBz])`,
    String.raw`(?<named>\(\?P?<\w+>)`,
    String.raw`(?<unsupported>\(\?(?!:)|\\[CQ])`,
    String.raw`(?<syntax>\(\?:|[()|*+?]|\{\d+(?:,\d*)?\})`,
    `(?<atom>${CLASS}|${ESCAPE}|.)`,
  ].join("|"),
  "gsu",
);
const FLAGS = /^\(\?[is]+\)/;
/** In some libraries, `$` matches before each line break too. */
const AT_END = String.raw`(?![\s\S])`;
const ASSERTIONS: Readonly<Record<string, string>> = { "\\A": "^", "\\z": AT_END, $: AT_END };

/** The first code point of each length in UTF-8, and those that end and resume the surrogates' gap. */
const LENGTH_STARTS = [0, 0x80, 0x800, 0xd800, 0xe000, 0x10000];
const CODE_POINTS = 0x110000;
/** Without regard to case, these two count as s and k. */
const FOLD_TO_ASCII = [0x17f, 0x212a];

const isSurrogate = (code: number) => code >= 0xd800 && code < 0xe000;

/** The code points that an atom matches. Unless it names others by number or property, only its own are exceptions. */
function rangesOf(atom: string, flags: string): Range[] {
  const regex = compile(flags + atom);
  const own = Array.from(atom, (character) => character.codePointAt(0) ?? 0);
  const reachesFurther = /\\[pPx0-7]/.test(atom) || (flags.includes("i") && own.some((code) => code >= 0x80));
  const exceptions = [...own, ...FOLD_TO_ASCII].flatMap((code) => [code, code + 1]);
  const starts = reachesFurther
    ? indices(CODE_POINTS)
    : [...new Set([...indices(0x80), ...LENGTH_STARTS, ...exceptions])].sort((a, b) => a - b);
  const ranges: Range[] = [];
  for (const [i, start] of starts.entries()) {
    if (start >= CODE_POINTS || isSurrogate(start) || !regex.testExact(String.fromCodePoint(start))) continue;
    const continues = ranges.at(-1)?.[1] === start - 1 && !LENGTH_STARTS.includes(start);
    ranges.push([continues ? (ranges.pop()?.[0] ?? start) : start, (starts[i + 1] ?? CODE_POINTS) - 1]);
  }
  return ranges;
}

const byte = (value: number) => `\\x${value.toString(16).padStart(2, "0")}`;
const span = ([first, last]: Range) => (first === last ? byte(first) : `${byte(first)}-${byte(last)}`);

/** A range within one length, as sequences of ranges of bytes. Each continuation byte holds six bits. */
function sequencesOf([first, last]: Range): string[] {
  const [low, high] = [first, last].map((code) => new TextEncoder().encode(String.fromCodePoint(code)));
  for (let tail = 63; tail < 64 ** (low.length - 1); tail = tail * 64 + 63) {
    if ((first | tail) === (last | tail)) break;
    const startsInside = (first & tail) !== 0;
    const endsInside = (last & tail) !== tail;
    const cut = startsInside ? first | tail : (last & ~tail) - 1;
    if (startsInside || endsInside) return [...sequencesOf([first, cut]), ...sequencesOf([cut + 1, last])];
  }
  return [Array.from(low, (value, i) => `[${span([value, high[i]])}]`).join("")];
}

function inBytes(atom: string, flags: string): string {
  const ranges = rangesOf(atom, flags);
  const ascii = ranges.filter(([first]) => first < 0x80);
  const single = ascii.length > 0 ? [`[${ascii.map(span).join("")}]`] : [];
  const longer = ranges.slice(ascii.length).flatMap(sequencesOf);
  return longer.length === 0 ? (single[0] ?? "(?:(?!))") : `(?:${[...single, ...longer].join("|")})`;
}

export function forStdRegex({ pattern, rewrite }: Replacement): { pattern: string; rewrite: string } {
  const flags = FLAGS.exec(pattern)?.[0] ?? "";
  const tokens = Array.from(pattern.slice(flags.length).matchAll(TOKEN), ({ 0: text, groups = {} }) => ({
    text,
    groups,
  }));
  const odd = tokens.find(({ groups }) => groups.unsupported);
  if (odd) refuse(`in ONNX, a pattern cannot have ${odd.text}`);
  // The two libraries differ in where they take an empty match.
  const unconditional = tokens.map(({ text, groups }) => (groups.assertion ? "(?:)" : text)).join("");
  if (compile(unconditional).testExact("")) refuse("in ONNX, a pattern has to match at least one character");
  const parts = tokens.map(({ text, groups: { assertion, named, atom } }) => {
    if (assertion) return ASSERTIONS[assertion] ?? assertion;
    if (named) return "(";
    return atom ? inBytes(atom, flags) : text;
  });
  const signs: Readonly<Record<string, string>> = { $: "$$", "\\\\": "\\", "\\0": "$&" };
  return { pattern: parts.join(""), rewrite: rewrite.replace(/\$|\\[\d\\]/g, (sign) => signs[sign] ?? `$0${sign[1]}`) };
}
