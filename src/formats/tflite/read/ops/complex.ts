/** Complex tensors, which come from RFFT2D, are worked on as their real and imaginary parts. */
import { refuse } from "../../../../graph/errors.js";
import { byParts, joinParts, magnitude, partsOf, product } from "../../../../ops/recipes/complex.js";
import { rfftn } from "../../../../ops/recipes/fourier.js";
import { eachSize } from "../../../../ops/recipes/operands.js";
import { arrayOps } from "./arrays.js";
import { allInputs, invoke, type Operator, type Translator, type Translators } from "./table.js";

export const complexOps: Translators = {
  RFFT2D: ({ b }, x, lengths) => joinParts(b, rfftn(b, x, eachSize(b, lengths, 2))),
  REAL: ({ b }, z) => partsOf(b, z)[0],
  IMAG: ({ b }, z) => partsOf(b, z)[1],
  COMPLEX_ABS: ({ b }, z) => magnitude(b, partsOf(b, z)),
};

const MOVES = [
  "RESHAPE",
  "EXPAND_DIMS",
  "SQUEEZE",
  "TRANSPOSE",
  "CONCATENATION",
  "SLICE",
  "STRIDED_SLICE",
  "GATHER",
] as const;

const move =
  (name: (typeof MOVES)[number]): Translator =>
  (node) =>
    byParts(node.b, allInputs(node), (parts) => {
      const input = (index: number) => parts[index] ?? node.input(index);
      const view: Operator = Object.create(node, { input: { value: input } });
      return invoke(arrayOps[name] as Translator, view);
    });

/** For operators with a complex input or output. */
export const onComplex: Translators = {
  ...complexOps,
  ...Object.fromEntries(MOVES.map((name) => [name, move(name)])),
  SHAPE: (node, z) => node.b.cast(node.b.shape(partsOf(node.b, z)[0]), node.dtype()),
  MUL({ b, options }, z, w) {
    if (options.fusedActivationFunction !== "NONE") refuse("complex numbers have no activation");
    return joinParts(b, product(b, partsOf(b, z), partsOf(b, w)));
  },
  CAST(node, x) {
    const { b } = node;
    const dtype = node.dtype();
    const [from, to] = node.complexSides;
    if (from) return b.cast(to ? x : partsOf(b, x)[0], dtype);
    return joinParts(b, [b.cast(x, dtype), b.scalar(0, dtype)]);
  },
};
