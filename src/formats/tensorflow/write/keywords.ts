/** How Python passes a model's inputs, whose names may be any text, as keyword arguments. */
import { Names } from "../../names.js";

/** Python's keywords, and the name that a loaded function's own first parameter has. */
const RESERVED = new Set(
  `False None True and as assert async await break class continue def del elif else except finally for from global if
  import in is lambda nonlocal not or pass raise return try while with yield self`.split(/\s+/),
);

/** What TensorFlow makes of each keyword that it is called with. That need not be an identifier, as `x²` shows. */
function sanitized(name: string): string {
  const word = name.replace(/[^\p{L}\p{N}]/gu, "_");
  return /^\p{L}/u.test(word) ? word : `arg_${word}`;
}

function identifier(name: string): string {
  const word = sanitized(name.replace(/^\P{XID_Start}(?<=\p{L})|\P{XID_Continue}/gu, "_"));
  return RESERVED.has(word) ? `${word}_` : word;
}

export interface Keyword {
  /** The Python parameter. */
  readonly parameter: string;
  /** A second spelling, which TensorFlow tries where the parameters do not match a call. */
  readonly alias: string;
  /** Whether Python can pass the input under its own name. */
  readonly takesOwnName: boolean;
}

/** TensorFlow saves a loaded signature again only if each alias could be the name of a node. */
const NODE_NAME = /^[A-Za-z\d.][\w./-]*$/;

/** A keyword for each input. Where several become the same identifier, one that is spelled so keeps it. */
export function keywordsOf(inputs: readonly string[]): Keyword[] {
  const parameters = new Names(inputs.filter((name) => identifier(name) === name));
  const claimed = inputs.map((name) => ({
    name,
    parameter: identifier(name) === name ? name : parameters.claim(identifier(name)),
  }));
  const spellings = new Set(claimed.map(({ parameter }) => parameter));
  return claimed.map(({ name, parameter }) => {
    const spelling = sanitized(name);
    if (spelling === parameter)
      return { parameter, alias: NODE_NAME.test(name) ? name : parameter, takesOwnName: true };
    const takesOwnName = name !== "self" && name !== "" && !spellings.has(spelling);
    spellings.add(spelling);
    return { parameter, alias: takesOwnName ? name : parameter, takesOwnName };
  });
}
