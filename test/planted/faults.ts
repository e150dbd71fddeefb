/** The faults that a converter might make, each as a change to one node. */
import { allNodes, type Model } from "../../src/graph/graph.js";
import { Tensor } from "../../src/graph/tensor.js";
import { checkGraph } from "../../src/ops/checker.js";
import { rewrite } from "../../src/passes/rewrite.js";
import { interfaceOf } from "../../src/tasks/model-interface.js";
import type { Random } from "../../src/tasks/samples/random.js";

const pick = (random: Random, items) => items[random.below(items.length)];
const isFloats = (value) => value.dtype === "float32" && !value.list;

/** Changes one element of a constant operand whose shape `suits`. */
const changeElement = (suits) => (node, random: Random) => {
  const operands = [...node.inputs.keys()].filter((i) => isFloats(node.inputs[i]) && suits(node.inputs[i].constant));
  if (operands.length === 0) return undefined;
  const operand = pick(random, operands);
  const { shape, size, data } = node.inputs[operand].constant;
  const element = random.below(size);
  const [how, change] = pick(random, [
    ["moved by 0.05", (x) => x + 0.05],
    ["made 10% larger", (x) => 1.1 * x],
    ["zeroed", () => 0],
    ["negated", (x) => -x],
  ]);
  const changed = Tensor.generate("float32", shape, (i) => (i === element ? change(data[i]) : data[i]));
  return {
    words: `element ${element} of operand ${operand} ${how}`,
    apply: (b, call) => b.emit({ ...call, inputs: call.inputs.with(operand, b.constant(changed)) }),
  };
};

const flip = (value) => !value;
const ATTRIBUTES = {
  alpha: (alpha) => 1.2 * alpha,
  beta: (beta) => beta + 0.05,
  epsilon: (epsilon) => 100 * epsilon,
  max: () => Infinity,
  min: (min) => min - 1,
  axis: (axis) => axis - 1,
  approximate: flip,
  includePad: flip,
  exclusive: flip,
  reverse: flip,
  resetAfter: flip,
  transposeB: flip,
  // All of the padding goes after the data.
  pads: (pads) => pads.map((pad, i) => (i < pads.length / 2 ? 0 : pad + pads[i - pads.length / 2])),
  activations: (activations) => activations.with(0, { kind: "hard_sigmoid", alpha: 0.2, beta: 0.5 }),
};

const LOOKALIKES = {
  add: ["sub"],
  sub: ["add"],
  mul: ["add"],
  div: ["mul"],
  max: ["min"],
  less: ["less_equal"],
  relu: ["abs"],
  clip: ["relu", {}],
  leaky_relu: ["relu", {}],
  elu: ["leaky_relu"],
  gelu: ["hard_swish", {}],
  hard_swish: ["relu"],
  softplus: ["relu"],
  sigmoid: ["hard_sigmoid", { alpha: 0.2, beta: 0.5 }],
  hard_sigmoid: ["sigmoid", {}],
  tanh: ["clip", { min: -1, max: 1 }],
  softmax: ["log_softmax"],
  arg_max: ["arg_min"],
  reduce_mean: ["reduce_max"],
  reduce_sum: ["reduce_mean"],
  max_pool: ["average_pool"],
  average_pool: ["max_pool"],
};

/** Each gives a fault for a node, or undefined if the node cannot have one of its kind. */
export const KINDS = {
  weight: changeElement((constant) => constant?.shape.filter((size) => size > 1).length > 1),
  bias: changeElement((constant) => constant?.size > 0 && constant.shape.filter((size) => size > 1).length <= 1),

  attribute(node, random: Random) {
    const names = Object.keys(ATTRIBUTES).filter((name) => name in node.attrs && node.attrs[name] !== "same");
    if (names.length === 0) return undefined;
    const name = pick(random, names);
    const value = ATTRIBUTES[name](node.attrs[name]);
    if (JSON.stringify(value) === JSON.stringify(node.attrs[name])) return undefined;
    return {
      words: `${name} changed`,
      apply: (b, call) => b.emit({ ...call, attrs: { ...call.attrs, [name]: value } }),
    };
  },

  op(node) {
    const [op, attrs = node.attrs] = LOOKALIKES[node.op] ?? [];
    return op && { words: `made ${op}`, apply: (b, call) => b.emit({ ...call, op, attrs }) };
  },

  operands(node) {
    if (!["sub", "div", "less", "select", "concat"].includes(node.op)) return undefined;
    const swapped = (inputs) => [...inputs.slice(0, -2), inputs.at(-1), inputs.at(-2)];
    return { words: "operands swapped", apply: (b, call) => b.emit({ ...call, inputs: swapped(call.inputs) }) };
  },

  sign(node) {
    if (!node.outputs[0] || !isFloats(node.outputs[0]) || node.op === "scan" || node.op === "while") return undefined;
    return {
      words: "result negated",
      apply(b, call) {
        const results = b.emit(call);
        return results.with(0, b.neg(results[0]));
      },
    };
  },
};

/** The model with one fault of `kind`, and with its interface as it was. Undefined if this draw gives none. */
export function plant(model: Model, kind: keyof typeof KINDS, random: Random) {
  const possible = allNodes(model.graph).flatMap((node, index) => {
    const fault = KINDS[kind](node, random);
    return fault ? [{ node, index, ...fault }] : [];
  });
  if (possible.length === 0) return undefined;
  const { node, index, words, apply } = pick(random, possible);
  try {
    const graph = rewrite(model.graph, (b, call, original) => (original === node ? apply(b, call) : undefined));
    checkGraph(graph);
    const faulty = { ...model, graph };
    if (JSON.stringify(interfaceOf(faulty)) !== JSON.stringify(interfaceOf(model))) return undefined;
    return { faulty, description: `node ${index} (${node.op}): ${words}` };
  } catch {
    // The changed node does not fit its operands.
    return undefined;
  }
}
