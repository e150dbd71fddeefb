/**
 * Folds constant scales, shifts and zero padding into the convolution or matrix product next to them.
 * This is what removes batch normalisation.
 *
 *   (conv(pad(x), w, c) - mean) · scale  →  conv(x, w·scale, (c - mean)·scale, with pads)
 *
 * It is valid where the constant has one element for each channel, and done where nothing else reads the value between.
 */
import { isFloat } from "../graph/dtype.js";
import { type Call, contents, type Graph, type Node, producedBy, splatOf, Uses, type Value } from "../graph/graph.js";
import { indices, isStatic, repeated } from "../graph/shape.js";
import type { Builder } from "../ops/builder/builder.js";
import { channelAxis, spatialOf } from "../ops/windows.js";
import { type Rule, rulePass } from "./rewrite.js";

/** A constant that varies only along one axis of `x`, as a vector. */
function along(b: Builder, constant: Value, x: Value, axis: number): Value | undefined {
  const extra = x.rank - constant.rank;
  const fits =
    extra >= 0 && constant.shape.every((size, i) => size === 1 || (i + extra === axis && size === x.shape[axis]));
  return fits && typeof x.shape[axis] === "number"
    ? b.broadcast(b.reshape(constant, [-1]), [x.shape[axis]])
    : undefined;
}

/** Scales slices of weights along their first axis. */
const scaleRows = (b: Builder, w: Value, scale: Value) => b.mul(w, b.unsqueeze(scale, indices(w.rank).slice(1)));

type Step = { readonly op: "add" | "mul"; readonly constant: Value };

function intoConvolution(b: Builder, conv: Node<"conv" | "conv_transpose">, { op, constant }: Step): Value | undefined {
  const [x, w, bias] = conv.inputs;
  const [y] = conv.outputs;
  const axis = channelAxis(conv.attrs.layout, y.rank);
  const vector = along(b, constant, y, axis);
  if (!vector || (bias && !bias.constant)) return undefined;
  const shifted = bias ? [b.op(op, [bias, vector])] : op === "add" ? [vector] : [];
  if (op === "add") return b.emit({ ...conv, inputs: [x, w, ...shifted] })[0];
  if (!w.constant || (conv.op === "conv_transpose" && conv.attrs.groups > 1)) return undefined;
  const scaled =
    conv.op === "conv" ? scaleRows(b, w, vector) : b.mul(w, b.reshape(vector, repeated(1, w.rank).with(axis, -1)));
  return b.emit({ ...conv, inputs: [x, scaled, ...shifted] })[0];
}

/** A product with a constant matrix, and the constant that is added to it, if there is one. */
function productOf(value: Value, alone: (value: Value) => boolean) {
  const sum = producedBy(value, "add");
  const [y, bias] = sum?.inputs[1].constant && alone(sum.inputs[0]) ? sum.inputs : [value];
  const product = producedBy(y, "matmul");
  return product?.inputs[1].constant && product.inputs[1].rank === 2 ? { product, bias } : undefined;
}

function intoProduct(
  b: Builder,
  value: Value,
  { op, constant }: Step,
  alone: (value: Value) => boolean,
): Value | undefined {
  const found = productOf(value, alone);
  const vector = found && along(b, constant, value, value.rank - 1);
  if (!found || !vector) return undefined;
  const { product, bias } = found;
  const [x, w] = product.inputs;
  if (op === "add") return b.add(product.outputs[0], bias ? b.add(bias, vector) : vector);
  const y = b.op("matmul", [x, product.attrs.transposeB ? scaleRows(b, w, vector) : b.mul(w, vector)], product.attrs);
  return bias ? b.add(y, b.mul(bias, vector)) : y;
}

/** An arithmetic op as a shift or a scale of one operand by a constant. */
function stepOf(b: Builder, { op, inputs }: Call): (Step & { side: number }) | undefined {
  const side = inputs[1].constant ? 0 : 1;
  const constant = inputs[1 - side];
  if (!constant.constant || !isFloat(constant.dtype) || constant.constant.size > MAX_CHANNELS) return undefined;
  if (op === "add") return { op, constant, side };
  if (op === "sub") return side === 0 ? { op: "add", constant: b.neg(constant), side } : undefined;
  const factor = op === "mul" ? constant : side === 0 ? b.div(1, constant) : undefined;
  // An infinite factor would turn the weights' zeros into NaN, and 16-bit weights could overflow or vanish.
  const safe = constant.dtype !== "float16" && factor?.constant?.numbers().every(Number.isFinite);
  return factor && safe ? { op: "mul", constant: factor, side } : undefined;
}

const MAX_CHANNELS = 1 << 20;

function withPadding(b: Builder, conv: Call<"conv">): Value | undefined {
  const { layout, pads: own } = conv.attrs;
  const pad = producedBy(conv.inputs[0], "pad");
  if (pad?.attrs.mode !== "constant" || splatOf(pad.inputs[2]) !== 0 || own === "same") return undefined;
  const [x, operand] = pad.inputs;
  const amounts = contents(operand);
  if (!isStatic(amounts)) return undefined;
  const sides = [amounts.slice(0, x.rank), amounts.slice(x.rank)];
  if (sides.some((side) => side[0] !== 0 || side[channelAxis(layout, x.rank)] !== 0)) return undefined;
  const pads = sides.flatMap((side) => spatialOf(side, layout)).map((amount, i) => amount + own[i]);
  return b.op("conv", conv.inputs.with(0, x), { ...conv.attrs, pads });
}

function ruleFor(graph: Graph): Rule {
  const uses = new Uses(graph);
  // New values that stand for old ones with several readers.
  const shared = new Set<Value>();
  const alone = (value: Value) => !shared.has(value);
  const fused = (b: Builder, call: Call): Value | undefined => {
    if (call.op === "conv") return withPadding(b, call);
    const step = ["add", "sub", "mul", "div"].includes(call.op) ? stepOf(b, call) : undefined;
    const value = step && call.inputs[step.side];
    if (!step || !value || !alone(value) || b.isOuter(value)) return undefined;
    const conv = producedBy(value, "conv", "conv_transpose");
    return conv ? intoConvolution(b, conv, step) : intoProduct(b, value, step, alone);
  };
  return (b, call, node) => {
    for (const [i, old] of node.inputs.entries()) if (uses.count(old) > 1) shared.add(call.inputs[i]);
    return fused(b, call);
  };
}

export const fuseWeights = rulePass(
  "fuse weights",
  ({ op }) => op === "conv" || op === "conv_transpose" || op === "matmul",
  ruleFor,
);
