/**
 * Selects `quantize` and `dequantize`. In the core graph the op has the scale, and in the file the tensor has it. So a CAST to
 * the same type puts the scale on and takes it off, and `dropRelabels` removes those that are not needed.
 */
import type { Node, Value } from "../../../../graph/graph.js";
import { indices } from "../../../../graph/shape.js";
import { definitionOf } from "../../../../ops/index.js";
import type { Pass } from "../../../../passes/capabilities.js";
import { lowerWith } from "../../../../passes/lower.js";
import { requantizeInFloats } from "../../../../passes/lowerings/requantize.js";
import { gridOfCall } from "../../../../passes/quantization/grid.js";
import { hasQuantizedLayer } from "../../../../passes/quantization/layer-sources.js";
import type { Rule } from "../../../../passes/rewrite.js";
import type { Selector } from "../selector.js";
import type { OpTable } from "../table.js";
import { dequantized, isStoredWeight } from "../weights.js";
import { type IntegerKernels, isUsable, onGrid } from "./kernels.js";

type Scaling = Node<"quantize" | "dequantize">;

function quantizationOf(node: Scaling) {
  const grid = gridOfCall(node);
  return grid && onGrid(node.inputs[0], grid).quantization;
}

function quantize(s: Selector, node: Node<"quantize">): Value {
  const [y] = node.outputs;
  const levels = s.op("QUANTIZE", [node.inputs[0]], {
    dtype: y.dtype,
    shape: y.shape,
    quantization: quantizationOf(node),
  });
  return s.op("CAST", [levels], y);
}

function dequantize(s: Selector, node: Node<"dequantize">): Value {
  const [levels] = node.inputs;
  if (isStoredWeight(node)) return dequantized(s, node, indices(levels.rank));
  const quantization = quantizationOf(node);
  const { dtype, shape, constant } = levels;
  const labelled = constant
    ? s.constant(constant, quantization)
    : s.op("CAST", [levels], { dtype, shape, quantization });
  return s.op("DEQUANTIZE", [labelled], node.outputs[0]);
}

/** The ops of `floats`, with these two. A runtime that has no kernel of 16 bits cannot round to them either. */
export function withScalings(floats: OpTable, kernels: IntegerKernels): OpTable {
  function hasUsableGrid(node: Scaling): boolean {
    const grid = gridOfCall(node);
    return !!grid && isUsable(grid) && (grid.dtype !== "int16" || kernels.int16.length > 0);
  }
  const isRestorable = (node: Node<"dequantize">) =>
    node.inputs[0].dtype === "float16"
      ? !!floats.dequantize?.when?.(node)
      : isStoredWeight(node) || hasUsableGrid(node);
  return {
    ...floats,
    quantize: { dtypes: ["float32"], when: hasUsableGrid, select: quantize },
    dequantize: { when: isRestorable, select: dequantize },
  };
}

const spellOut: Rule = (b, call, node) =>
  requantizeInFloats(b, call, node) ?? definitionOf(call).decompose?.(b, call.inputs, call.attrs);

/**
 * QUANTIZE breaks ties in its own way. Where a model has no integer layer to gain by it, floats round exactly as the source
 * does, and only what the table of float `ops` takes is left.
 */
export function spellLoneRoundings(ops: OpTable): Pass {
  const stays = (node: Node) => (node.op === "dequantize" ? !!ops.dequantize?.when?.(node) : node.op !== "quantize");
  return {
    name: "spell lone roundings",
    run: (graph) => (hasQuantizedLayer(graph) ? graph : lowerWith(graph, stays, spellOut)),
  };
}
