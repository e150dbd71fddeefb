/** Regular expressions with RE2's syntax and meaning, as TensorFlow and ONNX Runtime have them. They run in linear time. */
import { RE2JS } from "re2js";
import { TypeMismatch } from "../../graph/errors.js";

export function compile(pattern: string): RE2JS {
  try {
    return RE2JS.compile(pattern);
  } catch (error) {
    throw new TypeMismatch(`the pattern is no regular expression (${(error as Error).message})`);
  }
}

export interface Replacement {
  readonly pattern: string;
  /** `\1` stands for a group, `\0` for the match, and `\\` for a backslash. */
  readonly rewrite: string;
  /** Every match is replaced, and not only the first. */
  readonly all: boolean;
}

export function replacer({ pattern, rewrite, all }: Replacement): (text: string) => string {
  const regex = compile(pattern);
  return (text) => {
    const matcher = regex.matcher(text);
    const expand = (_: string, sign: string) => (sign === "\\" ? sign : (matcher.group(Number(sign)) ?? ""));
    let result = "";
    let end: number | undefined;
    while ((all || end === undefined) && matcher.find()) {
      // RE2 takes no empty match where the last one has ended.
      if (matcher.end() === end) continue;
      result += text.slice(end ?? 0, matcher.start()) + rewrite.replace(/\\([\d\\])/g, expand);
      end = matcher.end();
    }
    return result + text.slice(end ?? 0);
  };
}

/** A pattern for just this text. */
export const literally = (text: string): string => text.replace(/[\\.+*?()|[\]{}^$]/g, "\\$&");

/** One item of a class: ASCII that is not negated and has no escape which reaches further, or a single other character. */
const CLASS_ITEM = String.raw`\[:\w+:\]|\\[^A-Za-z0-9]|\\[dfnrstvw]|(?![[\]\\])[\0-\x7f]|(?<!-)[^\0-\x7f](?!-)`;
const PLAIN_CLASS = new RegExp(String.raw`^(?:\[(?!\^)(?:${CLASS_ITEM})+\]|\\[dfnrstvw])(?<repeats>\+)?$`, "u");
const PLAIN_TEXT = /^(?:[^\\.+*?()|[\]{}^$]|\\[^A-Za-z0-9])+$/;

/** Texts such that replacing each in turn does what the replacement does, if it is as simple as that. */
export function literalsOf({ pattern, rewrite, all }: Replacement): string[] | undefined {
  if (!all || rewrite.includes("\\")) return undefined;
  if (PLAIN_TEXT.test(pattern)) return [pattern.replace(/\\(.)/gs, "$1")];
  const groups = PLAIN_CLASS.exec(pattern)?.groups;
  if (!groups || (groups.repeats && rewrite !== "")) return undefined;
  const regex = compile(pattern);
  const ascii = Array.from({ length: 128 }, (_, code) => String.fromCharCode(code));
  const members = [...new Set([...ascii, ...pattern])].filter((character) => regex.matches(character));
  const others = members.filter((character) => character !== rewrite);
  return others.some((character) => rewrite.includes(character)) ? undefined : others;
}
