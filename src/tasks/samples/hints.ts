/** What a graph does with each input, which tells the values that make sense for it. */
import type * as D from "../../graph/dim.js";
import { type DType, extremes, isFloat, isInteger } from "../../graph/dtype.js";
import { type Graph, type Node, regionsOf, Uses, type Value } from "../../graph/graph.js";
import type { Element } from "../../graph/tensor.js";
import { definitionOf } from "../../ops/index.js";
import { holdsData } from "../../ops/operands.js";

export interface Hints {
  /** The input holds indices below this. */
  limit?: number;
  /** The input holds the lengths of sequences with this many steps. */
  length?: D.Dim;
  /** Values that the graph treats specially: keys, boundaries and their neighbours, constants that it tests for. */
  values: Element[];
  /** How many arbitrary values belong beside those, to miss a table or to reach each bucket of a hash. */
  strangers: number;
  /** The input becomes a float or a boolean, and is most likely a mask. */
  mask?: boolean;
  positive?: boolean;
  /** The input is cut into words, or changed by patterns. Its `values` are then the words. */
  prose?: boolean;
  /** The input is cast to an integer, so its floats may be ids or counts. */
  whole?: boolean;
  /** Values around which something happens: bounds that the input is held against, and offsets that it cancels. */
  landmarks: number[];
  /** The input is an integer that a size, an index or a number of steps follows from. */
  steers: boolean;
}

/** Ops whose result holds, or may hold, an operand's own values. */
const passing = new Set(["cast", "select", "as_string", "list_from", "list_get", "reduce_max", "max", "min", "clip"]);
const onText = new Set(["change_case", "regex_replace", "regex_match", "string_split", "string_concat", "string_join"]);

export function findHints(graph: Graph): Hints[] {
  const uses = new Uses(graph);
  return graph.inputs.map((input) => {
    const hints: Hints = { values: [], strangers: 0, landmarks: [], steers: steers(input, uses) };
    const reached = new Set([input]);
    for (const value of reached) {
      for (const node of new Set(uses.readers(value))) {
        for (const [operand, candidate] of node.inputs.entries()) {
          if (candidate !== value) continue;
          note(hints, input, node, operand);
          for (const next of carriers(node, operand)) reached.add(next);
        }
      }
    }
    const landmarks = [...new Set(hints.landmarks)].filter((value) => Math.abs(value) < FARTHEST_LANDMARK);
    return { ...hints, values: [...new Set(hints.values)], landmarks };
  });
}

/** A bound past this stands for no bound. */
const FARTHEST_LANDMARK = 1e15;
/** A larger constant is a weight. */
const MOST_LANDMARKS = 4;

function steers(input: Value, uses: Uses): boolean {
  const reached = new Set(isInteger(input.dtype) ? [input] : []);
  for (const value of reached) {
    for (const node of uses.readers(value)) {
      const shifts = node.op === "shift_left" || node.op === "shift_right" || node.op === "pow";
      const isData = node.inputs.every((operand, slot) => operand !== value || holdsData(node, slot));
      if (!isData || shifts || node.op === "range" || regionsOf(node).length > 0) return true;
      for (const result of node.outputs) if (isInteger(result.dtype)) reached.add(result);
    }
  }
  return false;
}

/** The values in which an operand's elements turn up again. */
function carriers(node: Node, operand: number): readonly Value[] {
  if (node.op === "scan") return operand > 0 ? [node.attrs.body.inputs[operand]] : [];
  const regions = regionsOf(node);
  if (regions.length > 0) return operand > 0 ? regions.map((region) => region.inputs[operand - 1]) : [];
  if (node.op === "select" && operand === 0) return [];
  if (node.op === "cast" && node.outputs[0].dtype === "bool") return [];
  if (onText.has(node.op)) return node.outputs.filter(({ dtype }) => dtype === "string");
  const { moves } = definitionOf(node);
  return passing.has(node.op) || (moves && holdsData(node, operand)) ? node.outputs : [];
}

function note(hints: Hints, input: Value, node: Node, operand: number): void {
  const { inputs, outputs } = node;
  const value = inputs[operand];
  const indexes = (size: D.Dim | undefined) => {
    // Only the first row of a dynamic axis is sure to be there.
    hints.limit = Math.min(hints.limit ?? Infinity, typeof size === "number" ? size : 1);
  };
  const special = (values: Iterable<Element> = []) => {
    for (const element of values) hints.values.push(element);
  };
  const strangers = (count: number) => {
    hints.strangers = Math.max(hints.strangers, count);
  };
  const otherOperand = () => {
    const { constant } = inputs[1 - operand];
    return constant && constant.size <= MOST_LANDMARKS ? constant.numbers() : [];
  };
  hints.prose ||= onText.has(node.op);
  switch (node.op) {
    case "add":
      hints.landmarks.push(...otherOperand().map((term) => -term));
      break;
    case "sub":
    case "min":
    case "max":
    case "less":
    case "less_equal":
      hints.landmarks.push(...otherOperand());
      break;
    case "quantize": {
      const [scale, zero] = inputs.slice(1).map(({ constant }) => (constant?.size === 1 ? constant.numeric[0] : NaN));
      hints.landmarks.push(...extremes(outputs[0].dtype).map((end) => (Number(end) - zero) * scale));
      break;
    }
    case "clip":
      hints.landmarks.push(node.attrs.min, node.attrs.max);
      break;
    case "gather":
    case "gather_elements":
    case "scatter_elements":
      if (operand === 1) indexes(inputs[0].shape[node.attrs.axis]);
      break;
    case "gather_nd":
    case "scatter_nd":
      if (operand === 1) indexes(inputs[0].shape[node.op === "gather_nd" ? node.attrs.batchDims : 0]);
      break;
    case "one_hot":
      if (operand === 0) indexes(outputs[0].shape.at(-1));
      break;
    case "lstm":
    case "gru":
    case "rnn":
      if (node.attrs.masking === "lengths" && operand === inputs.length - 1) hints.length = inputs[0].shape[0];
      break;
    case "reverse_sequence":
      if (operand === 1) hints.length ??= inputs[0].shape[node.attrs.timeAxis];
      break;
    case "equal":
    case "not_equal": {
      const other = inputs[1 - operand].constant;
      if (other?.size === 1 && value.dtype !== "bool") special(other.data);
      break;
    }
    case "lookup":
      if (operand > 0) break;
      special(inputs[1].constant?.data);
      strangers(Math.ceil((inputs[1].constant?.size ?? 0) / 4) + 4);
      break;
    case "bucketize":
      if (operand > 0) break;
      special(
        inputs[1].constant
          ?.numbers()
          .filter(Number.isFinite)
          .flatMap((boundary) => around(boundary, input.dtype)),
      );
      strangers(2);
      break;
    case "hash_bucket":
    case "keyed_hash_bucket":
    case "hash_cross":
      // n·ln(n) draws are expected to reach each of n buckets.
      if (operand > 0) strangers(8 * (inputs[0].constant?.numbers()[0] ?? 1));
      break;
    case "cast":
      hints.mask ||= isFloat(outputs[0].dtype) || outputs[0].dtype === "bool";
      hints.whole ||= isInteger(outputs[0].dtype);
      break;
    case "log":
    case "sqrt":
    case "rsqrt":
      hints.positive = true;
      break;
  }
}

/** A boundary and a close neighbour on each side. None is a denormal, which some runtimes take for zero. */
function around(boundary: number, dtype: DType): number[] {
  const step = isFloat(dtype) ? Math.max(Math.abs(boundary) * 2 ** -22, 1e-30) : 1;
  return [boundary - step, boundary, boundary + step];
}
