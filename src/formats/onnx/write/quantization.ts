import type { DType } from "../../../graph/dtype.js";
import { allNodes, type Graph, isControl, type Node, producedBy, splatOf, type Value } from "../../../graph/graph.js";
import { indices } from "../../../graph/shape.js";
import { dataTypes } from "../dtypes.js";
import type { GraphWriter, Table } from "./graph-writer.js";

type Scaling = Node<"quantize" | "dequantize">;

export function isStandard({ op, inputs: [, scale, zero] }: Scaling, opset: number): boolean {
  const integers: readonly DType[] = opset >= 21 ? ["int8", "uint8", "int16", "uint16"] : ["int8", "uint8"];
  const bias = op === "dequantize" && zero.dtype === "int32" && splatOf(zero) === 0;
  const floats = scale.dtype === "float32" || (scale.dtype === "float16" && opset >= 19);
  return (bias || integers.includes(zero.dtype)) && floats && (scale.rank === 0 || opset >= 13);
}

export function standard(w: GraphWriter, type: string, { inputs, outputs, attrs }: Scaling): void {
  w.emit(type, inputs, outputs, { axis: inputs[1].rank > 0 ? attrs.axis : undefined });
}

/**
 * Stored weights as `Cast`, `Sub` and `Mul`. ONNX Runtime computes these once, as it loads the model, and then packs
 * the result like any weights. It would run a `DequantizeLinear` on every call, or fuse it into a product that rounds the
 * other operand to int8.
 */
function expand(w: GraphWriter, { inputs: [stored, scale, zero], outputs: [y], attrs }: Node<"dequantize">): void {
  const trailing = scale.rank > 0 ? indices(stored.rank - attrs.axis).slice(1) : [];
  const [factor, offset] = [scale, zero].map((x) => w.build([x], (b, v) => b.unsqueeze(b.cast(v, y.dtype), trailing)));
  const steps = [
    { type: "Cast", operand: undefined, attributes: { to: dataTypes[y.dtype] } },
    ...(splatOf(zero) === 0 ? [] : [{ type: "Sub", operand: offset, attributes: {} }]),
    ...(splatOf(scale) === 1 ? [] : [{ type: "Mul", operand: factor, attributes: {} }]),
  ];
  let x = stored;
  for (const { type, operand, attributes } of steps.slice(0, -1)) x = w.step(type, [x, operand], y, attributes);
  const last = steps[steps.length - 1];
  w.emit(last.type, [x, last.operand], [y], last.attributes);
}

/** Only where activations have fixed scales do a model's `dequantize` ops stand for integer kernels. */
const isCalibrated = (graph: Graph) =>
  allNodes(graph).some(({ op, inputs }) => op === "quantize" && inputs[1].constant);

/** The same floats from uint8. On x86 without VNNI, ONNX Runtime's products of uint8 and int8 saturate. */
function unsigned(w: GraphWriter, node: Node<"dequantize">): Node<"dequantize"> {
  const [stored, scale, zero] = node.inputs;
  if (!stored.constant || stored.dtype !== "int8") return node;
  const shifted = (x: Value) => w.build([x], (b, v) => b.cast(b.add(b.cast(v, "int32"), 128), "uint8"));
  return { ...node, inputs: [shifted(stored), scale, shifted(zero)] };
}

/** The ops past which ONNX Runtime copies a `DequantizeLinear`, to find more integer kernels. */
const PASSED = ["reshape", "transpose", "squeeze", "unsqueeze", "slice", "max_pool"] as const;

function dequantizeBehind(x: Value): Node<"dequantize"> | undefined {
  const passed = producedBy(x, ...PASSED);
  return passed ? dequantizeBehind(passed.inputs[0]) : producedBy(x, "dequantize");
}

/** Finds the `DequantizeLinear` that an operand comes from, if it is written as one. */
type Source = (x: Value) => Node<"dequantize"> | undefined;

function hasFloatWeights({ op, inputs: [, weights] }: Node, sourceOf: Source): boolean {
  if (op !== "conv" && op !== "conv_transpose" && op !== "linear" && op !== "matmul") return false;
  return !sourceOf(weights) && !!(weights.constant ?? dequantizeBehind(weights));
}

/** The operands of a node that must not come from a `DequantizeLinear`. */
function endangeredOperands(node: Node, sourceOf: Source): readonly Value[] {
  // ONNX Runtime aborts when it follows one through other ops into a branch or a loop.
  if (isControl(node)) return node.inputs.filter((x) => producedBy(x, ...PASSED));
  // Between two roundings, it would round float weights to int8 too.
  if (hasFloatWeights(node, sourceOf)) return node.inputs.slice(0, 1);
  if (node.op !== "matmul" && node.op !== "linear") return [];
  const [x, weights] = node.inputs;
  const scale = sourceOf(x)?.inputs[1];
  // It would round the left operand to int8, which the source has not.
  if (!scale) return [weights];
  // Its integer product fails unless the left operand has one scale.
  return scale.shape.every((size) => size === 1) ? [] : [x, weights];
}

/**
 * The integers that are turned into floats by arithmetic, although the model quantises its activations. Each is a float
 * operand to its other readers, which may endanger more.
 */
function endangeredIntegers(graph: Graph, opset: number): Set<Value> {
  const nodes = allNodes(graph);
  const found = new Set<Value>();
  const sourceOf: Source = (x) => {
    const node = dequantizeBehind(x);
    return node && isStandard(node, opset) && !found.has(node.inputs[0]) ? node : undefined;
  };
  for (let known = -1; known < found.size; ) {
    known = found.size;
    for (const x of nodes.flatMap((node) => endangeredOperands(node, sourceOf))) {
      const source = dequantizeBehind(x);
      if (source) found.add(source.inputs[0]);
    }
  }
  return found;
}

/** `graph` is the one to be written, once that is known. */
export function quantizationOps(opset: number, graph?: Graph): Table {
  const calibrated = graph && isCalibrated(graph);
  const endangered = graph && endangeredIntegers(graph, opset);
  return {
    quantize: {
      // For float16, ONNX Runtime truncates the quotient that it should round.
      dtypes: ["float32"],
      when: (node) => isStandard(node, opset),
      write: (w, node) => standard(w, "QuantizeLinear", node),
    },
    dequantize: {
      when: (node) => isStandard(node, opset) || (!!node.inputs[0].constant && node.outputs[0].dtype !== "bfloat16"),
      write(w, node) {
        const [stored] = node.inputs;
        const isStoredWeight = !calibrated && stored.constant;
        if (!isStandard(node, opset) || isStoredWeight || endangered?.has(stored)) expand(w, node);
        else standard(w, "DequantizeLinear", unsigned(w, node));
      },
    },
  };
}
