/** The fusions that change results or fail where TensorFlow uses oneDNN, as it does by default on newer x86 CPUs. */
import * as D from "../../../graph/dim.js";
import { contents, isControl, producedBy, splatOf, type Value } from "../../../graph/graph.js";
import { sameShape } from "../../../graph/shape.js";
import { kernelOf } from "../../../ops/convolution.js";
import { type FenceRule, madeBy } from "../../fences.js";

/** How many ops Grappler is taken to join into one product. */
const MOST_JOINED = 4;

/** Whether `y` is arithmetic on `x` and constants alone, as x + x is. Grappler may make a product of it. */
function mayBeMultiple(y: Value, x: Value, steps = MOST_JOINED): boolean {
  if (y === x || y.constant) return true;
  const arithmetic = steps > 0 ? producedBy(y, "add", "sub", "mul", "div", "neg") : undefined;
  return !!arithmetic?.inputs.every((operand) => mayBeMultiple(operand, x, steps - 1));
}

function mayBeSteep(y: Value, x: Value): boolean {
  const factors = producedBy(y, "mul")?.inputs ?? [];
  if (factors.some((c) => (splatOf(c) ?? 0) > 1)) return true;
  return !y.constant && !factors.includes(x) && mayBeMultiple(y, x);
}

/** A loop or a branch has results of its own before ours. */
const isOneOfSeveral = ({ producer }: Value) => !!producer && (producer.outputs.length > 1 || isControl(producer));

const scalesOneOfSeveral = (y: Value, x: Value) => !y.constant && isOneOfSeveral(x) && mayBeMultiple(y, x);

/** max(x, c · x) → leaky_relu(x), which is the minimum for c > 1, and takes the first result of the op that makes x. */
const mulAndMaximumToLeakyRelu: FenceRule = ({ op, inputs }) =>
  op === "max" ? inputs.filter((y, i) => mayBeSteep(y, inputs[1 - i]) || scalesOneOfSeveral(y, inputs[1 - i])) : [];

/** x · tanh(softplus(x)) → mish(x), whose negative tail has few digits, and is 0 below -17. */
const fuseMish: FenceRule = ({ op, inputs }) => (op === "tanh" ? madeBy(inputs, "softplus") : []);

/** Grappler folds the transpose into the product, which oneDNN then leaves to a kernel that lacks most fusions. */
const fuseTransposedDense: FenceRule = ({ op, inputs: [x] }) => (op === "linear" ? madeBy([x], "transpose") : []);

function isTransposedProduct(x: Value): boolean {
  const product = x.rank === 2 ? producedBy(x, "matmul") : undefined;
  return !!product && (product.attrs.transposeA || !!producedBy(product.inputs[0], "transpose"));
}

/** Likewise where the product has no bias of its own, and takes a term as one. */
const addToTransposedProduct: FenceRule = ({ op, inputs }) => (op === "add" ? inputs.filter(isTransposedProduct) : []);

const isScaledProduct = (x: Value) => madeBy([x, ...(producedBy(x, "mul", "div")?.inputs ?? [])], "matmul").length > 0;

/** A product takes in a scale and a term, and keeps its shape even where the term is larger. */
const addToSmallerProduct: FenceRule = ({ op, inputs, outputs: [y] }) =>
  op === "add" ? inputs.filter((x) => isScaledProduct(x) && !sameShape(x.shape, y.shape)) : [];

/** leaky_relu(conv(x) + shortcut) becomes one op, whose slope is always 0.2. */
const fuseShortcutWithLeakyRelu: FenceRule = ({ op, inputs }) => {
  const sum = op === "leaky_relu" ? producedBy(inputs[0], "add") : undefined;
  return sum && madeBy(sum.inputs, "conv").length > 0 ? inputs : [];
};

/**
 * A convolution takes in the padding before it. It then loses an earlier padding, and can crash where a window
 * lies wholly in the padding. One of a volume also loses its own, and tells later ops the shape that it would have with none.
 */
const mergePadWithConv: FenceRule = (node) => {
  if (node.op !== "conv") return [];
  const [x, weights] = node.inputs;
  const pad = producedBy(x, "pad");
  if (!pad) return [];
  const [unpadded, amounts] = pad.inputs;
  const kernel = [1, ...kernelOf(weights, node.attrs.layout), 1];
  const isNarrow = contents(amounts).every((amount, i) => D.atMost(amount, kernel[i % x.rank] - 1));
  const isVolume = x.rank === 5;
  return isNarrow && !isVolume ? madeBy([unpadded], "pad") : [x];
};

/** The constants of GELU, in both forms, and of a hard swish. */
const ACTIVATION_CONSTANTS = [0.044715, Math.sqrt(2 / Math.PI), Math.SQRT1_2, 0.5, 1, 3, 1 / 6];
/** How far off it lets such a constant be, and a little more. */
const CONSTANT_SLACK = 0.011;
/** A constant that is written with six digits is off by less than this. */
const SAME_CONSTANT = 1e-6;

function isNearlyKnown(operand: Value): boolean {
  const distances = ACTIVATION_CONSTANTS.map((known) => Math.abs((splatOf(operand) ?? NaN) - known));
  return distances.some((distance) => distance > SAME_CONSTANT && distance < CONSTANT_SLACK);
}

/** A formula that is nearly a known activation becomes that one. */
const fuseSimilarActivation: FenceRule = ({ op, inputs, outputs }) => {
  const hasPart = (op === "add" || op === "mul" || op === "pow") && inputs.some(isNearlyKnown);
  return hasPart ? [...inputs.filter(({ constant }) => !constant), ...outputs] : [];
};

export const oneDnnFences: readonly FenceRule[] = [
  mulAndMaximumToLeakyRelu,
  fuseMish,
  fuseSimilarActivation,
  fuseTransposedDense,
  addToTransposedProduct,
  addToSmallerProduct,
  fuseShortcutWithLeakyRelu,
  mergePadWithConv,
];
