import type { DType } from "../../../graph/dtype.js";
import { allNodes, type Graph, type Node, splatOf } from "../../../graph/graph.js";
import { indices } from "../../../graph/shape.js";
import { dataTypes } from "../dtypes.js";
import type { GraphWriter, Table } from "./graph-writer.js";

type Scaling = Node<"quantize" | "dequantize">;

function isStandard({ op, inputs: [, scale, zero] }: Scaling, opset: number): boolean {
  const integers: readonly DType[] = opset >= 21 ? ["int8", "uint8", "int16", "uint16"] : ["int8", "uint8"];
  const bias = op === "dequantize" && zero.dtype === "int32" && splatOf(zero) === 0;
  const floats = scale.dtype === "float32" || (scale.dtype === "float16" && opset >= 19);
  return (bias || integers.includes(zero.dtype)) && floats && (scale.rank === 0 || opset >= 13);
}

function standard(w: GraphWriter, type: string, { inputs, outputs, attrs }: Scaling): void {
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

/** Whether the model quantises its activations by fixed scales, so that its `dequantize` ops stand for integer kernels. */
export const isCalibrated = (graph: Graph): boolean =>
  allNodes(graph).some(({ op, inputs }) => op === "quantize" && inputs[1].constant);

export function quantizationOps(opset: number, calibrated: boolean): Table {
  return {
    quantize: { when: (node) => isStandard(node, opset), write: (w, node) => standard(w, "QuantizeLinear", node) },
    dequantize: {
      when: (node) => isStandard(node, opset) || (!!node.inputs[0].constant && node.outputs[0].dtype !== "bfloat16"),
      write(w, node) {
        if (isStandard(node, opset) && (calibrated || !node.inputs[0].constant)) standard(w, "DequantizeLinear", node);
        else expand(w, node);
      },
    },
  };
}
