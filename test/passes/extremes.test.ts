/** Where the guards for infinities and NaN stand, and when the summary names the flag. */
import { expect, it } from "vitest";
import { circleTarget } from "../../src/formats/circle/index.js";
import { tfliteTarget } from "../../src/formats/tflite/write/index.js";
import { Tensor } from "../../src/graph/tensor.js";
import { prepare } from "../../src/passes/pipeline.js";
import { buildModel, countOps } from "../harness/models.js";

function lowered(build, options = {}) {
  const model = buildModel({ x: "float32[2, 4]" }, (b, { x }) => ({ y: build(b, x) }));
  return prepare(model, circleTarget.capabilities(options), options);
}

const isGuarded = (build, options = {}) => "select" in countOps(lowered(build, options).graph);
const dense = (b, x) => b.matmul(x, b.constant(Tensor.generate("float32", [4, 4], (i) => Math.sin(i))));
const squares = (b, x) => b.sum(b.mul(x, x), [1], true);
const norm = (b, x) => b.div(x, b.sqrt(squares(b, x)));

it.each([
  ["a division by a norm", norm],
  [
    "a divisor that is cut to a whole number",
    (b, x) => b.div(x, b.cast(b.cast(b.clip(x, 0.5, 9), "int32"), "float32")),
  ],
  ["a scaled exponential", (b, x) => b.mul(b.exp(x), 3)],
  ["the maximum of a logarithm", (b, x) => b.max(b.log(x), -9)],
])("guards %s", (_, build) => expect(isGuarded(build)).toBe(true));

it.each([
  ["a norm with an ε", (b, x) => b.div(x, b.sqrt(b.add(squares(b, x), 1e-6)))],
  ["a norm with a floor", (b, x) => b.div(x, b.max(b.sqrt(squares(b, x)), 1e-12))],
  ["a softmax over the first axis", (b, x) => b.op("softmax", [x], { axis: 0 })],
  ["a bounded exponential", (b, x) => b.mul(b.exp(b.tanh(x)), 3)],
  ["a quotient that goes into a layer", (b, x) => dense(b, norm(b, x))],
])("does not guard %s", (_, build) => expect(isGuarded(build)).toBe(false));

it("leaves a model that is to be quantised unguarded", () => expect(isGuarded(norm, { quantize: "int8" })).toBe(false));

it("names the flag wherever it would guard more, also behind a layer", () => {
  const tripled = (b, x) => b.mul(x, 3);
  for (const build of [tripled, dense]) {
    expect(lowered(build).notes).toEqual([expect.stringContaining("--allow-extremes")]);
    expect(lowered(build, { allowExtremes: true }).notes).toEqual([]);
  }
  expect(lowered((b, x) => b.tanh(x)).notes).toEqual([]);
});

it("names the flag for a swish in LiteRT, and not for a gate", () => {
  const notesOf = (build) => {
    const model = buildModel({ x: "float32[2, 4]" }, (b, { x }) => ({ y: build(b, dense(b, x)) }));
    return prepare(model, tfliteTarget.capabilities({})).notes;
  };
  expect(notesOf((b, x) => b.mul(x, b.sigmoid(x)))).toEqual([expect.stringContaining("--allow-extremes")]);
  expect(notesOf((b, x) => b.sigmoid(x))).toEqual([]);
});

it("names the flag for arithmetic that XNNPACK leaves to LiteRT after an empty call", () => {
  const notesOf = (type: string) => {
    const model = buildModel({ x: type }, (b, { x }) => ({ y: b.add(x, 0.5) }));
    return prepare(model, tfliteTarget.capabilities({})).notes;
  };
  expect(notesOf("float32[n, 4]")).toEqual([expect.stringContaining("--allow-extremes")]);
  expect(notesOf("float32[2, 4]")).toEqual([]);
});
