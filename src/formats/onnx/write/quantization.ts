import type { DType } from "../../../graph/dtype.js";
import { type Call, type Graph, hasOp, type Node, splatOf, Uses, type Value } from "../../../graph/graph.js";
import { indices } from "../../../graph/shape.js";
import type { Lowering } from "../../../passes/capabilities.js";
import { fromLevels, gridOf, toLevels } from "../../../passes/quantization/grid.js";
import { dataTypes } from "../dtypes.js";
import { isDynamic } from "./dynamic.js";
import type { GraphWriter, Table } from "./graph-writer.js";
import { expandedIntegers } from "./integer-operands.js";
import { maySaturate } from "./integers.js";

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

/** The same floats from uint8, unless the int8 weights cannot saturate a kernel's sums. Those kernels are the faster ones. */
function unsigned(w: GraphWriter, node: Node<"dequantize">, readers: readonly Node[]): Node<"dequantize"> {
  const [stored, scale, zero] = node.inputs;
  const levels = stored.constant;
  if (levels?.dtype !== "int8") return node;
  const isSafeFor = (reader: Node) =>
    ["conv", "linear", "matmul"].includes(reader.op) &&
    reader.inputs[1] === node.outputs[0] &&
    !maySaturate(reader, 1, levels);
  if (splatOf(zero) === 0 && readers.length > 0 && readers.every(isSafeFor)) return node;
  const shifted = (x: Value) => w.build([x], (b, v) => b.cast(b.add(b.cast(v, "int32"), 128), "uint8"));
  return { ...node, inputs: [shifted(stored), scale, shifted(zero)] };
}

/** `graph` is the one to be written, once that is known. */
export function quantizationOps(opset: number, graph?: Graph): Table {
  const uses = graph && hasOp(graph, "dequantize") ? new Uses(graph) : undefined;
  const expanded = graph && uses && expandedIntegers(graph, uses, (node) => isStandard(node, opset));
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
        const readers = uses?.readers(node.outputs[0]) ?? [];
        // Dynamic kernels take the integers themselves.
        if (node.attrs.dynamic && readers.length > 0 && readers.every(isDynamic)) return;
        const isExpanded = expanded ? expanded.has(stored) : !!stored.constant;
        if (!isStandard(node, opset) || isExpanded) expand(w, node);
        else standard(w, "DequantizeLinear", unsigned(w, node, readers));
      },
    },
  };
}

/** A lookup in a table of one scale, which is better done on its integers. */
export const readsStoredTable = ({ inputs: [table] }: Call<"gather">): boolean =>
  !!gridOf(table) && !!table.producer?.inputs[0].constant;

export const gatherLevels: Lowering = (b, call) => {
  if (call.op !== "gather" || !readsStoredTable(call)) return undefined;
  const [table, indices] = call.inputs;
  const grid = gridOf(table);
  return grid && fromLevels(b, b.op("gather", [toLevels(b, table, grid), indices], call.attrs), grid);
};
