/**
 * Cuts a layer or a product whose weights do not fit a texture. Lowering repeats this until each part fits.
 *
 *   x · W[k, 50257]     →   concat(x · W[:, :32768], x · W[:, 32768:])
 *   conv(x[…, 1024], W) →   conv(x[…, :908], W[…, :908]) + conv(x[…, 908:], W[…, 908:])
 */
import type { Call, Value } from "../../../../../graph/graph.js";
import type { Builder } from "../../../../../ops/builder/builder.js";
import type { Lowering } from "../../../../../passes/capabilities.js";
import { splitGroups } from "../../../../../passes/lowerings/windows.js";
import { storedWeight } from "../../../write/weights.js";
import { type Layer, layerOf, needsCutting } from "../layers.js";
import { isPlainProduct } from "../ops.js";
import { MOST_WIDTH, mostDepth } from "../textures.js";

/** Stored weights stay small. */
function cut(b: Builder, x: Value, axis: number, at: number): Value[] {
  const stored = storedWeight(x);
  if (!stored) return [b.slice(x, axis, 0, at), b.slice(x, axis, at)];
  const [levels, ...scaling] = stored.inputs;
  const isCut = stored.attrs.axis === axis && scaling[0].rank > 0;
  const scalings = scaling.map((vector) => (isCut ? cut(b, vector, 0, at) : [vector, vector]));
  return cut(b, levels, axis, at).map((part, i) =>
    b.op("dequantize", [part, ...scalings.map((parts) => parts[i])], stored.attrs),
  );
}

/** A multiple of `most` near the middle, so that few rounds of cuts are needed. */
const middleOf = (size: number, most: number) => most * Math.ceil(size / most / 2);

const applied = (b: Builder, call: Call, inputs: readonly Value[]) => b.emit({ ...call, inputs })[0];

function byWidth(b: Builder, call: Call, { widthAxis, width }: Layer): Value {
  const at = middleOf(width, MOST_WIDTH);
  const [x, weights, ...bias] = call.inputs;
  const operands = [cut(b, weights, widthAxis, at), ...bias.map((vector) => cut(b, vector, 0, at))];
  const results = [0, 1].map((i) => applied(b, call, [x, ...operands.map((parts) => parts[i])]));
  return b.concat(results, -1);
}

function byDepth(b: Builder, call: Call, { depthAxis, depth, taps }: Layer): Value {
  const at = middleOf(depth, mostDepth(taps));
  const [x, weights, ...bias] = call.inputs;
  const [first, rest] = cut(b, x, x.rank - 1, at);
  const [early, late] = cut(b, weights, depthAxis, at);
  const noBias = bias.map(({ shape, dtype }) => b.zeros(shape, dtype));
  return b.add(applied(b, call, [first, early, ...bias]), applied(b, call, [rest, late, ...noBias]));
}

/** Halves a product's batch. */
function byMatrices(b: Builder, call: Call, { taps }: Layer, y: Value): Value {
  const stacks = call.inputs.map((x) => b.reshape(x, [taps, ...x.shape.slice(-2)]));
  const [left, right] = stacks.map((stack) => cut(b, stack, 0, Math.ceil(taps / 2)));
  const results = [0, 1].map((i) => applied(b, call, [left[i], right[i]]));
  return b.reshape(b.concat(results, 0), y.shape);
}

export const cutLargeLayers: Lowering = (b, call, node, capabilities) => {
  const layer = layerOf(call);
  if (!layer || !needsCutting(call)) return undefined;
  if (call.op === "matmul" && !isPlainProduct(call)) return undefined;
  if (call.op === "conv" && call.attrs.groups > 1) return splitGroups(b, call, node, capabilities);
  if (layer.width > MOST_WIDTH) return byWidth(b, call, layer);
  if (call.op === "matmul" && layer.taps > 1) return byMatrices(b, call, layer, node.outputs[0]);
  return byDepth(b, call, layer);
};
