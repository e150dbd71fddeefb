/**
 * With AVX-512, XNNPACK's LOGISTIC gives NaN for finite numbers past 2⁸⁸. So they are bounded first, which XNNPACK fuses into
 * the operator before. The bound fits float16, in which a delegate may run the file.
 *
 *   LOGISTIC(x)   →   LOGISTIC(MAXIMUM(-1024, MINIMUM(1024, x)))
 */
import { type Editor, subgraphPass } from "../../../operators/edit.js";
import { tensorsFollowing } from "../../../operators/following.js";
import { isOneOf, type Operator, type OperatorTensor, operandsOf } from "../../../operators/graph.js";
import { behindLayers, isLayer } from "../layers.js";

/** A sigmoid and a tanh are at their ends long before. */
const BOUND = 1024;
const LARGEST_LOGIT = 2 ** 88;
/** XNNPACK takes no more axes. */
const MAX_RANK = 6;
/** Larger constants are weights. */
const MAX_MASK_SIZE = 2 ** 16;

const mayMask = isOneOf("SELECT", "SELECT_V2", "FILL", "BROADCAST_TO", "ADD", "SUB", "MUL");
const isBounded = isOneOf("LOGISTIC", "SOFTMAX", "TANH");

function isHuge(tensor: OperatorTensor | undefined): boolean {
  const data = tensor?.data;
  if (data?.dtype !== "float32" || data.size > MAX_MASK_SIZE) return false;
  return data.numbers().some((element) => Math.abs(element) > LARGEST_LOGIT);
}

/** The tensors that a huge constant reaches through no layer and no function with bounds. */
const behindMasks = (operators: readonly Operator[]) =>
  tensorsFollowing(operators, {
    startsAt: (operator) => mayMask(operator) && operator.inputs.some(isHuge),
    stopsAt: (operator) => isLayer(operator) || isBounded(operator),
  });

function bound(editor: Editor, reader: Operator): void {
  const slot = reader.name === "SPLIT" ? 1 : 0;
  const logits = editor.before(reader).bounded(operandsOf(reader)[slot], BOUND);
  editor.update(reader, { inputs: reader.inputs.with(slot, logits) });
}

const saturates = isOneOf("LOGISTIC", "TANH");

/** The SPLIT of a cell's gates, whose parts nothing but sigmoids and tanh read. One bound before it serves them all. */
function splitOfGates(editor: Editor, logits: OperatorTensor): Operator | undefined {
  const split = editor.producer(logits);
  const isGate = (part: OperatorTensor) => editor.readers(part).filter(saturates).length === editor.uses(part);
  return split?.name === "SPLIT" && split.outputs.every(isGate) ? split : undefined;
}

function boundAll(editor: Editor, sigmoids: readonly Operator[]): void {
  const readers = sigmoids.map((sigmoid) => splitOfGates(editor, operandsOf(sigmoid)[0]) ?? sigmoid);
  for (const reader of new Set(readers)) bound(editor, reader);
}

function sigmoidsOf({ operators }: Editor): Operator[] {
  return operators.filter(
    ({ name, inputs: [x] }) => name === "LOGISTIC" && x?.type === "FLOAT32" && x.shape.length <= MAX_RANK,
  );
}

export const boundLogits = subgraphPass("bound logits", (editor) => boundAll(editor, sigmoidsOf(editor)));

/** In x · sigmoid(x). */
function isInSwish(editor: Editor, { inputs: [x], outputs: [y] }: Operator): boolean {
  return editor.readers(y).some(({ name, inputs }) => name === "MUL" && inputs.includes(x));
}

/** All but that of a swish behind a layer, where the bound would cost an image model 6% of its speed. */
export const boundLogitsOfGates = subgraphPass("bound logits of gates", (editor) => {
  const sigmoids = sigmoidsOf(editor);
  if (sigmoids.length === 0) return;
  const layered = behindLayers(editor.operators);
  const masked = behindMasks(editor.operators);
  const isActivation = (sigmoid: Operator) => {
    const [logits] = sigmoid.inputs;
    return layered.has(logits) && !masked.has(logits) && isInSwish(editor, sigmoid);
  };
  boundAll(
    editor,
    sigmoids.filter((sigmoid) => !isActivation(sigmoid)),
  );
});
