/**
 * Removes what exporters put around matrix products.
 *
 *   reshape(matmul(reshape(x[b, t, k], [b·t, k]), w), [b, t, n])  →  matmul(x, w)
 *   matmul(transpose(matmul(x, w) + bias), keys) · s               →  matmul(transpose(matmul(x, w·s) + bias·s), keys)
 *
 * A scale goes into the weights only where nothing else reads the values on the way there.
 */
import { type Call, type Graph, type Node, producedBy, splatOf, Uses, type Value } from "../graph/graph.js";
import { sameShape } from "../graph/shape.js";
import type { Builder } from "../ops/builder/builder.js";
import { inferTypes } from "../ops/infer.js";
import { type Rule, rulePass } from "./rewrite.js";

function unflattened(b: Builder, call: Call<"reshape">): Value | undefined {
  const sum = producedBy(call.inputs[0], "add");
  const [y, bias] = sum?.inputs[1].constant && sum.inputs[1].rank === 1 ? sum.inputs : call.inputs.slice(0, 1);
  const product = producedBy(y, "matmul");
  const x = product && producedBy(product.inputs[0], "reshape")?.inputs[0];
  if (!product || !x || x.rank < 2 || product.attrs.transposeA || product.inputs[1].rank !== 2) return undefined;
  const [{ shape }] = inferTypes(call);
  const keepsRows = sameShape(x.shape.slice(-1), product.inputs[0].shape.slice(-1));
  if (!keepsRows || !sameShape(shape, [...x.shape.slice(0, -1), ...y.shape.slice(-1)])) return undefined;
  const whole = b.op("matmul", [x, product.inputs[1]], product.attrs);
  return bias ? b.add(whole, bias) : whole;
}

/** As far as a scale travels in attention: from the scores to the queries' weights. */
const MAX_STEPS = 8;

/** The nodes from `value` back to a product with constant weights, along first operands, if all are linear in them. */
function pathToWeights(value: Value, uses: Uses): Node[] | undefined {
  const path: Node[] = [];
  for (let current = value; path.length < MAX_STEPS && uses.only(current); ) {
    const node = producedBy(current, "reshape", "transpose", "squeeze", "unsqueeze", "matmul", "add");
    if (!node || (node.op === "add" && !node.inputs[1].constant)) return undefined;
    path.push(node);
    if (node.op === "matmul" && node.inputs[1].constant) return path;
    [current] = node.inputs;
  }
  return undefined;
}

function scaledWeights(b: Builder, node: Node, uses: Uses, mapped: (old: Value) => Value): Value | undefined {
  const [x, y] = node.inputs;
  const number = y.rank <= x.rank && y.constant?.size === 1 && x.dtype === "float32" ? splatOf(y) : undefined;
  const scale = number && (node.op === "div" ? 1 / number : number);
  const path = scale && Number.isFinite(scale) ? pathToWeights(x, uses) : undefined;
  if (!scale || !path) return undefined;
  return path.toReversed().reduce((earlier: Value | undefined, step) => {
    const [first, ...rest] = step.inputs.map(mapped);
    const scales = step.op === "add" || !earlier;
    return b.emit({ ...step, inputs: [earlier ?? first, ...(scales ? [b.mul(rest[0], scale)] : rest)] })[0];
  }, undefined);
}

function ruleFor(graph: Graph): Rule {
  const uses = new Uses(graph);
  return (b, call, node, mapped) => {
    if (call.op === "reshape") return uses.only(node.inputs[0]) && unflattened(b, call);
    return call.op === "mul" || call.op === "div" ? scaledWeights(b, node, uses, mapped) : undefined;
  };
}

export const simplifyProducts = rulePass("simplify products", ({ op }) => op === "matmul", ruleFor);
