/** Forms of ops that have kernels in both 8 and 16 bits, so that any of them can be kept wide. */
import { refuse } from "../../../../graph/errors.js";
import { type Call, type Node, type OpName, producedBy, type Value } from "../../../../graph/graph.js";
import { indices } from "../../../../graph/shape.js";
import { countOf, Tensor } from "../../../../graph/tensor.js";
import type { Builder } from "../../../../ops/builder/builder.js";
import type { Lowering } from "../../../../passes/capabilities.js";
import { LIMITS } from "./kernels.js";
import { hasFitStrides } from "./ops.js";

function quotient(b: Builder, { inputs: [x, y] }: Call<"div">): Value {
  if (y.constant) return b.mul(x, b.div(1, y));
  const square = producedBy(y, "sqrt")?.inputs[0];
  return square ? b.mul(x, b.op("rsqrt", [square])) : refuse("Ethos-U divides only by a constant, or by a square root");
}

/** With the axes to reduce in the place of an image's rows: [1, terms, positions, 1]. */
function meanOverRows(b: Builder, { inputs: [x], attrs: { axes } }: Call<"reduce_mean">, { outputs: [y] }: Node) {
  const others = indices(x.rank).filter((axis) => !axes.includes(axis));
  const terms = countOf(axes.map((axis) => Number(x.shape[axis])));
  const rows = indices(LIMITS.meanLength + 1).findLast((size) => terms % size === 0) ?? 1;
  if (terms / rows > LIMITS.meanLength) return undefined;
  const image = b.reshape(b.transpose(x, [...axes, ...others]), [1, rows, terms / rows, -1]);
  return b.reshape(b.mean(image, [1, 2], true), y.shape);
}

function sumByMean(b: Builder, { inputs: [x], attrs }: Call<"reduce_sum">): Value {
  return b.mul(b.op("reduce_mean", [x], attrs), countOf(attrs.axes.map((axis) => Number(x.shape[axis]))));
}

function reversed(b: Builder, { inputs: [x], attrs }: Call<"reverse">): Value {
  const turned = (z: Value, axis: number) => b.concat(b.split(z, axis, Number(z.shape[axis])).toReversed(), axis);
  return attrs.axes.reduce(turned, x);
}

/** Each step is the first element of a row of that length. */
function sliceByRows(b: Builder, { inputs: [x, starts, ends], attrs }: Call<"slice">): Value | undefined {
  if (attrs.steps.every((step) => step === 1)) return undefined;
  const whole = b.op("slice", [x, starts, ends], { ...attrs, steps: attrs.steps.map(() => 1) });
  return attrs.axes.reduce((z, axis, i) => {
    const step = attrs.steps[i];
    if (step === 1) return z;
    const sizes = z.shape.map(Number);
    const count = Math.ceil(sizes[axis] / step);
    const [before, after] = [sizes.slice(0, axis), sizes.slice(axis + 1)].map(countOf);
    const filled = b.pad(b.reshape(z, [before, sizes[axis], after]), [0, 0, 0], [0, count * step - sizes[axis], 0]);
    return b.reshape(b.slice(b.reshape(filled, [before, count, step, after]), 2, 0, 1), sizes.with(axis, count));
  }, whole);
}

/** A window that slides by one, of which only some results are kept. */
function strideAfter(b: Builder, call: Call<"conv" | "max_pool" | "average_pool">, node: Node): Value | undefined {
  const { strides, pads } = call.attrs;
  if (
    node.op !== call.op ||
    hasFitStrides(node as Node<typeof call.op>) ||
    pads === "same" ||
    call.inputs[0].rank !== 4
  )
    return undefined;
  const [dense] = b.emit({ ...call, attrs: { ...call.attrs, strides: strides.map(() => 1) } } as Call);
  return strides.reduce((y, stride, i) => b.slice(y, 1 + i, 0, undefined, stride), dense);
}

type Restatements = { readonly [K in OpName]?: (b: Builder, call: Call<K>, node: Node) => Value | undefined };

const RESTATEMENTS: Restatements = {
  div: quotient,
  neg: (b, { inputs: [x] }) => b.op("mul", [x, b.scalar(-1, "float32")]),
  hard_swish: (b, { inputs: [x] }) => b.mul(b.mul(x, b.clip(b.add(x, 3), 0, 6)), 1 / 6),
  // The form with tanh is within 0.0005 of the exact one, and tanh(z) = 2·σ(2z) - 1.
  gelu: (b, { inputs: [x] }) => {
    const near = b.clip(x, -5, 5);
    return b.mul(x, b.sigmoid(b.mul(near, b.add(b.mul(b.mul(near, near), 0.0713548), 1.5957691))));
  },
  broadcast: (b, { inputs: [x] }, { outputs: [y] }) =>
    x.constant ? undefined : b.op("max", [x, b.constant(lowestLike(y))]),
  reduce_mean: meanOverRows,
  reduce_sum: sumByMean,
  reverse: reversed,
  slice: sliceByRows,
  conv: strideAfter,
  max_pool: strideAfter,
  average_pool: strideAfter,
};

const lowestLike = ({ shape }: Value) => Tensor.generate("float32", shape.map(Number), () => -3e38);

export const restateForNpu: Lowering = (b, call, node) => {
  const restate = RESTATEMENTS[call.op] as ((b: Builder, call: Call, node: Node) => Value | undefined) | undefined;
  return node.outputs[0].dtype === "float32" ? restate?.(b, call, node) : undefined;
};
