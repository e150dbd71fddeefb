/** Which integers ONNX Runtime may get through a `DequantizeLinear`, and which are better turned into floats by arithmetic. */
import {
  allNodes,
  type Graph,
  isControl,
  type Node,
  producedBy,
  splatOf,
  type Uses,
  type Value,
} from "../../../graph/graph.js";

/** The ops past which ONNX Runtime copies a `DequantizeLinear`, to find more integer kernels. A reversal is a `Slice`. */
const PASSED = ["reshape", "transpose", "squeeze", "unsqueeze", "slice", "reverse", "max_pool"] as const;

function dequantizeBehind(x: Value): Node<"dequantize"> | undefined {
  const passed = producedBy(x, ...PASSED);
  return passed ? dequantizeBehind(passed.inputs[0]) : producedBy(x, "dequantize");
}

/** Finds the `DequantizeLinear` that an operand comes from, if it is written as one. */
type Source = (x: Value) => Node<"dequantize"> | undefined;

const isProduct = ({ op }: Node) => op === "matmul" || op === "linear";

/** The `quantize` nodes that read the node's result, at once or behind what ONNX Runtime looks through. */
function roundingsOf({ outputs }: Node, uses: Uses): Node[] {
  const addsBias = (reader: Node) => reader.op === "add" && reader.inputs.some(({ constant }) => constant);
  const looksThrough = (reader: Node) => [...PASSED, "relu", "clip"].includes(reader.op) || addsBias(reader);
  const readers = outputs.flatMap((y) => uses.readers(y));
  const further = readers.filter(looksThrough).flatMap((reader) => roundingsOf(reader, uses));
  return [...readers.filter(({ op }) => op === "quantize"), ...further];
}

const isRounded = (node: Node, uses: Uses) => roundingsOf(node, uses).length > 0;

/** The nodes that compute with a value, behind any that only pass it on. */
function finalReaders(value: Value, uses: Uses): Node[] {
  const passesOn = (reader: Node) => PASSED.some((op) => op === reader.op);
  return uses.readers(value).flatMap((reader) => (passesOn(reader) ? finalReaders(reader.outputs[0], uses) : reader));
}

/** Whether the node becomes an integer kernel, as far as its activations go. */
function takesIntegers(node: Node, uses: Uses): boolean {
  const hasFixedScale = (source: Node | undefined) =>
    !!source && !source.inputs[0].constant && !!source.inputs[1].constant;
  return node.inputs.map(dequantizeBehind).some(hasFixedScale) && (isProduct(node) || isRounded(node, uses));
}

function hasFloatWeights({ op, inputs: [, weights] }: Node, sourceOf: Source): boolean {
  if (op !== "conv" && op !== "conv_transpose" && op !== "linear" && op !== "matmul") return false;
  return !sourceOf(weights) && !!(weights.constant ?? dequantizeBehind(weights));
}

const isQuantizedAgain = (x: Value, uses: Uses) => uses.readers(x).some(({ op }) => op === "quantize");

/** ONNX Runtime copies no `DequantizeLinear` past an op, or a fence, whose result is quantised again. */
function hidesItsSource(x: Value, uses: Uses): boolean {
  const passed = producedBy(x, ...PASSED);
  return isQuantizedAgain(x, uses) || (!!passed && hidesItsSource(passed.inputs[0], uses));
}

/** So many times 256 levels still fit 32 bits. */
const MOST_STEPS_IN_LEVEL = 2 ** 22;

/** Whether the operand may lie 2³¹ steps from zero on the result's grid. An integer kernel takes that to the wrong end. */
function mayBeFar(source: Node, reader: Node, uses: Uses): boolean {
  const level = splatOf(source.inputs[1]) ?? Infinity;
  return roundingsOf(reader, uses).some(({ inputs }) => level > MOST_STEPS_IN_LEVEL * (splatOf(inputs[1]) ?? Infinity));
}

const hasOneScale = ({ inputs: [, scale] }: Node) => scale.shape.every((size) => size === 1);

/** The share of a step that any integer kernel may be off by. */
const KERNEL_ERROR = 1 / 16;

/** The integer softmax takes the number of steps from 0 to 1 for a whole number, and rounds it down. */
function losesSteps(softmax: Node, uses: Uses): boolean {
  const stepsToOne = roundingsOf(softmax, uses).map(({ inputs }) => Math.fround(1 / (splatOf(inputs[1]) ?? NaN)));
  return !stepsToOne.every((steps) => steps % 1 < KERNEL_ERROR);
}

function suitsNoKernel(source: Node | undefined, reader: Node, uses: Uses): boolean {
  if (!source) return false;
  if (reader.op === "softmax" && losesSteps(reader, uses)) return true;
  return hasOneScale(source) ? mayBeFar(source, reader, uses) : isRounded(reader, uses);
}

/** Whether a product's right operand has one scale, or is one matrix with a scale for each column of the result. */
function hasScalesByColumn(product: Node, source: Node<"dequantize"> | undefined): boolean {
  if (!source || hasOneScale(source)) return true;
  const [, weights] = product.inputs;
  const columnAxis = "transposeB" in product.attrs && product.attrs.transposeB ? 0 : 1;
  return weights === source.outputs[0] && weights.rank === 2 && source.attrs.axis === columnAxis;
}

/** The operands of a node that must not come from a `DequantizeLinear`. */
function endangeredOperands(node: Node, sourceOf: Source, uses: Uses): readonly Value[] {
  // ONNX Runtime aborts when it follows one into a branch or a loop: through other ops, or the fence before a second rounding.
  if (isControl(node)) return node.inputs.filter((x) => producedBy(x, ...PASSED) || isQuantizedAgain(x, uses));
  // Between two roundings, it would round float weights to int8 too.
  if (hasFloatWeights(node, sourceOf)) return isRounded(node, uses) ? node.inputs.slice(0, 1) : [];
  // Its integer kernels fail unless the result has one scale, and so has each operand but a layer's weights.
  if (!roundingsOf(node, uses).every(hasOneScale)) return node.inputs;
  if (!isProduct(node) && node.op !== "conv") return node.inputs.filter((x) => suitsNoKernel(sourceOf(x), node, uses));
  const [x, weights] = node.inputs;
  const source = sourceOf(x);
  // It would round a product's left operand to int8, which the source has not.
  if (!source) return isProduct(node) ? [weights] : [];
  if (!hasOneScale(source)) return [x, weights];
  if (!isProduct(node)) return [];
  return hidesItsSource(x, uses) || !hasScalesByColumn(node, sourceOf(weights)) ? [weights] : [];
}

/**
 * The integers that are turned into floats by arithmetic: weights that only float kernels read, and operands that would be
 * endangered. Each is a float operand to its other readers, which may endanger more.
 */
export function expandedIntegers(
  graph: Graph,
  uses: Uses,
  isStandard: (node: Node<"dequantize">) => boolean,
): Set<Value> {
  const nodes = allNodes(graph);
  const isForFloats = ({ op, inputs, outputs }: Node) =>
    op === "dequantize" &&
    inputs[0].constant &&
    !finalReaders(outputs[0], uses).some((reader) => takesIntegers(reader, uses));
  const found = new Set(nodes.filter(isForFloats).map(({ inputs }) => inputs[0]));
  const sourceOf: Source = (x) => {
    const node = dequantizeBehind(x);
    return node && isStandard(node) && !found.has(node.inputs[0]) ? node : undefined;
  };
  for (let known = -1; known < found.size; ) {
    known = found.size;
    for (const x of nodes.flatMap((node) => endangeredOperands(node, sourceOf, uses))) {
      const source = dequantizeBehind(x);
      if (source) found.add(source.inputs[0]);
    }
  }
  return found;
}
