/**
 * Leaves each DEQUANTIZE one scale. TFLite Micro takes the first channel's for all, and the GPU accelerator turns the
 * operator down. What each channel's scale differs by is applied after the layer, where the tensor is seldom larger.
 *
 *   CONV_2D(x, DEQUANTIZE(q, scales), bias)   →   CONV_2D(x, DEQUANTIZE(q, s), bias / ratios) · ratios
 *   GATHER(DEQUANTIZE(q, scales), rows)       →   GATHER(DEQUANTIZE(q, s), rows) · GATHER(ratios, rows)
 *
 * Here s is the largest scale, and ratios = scales / s.
 */
import { repeated } from "../../../../graph/shape.js";
import { Tensor } from "../../../../graph/tensor.js";
import { type Editor, subgraphPass } from "../../operators/edit.js";
import { isOneOf, type Operator, type OperatorTensor } from "../../operators/graph.js";
import { constantTensor } from "../../operators/list.js";
import type { Builtin } from "../../schema/builtins.js";

/** Each layer takes its weights second and its bias last. This is the weights' axis for the channels that it gives. */
const CHANNEL_AXES: Partial<Record<Builtin, number>> = {
  FULLY_CONNECTED: 0,
  CONV_2D: 0,
  TRANSPOSE_CONV: 0,
  DEPTHWISE_CONV_2D: 3,
  CONV_3D: 4,
};

/** A larger bias would overflow where a GPU computes in float16. */
const LARGEST_BIAS = 1e4;

/** Weights in one scale, which are right once each position along `axis` is multiplied by its ratio. */
interface Evened {
  readonly original: OperatorTensor;
  readonly weights: OperatorTensor;
  readonly axis: number;
  readonly ratios: readonly number[];
}

const floats = (values: readonly number[], shape = [values.length]) =>
  constantTensor(Tensor.of("float32", shape, values));

const alongAxis = ({ weights, axis, ratios }: Evened) =>
  floats(ratios, repeated(1, weights.shape.length).with(axis, ratios.length));

function scaleAfterLayer(editor: Editor, layer: Operator, { weights, ratios }: Evened): void {
  const list = editor.before(layer);
  const [y] = layer.outputs;
  const bias = layer.inputs.at(-1);
  const divided = bias?.data?.numbers().map((value, channel) => value / ratios[channel]);
  const fits = divided?.every((value) => Math.abs(value) <= LARGEST_BIAS) ? divided : undefined;
  const operands = layer.inputs.with(1, weights).with(-1, floats(fits ?? ratios.map(() => 0)));
  const scaled = list.op("MUL", [list.op(layer.name, operands, y, layer.options), floats(ratios)], y);
  editor.replace(layer, [fits ? scaled : list.op("ADD", [scaled, bias], y)]);
}

function scaleAfterLookup(editor: Editor, lookup: Operator, evened: Evened): void {
  const list = editor.before(lookup);
  const [y] = lookup.outputs;
  const read = (table: OperatorTensor) => {
    const operands = lookup.inputs.map((x) => (x === evened.original ? table : x));
    const row = table.shape.slice(1);
    return list.op(lookup.name, operands, { ...y, shape: [...y.shape.slice(0, -row.length), ...row] }, lookup.options);
  };
  editor.replace(lookup, [list.op("MUL", [read(evened.weights), read(alongAxis(evened))], y)]);
}

function looksUpRows(reader: Operator, { axis, weights }: Evened): boolean {
  const readsRows = reader.name === "EMBEDDING_LOOKUP" || (reader.name === "GATHER" && !reader.options.axis);
  return readsRows && axis === 0 && weights.shape.length > 1;
}

const takesAsWeights = (reader: Operator, { original, axis }: Evened) =>
  CHANNEL_AXES[reader.name] === axis && reader.inputs.every((x, slot) => (x === original) === (slot === 1));

export const shareScales = subgraphPass("share scales", (editor) => {
  for (const operator of editor.operators.filter(isOneOf("DEQUANTIZE"))) {
    const [stored] = operator.inputs;
    const [original] = operator.outputs;
    const { scale = [], quantizedDimension: axis = 0 } = stored?.quantization ?? {};
    if (!stored?.data || scale.length <= 1) continue;

    const list = editor.before(operator);
    const largest = scale.reduce((x, y) => Math.max(x, y));
    const shared = constantTensor(stored.data, { scale: [largest], zeroPoint: [0], quantizedDimension: 0 });
    const weights = list.op("DEQUANTIZE", [shared], original);
    const evened = { original, weights, axis, ratios: scale.map((own) => own / largest) };
    for (const reader of new Set(editor.readers(original))) {
      if (takesAsWeights(reader, evened)) scaleAfterLayer(editor, reader, evened);
      else if (looksUpRows(reader, evened)) scaleAfterLookup(editor, reader, evened);
    }
    // For any other reader. Without one, it is dropped.
    editor.replace(operator, [list.op("MUL", [weights, alongAxis(evened)], original)]);
  }
});
