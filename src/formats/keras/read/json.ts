import { InvalidModelError } from "../../../graph/errors.js";
import { type Argument, isDict } from "./settings.js";

const MAX_DEPTH = 200;

const WORDS = new Map<string, Argument>([
  ["null", null],
  ["true", true],
  ["false", false],
  ["NaN", Number.NaN],
  ["Infinity", Number.POSITIVE_INFINITY],
  ["-Infinity", Number.NEGATIVE_INFINITY],
]);

/** Keras wraps what JSON lacks as `{class_name, config}`. Tuples and arrays become lists, and `...` a string. */
function unwrap(dict: ReadonlyMap<string, Argument>): Argument {
  const config = dict.get("config") ?? null;
  switch (dict.get("class_name")) {
    case "__tuple__":
    case "__numpy__":
    case "__tensor__":
    case "__bytes__":
    case "TensorShape":
      return dict.get("items") ?? (isDict(config) ? (config.get("value") ?? null) : config);
    case "__slice__":
      return config;
    case "__ellipsis__":
      return "...";
    default:
      return dict;
  }
}

/** Parses what `json.dumps` writes, which `JSON.parse` cannot: NaN, Infinity and integers past 2^53. */
export function parseJson(text: string, what: string): Argument {
  const tokens = /\s*([[\]{},:]|"[^"\\]*(?:\\(?:["\\/bfnrt]|u[\da-fA-F]{4})[^"\\]*)*"|[-+.\w]{1,400})/y;
  let position = 0;
  const malformed = () => new InvalidModelError(`${what} is not valid JSON (at character ${position})`);

  function next(): string {
    position = tokens.lastIndex;
    const token = tokens.exec(text)?.[1];
    if (token === undefined) throw malformed();
    return token;
  }

  function string(token: string): string {
    if (!token.startsWith('"') || /[^ -\uffff]/.test(token)) throw malformed();
    return JSON.parse(token);
  }

  function items<T>(close: string, item: (token: string) => T): T[] {
    const first = next();
    if (first === close) return [];
    const found = [item(first)];
    for (let token = next(); token !== close; token = next()) {
      if (token !== ",") throw malformed();
      found.push(item(next()));
    }
    return found;
  }

  function value(token: string, depth: number): Argument {
    if (depth > MAX_DEPTH) throw new InvalidModelError(`${what} is nested more than ${MAX_DEPTH} levels deep`);
    if (token === "[") return items("]", (item) => value(item, depth + 1));
    if (token === "{") return unwrap(new Map(items("}", (key) => entry(key, depth + 1))));
    if (/^-?\d+$/.test(token)) return BigInt(token);
    if (/^-?\d+(\.\d+)?([eE][-+]?\d+)?$/.test(token)) return Number(token);
    const word = WORDS.get(token);
    return word === undefined ? string(token) : word;
  }

  function entry(key: string, depth: number): [string, Argument] {
    if (next() !== ":") throw malformed();
    return [string(key), value(next(), depth)];
  }

  return value(next(), 0);
}
