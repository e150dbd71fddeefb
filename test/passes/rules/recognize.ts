import { numbers, type RuleExamples, taking, weights } from "./example.js";

const floats = taking("float32[n, 3]");
const halves = taking("float16[n, 3]");
const doubles = taking("float64[n, 3]");
const integers = taking("int32[n, 3]");
const cube = taking("float32[2, 3, 4]");

const relu6 = (b, x) => b.clip(x, 0, 6);
const gate = (b, x, alpha = 1 / 6, beta = 0.5) => b.op("hard_sigmoid", [x], { alpha, beta });
const erf = (b, x) => b.op("erf", [x]);
const gelu = (b, x, root = Math.SQRT2) => b.mul(b.mul(x, 0.5), b.add(erf(b, b.div(x, root)), 1));

export const recognizeExamples: Record<string, RuleExamples> = {
  "needless broadcast": {
    removes: "broadcast",
    matches: {
      "a row": floats((b, x) => b.add(x, b.broadcast(b.sum(x, [0]), x.shape))),
      "a tiled mask and zeros": floats((b, x) =>
        b.select(b.tile(b.less(b.sum(x, [1], true), 0), [1, 3]), x, b.zeros(x.shape, "float32")),
      ),
    },
    nearMisses: {
      "it gives the result its shape": floats((b, x) => b.add(b.broadcast(x, [2, 1, 1]), x)),
      "a fill that gives the result its shape": floats((b, x) => b.add(b.sum(x, [0]), b.full(x.shape, 2))),
      "a tile of a whole axis": floats((b, x) => b.add(b.tile(x, [1, 2]), b.concat([x, b.neg(x)], 1))),
    },
  },
  "lower bound": {
    makes: "clip",
    matches: { "on the right": floats((b, x) => b.max(x, 0.2)), "on the left": floats((b, x) => b.max(0.2, x)) },
    nearMisses: {
      NaN: floats((b, x) => b.max(x, Number.NaN)),
      integers: integers((b, x) => b.max(x, 2)),
      "a bound that adds an axis": floats((b, x) => b.max(x, numbers(b, [1, 1, 1], [0.2]))),
    },
  },
  "upper bound": {
    makes: "clip",
    matches: { "one number": floats((b, x) => b.min(x, 0.2)) },
    nearMisses: { "one for each column": floats((b, x) => b.min(x, weights(b, [3]))) },
  },
  "nested bounds": {
    removes: "clip",
    matches: { "that overlap": floats((b, x) => b.clip(b.clip(x, -0.5, 0.2), -0.1, 0.7)) },
    nearMisses: { "that do not overlap": floats((b, x) => b.clip(b.clip(x, -0.5, -0.2), 0.1, 0.7)) },
  },
  "hard sigmoid": {
    makes: "hard_sigmoid",
    matches: {
      "by bounds": floats((b, x) => b.max(b.min(b.add(b.mul(x, 0.2), 0.5), 1), 0)),
      "shifted first": halves((b, x) => b.clip(b.div(b.add(3, x), 6), 0, 1)),
    },
    nearMisses: {
      "a large shift": floats((b, x) => b.clip(b.add(b.div(x, 3600), -472222), 0, 1)),
      "a shift that is large for float16": halves((b, x) => b.clip(b.add(b.mul(x, 5), -4), 0, 1)),
      "pixels that are rounded down": floats((b, x) => b.floor(b.mul(b.clip(b.div(x, 255), 0, 1), 255))),
      "a huge scale": floats((b, x) => b.clip(b.mul(x, 3e38), 0, 1)),
      "a scale of zero": floats((b, x) => b.clip(b.mul(x, 0), 0, 1)),
      "other bounds": floats((b, x) => b.clip(b.mul(x, 2), 0, 2)),
      "the number divided": floats((b, x) => b.clip(b.div(0.2, x), 0, 1)),
      float64: doubles((b, x) => b.clip(b.add(b.mul(x, 0.2), 0.5), 0, 1)),
    },
  },
  "hard sigmoid by relu6": {
    makes: "hard_sigmoid",
    matches: { divided: floats((b, x) => b.div(relu6(b, b.add(x, 3)), 6)) },
    nearMisses: {
      compared: floats((b, x) => b.less(b.div(relu6(b, b.add(x, 3)), 6), 0.5)),
      "only nearly a sixth": floats((b, x) => b.mul(relu6(b, b.add(x, 3)), 0.1667)),
      "a large shift": floats((b, x) => b.div(relu6(b, b.add(x, -1e6)), 6)),
    },
  },
  "hard swish": {
    makes: "hard_swish",
    matches: { "gate first": floats((b, x) => b.mul(gate(b, x), x)) },
    nearMisses: {
      "another slope": floats((b, x) => b.mul(x, gate(b, x, 0.2))),
      "another value's gate": floats((b, x) => b.mul(x, gate(b, b.neg(x)))),
      scaled: floats((b, x) => b.mul(b.mul(x, 2), gate(b, x))),
    },
  },
  "hard swish by relu6": {
    makes: "hard_swish",
    matches: {
      "divided last": floats((b, x) => b.div(b.mul(x, relu6(b, b.add(x, 3))), 6)),
      "scaled first": floats((b, x) => b.mul(relu6(b, b.add(3, x)), b.mul(1 / 6, x))),
      "of a shifted value": floats((b, x) => b.div(b.mul(b.add(x, 1), relu6(b, b.add(b.add(x, 1), 3))), 6)),
    },
    nearMisses: {
      "cast to integers": floats((b, x) => b.cast(b.div(b.mul(x, relu6(b, b.add(x, 3))), 6), "int32")),
      "another shift": floats((b, x) => b.div(b.mul(x, relu6(b, b.add(x, 2))), 6)),
      "a shift that rounds": floats((b, x) => b.div(b.mul(x, relu6(b, b.add(b.add(x, 12582912), -12582909))), 6)),
      "scales that overflow on the way": halves((b, x) =>
        b.div(b.mul(b.mul(x, 8192), relu6(b, b.add(x, 3))), 6 * 8192),
      ),
    },
  },
  gelu: {
    makes: "gelu",
    matches: { "halved first": floats(gelu), float64: doubles(gelu) },
    nearMisses: {
      "only nearly the root of two": floats((b, x) => gelu(b, x, 1.41)),
      "float32's root of two in float64": doubles((b, x) => gelu(b, x, Math.fround(Math.SQRT2))),
      "a shifted argument": floats((b, x) => b.mul(b.mul(x, 0.5), b.add(erf(b, b.div(b.add(x, 1), Math.SQRT2)), 1))),
      "a curve that is rounded": floats((b, x) =>
        b.mul(b.mul(x, 0.5), b.add(b.add(erf(b, b.div(x, Math.SQRT2)), 12582912), -12582911)),
      ),
    },
  },
  "gelu by erfc": {
    makes: "gelu",
    matches: {
      "as TensorFlow writes it": floats((b, x) => b.mul(b.mul(x, 0.5), b.op("erfc", [b.mul(b.neg(x), Math.SQRT1_2)]))),
      "a negative divisor": floats((b, x) => b.div(b.mul(x, b.op("erfc", [b.div(x, -Math.SQRT2)])), 2)),
    },
    nearMisses: {
      "the other tail": floats((b, x) => b.mul(b.mul(x, 0.5), b.op("erfc", [b.mul(x, Math.SQRT1_2)]))),
      "not halved": floats((b, x) => b.mul(x, b.op("erfc", [b.div(x, -Math.SQRT2)]))),
    },
  },
  "reversed twice": {
    removes: "reverse",
    matches: { "one axis": cube((b, x) => b.reverse(b.transpose(b.reverse(x, [1]), [1, 2, 0]), [0])) },
    nearMisses: { "two axes": cube((b, x) => b.reverse(b.transpose(b.reverse(x, [1]), [1, 2, 0]), [1])) },
  },
};
