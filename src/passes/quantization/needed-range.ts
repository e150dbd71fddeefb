/** Many activations level off. Their operand needs no levels out there, which leaves more for the part that counts. */
import { type Node, producedBy, splatOf, type Uses, type Value } from "../../graph/graph.js";
import { hull, type Range } from "./grid.js";

const EVERYTHING: Range = { low: -Infinity, high: Infinity };

/** Past these, the function is within a quarter of an 8-bit step of its limit. */
const SIGMOID_REACH = 7;
const TANH_REACH = 3.5;
const GELU_REACH = 4;

/** The other operand of a node that has two. */
const besides = (x: Value, { inputs }: Node) => (inputs[0] === x ? inputs[1] : inputs[0]);

/** The `x` below which `gate` is zero, if it is such a function of `x`. */
function closesBelow(gate: Value, x: Value): number | undefined {
  const node = gate.producer;
  if (node?.op === "sigmoid" && node.inputs[0] === x) return -SIGMOID_REACH;
  if (node?.op === "hard_sigmoid" && node.inputs[0] === x && node.attrs.alpha > 0) {
    return -node.attrs.beta / node.attrs.alpha;
  }
  const sum = node?.op === "clip" && node.attrs.min === 0 ? producedBy(node.inputs[0], "add") : undefined;
  const shift = sum?.inputs.includes(x) ? splatOf(besides(x, sum)) : undefined;
  return shift === undefined ? undefined : -shift;
}

function neededBy(reader: Node, x: Value, neededOf: (y: Value) => Range): Range {
  switch (reader.op) {
    case "sigmoid":
      return { low: -SIGMOID_REACH, high: SIGMOID_REACH };
    case "tanh":
      return { low: -TANH_REACH, high: TANH_REACH };
    case "gelu":
      return { low: -GELU_REACH, high: Infinity };
    case "hard_swish":
      return { low: -3, high: Infinity };
    case "relu":
      return { low: 0, high: Infinity };
    case "clip":
      return { low: reader.attrs.min, high: reader.attrs.max };
    case "hard_sigmoid": {
      const { alpha, beta } = reader.attrs;
      return alpha > 0 ? { low: -beta / alpha, high: (1 - beta) / alpha } : EVERYTHING;
    }
    case "mul":
      return { low: closesBelow(besides(x, reader), x) ?? -Infinity, high: Infinity };
    case "add": {
      const shift = splatOf(besides(x, reader));
      if (shift === undefined) return EVERYTHING;
      const { low, high } = neededOf(reader.outputs[0]);
      return { low: low - shift, high: high - shift };
    }
    case "reshape":
    case "squeeze":
    case "unsqueeze":
    case "transpose":
    case "slice":
    case "split":
    case "max_pool":
      return reader.outputs.map(neededOf).reduce(hull);
    default:
      return EVERYTHING;
  }
}

/** Gives, for any value of these nodes or their operands, the range outside which its readers do not tell values apart. */
export function neededRanges(nodes: readonly Node[], uses: Uses): (x: Value) => Range {
  const known = new Map<Value, Range>();
  const neededOf = (x: Value): Range => {
    const isOpen = uses.isResult(x) || uses.readers(x).length === 0;
    const readers = isOpen ? [] : uses.readers(x);
    const range = known.get(x) ?? readers.map((reader) => neededBy(reader, x, neededOf)).reduce(hull, startOf(isOpen));
    known.set(x, range);
    return range;
  };
  // Readers first, so that no chain of calls gets long.
  for (const { outputs } of nodes.toReversed()) outputs.forEach(neededOf);
  return neededOf;
}

const startOf = (isOpen: boolean): Range => (isOpen ? EVERYTHING : { low: 0, high: 0 });
