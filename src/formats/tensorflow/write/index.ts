import { type Node, type OpName, producedBy } from "../../../graph/graph.js";
import type { Capabilities, Lowering } from "../../../passes/capabilities.js";
import { emptySearch, type FragileKernels, passedStrands } from "../../../passes/empties/guard.js";
import type { ExtremeKernels } from "../../../passes/extremes/guard.js";
import { sumLargeImagesByAxes } from "../../../passes/long-sums.js";
import { foldEmptyOperands } from "../../../passes/lowerings/empty.js";
import { padMaximaByMirror, padMaximaWithZeros } from "../../../passes/lowerings/pad-maxima.js";
import { lowerRank } from "../../../passes/lowerings/ranks.js";
import { cropTransposed, signalsAsImages, splitGroups } from "../../../passes/lowerings/windows.js";
import type { Target } from "../../format.js";
import { Fragments } from "../../fragments.js";
import { refuseLongAxes } from "../../size-limits.js";
import { holdsAnnotation } from "../metadata.js";
import { controlOps } from "./control.js";
import { elementwiseOps } from "./elementwise.js";
import { featureOps, lookupByHash } from "./features.js";
import { Library, type Table } from "./function-writer.js";
import { addInputChannel, imageOps } from "./images.js";
import { movementOps } from "./movement.js";
import { productOfRows, reductionOps } from "./reductions.js";
import { writeSavedModel } from "./saved-model.js";
import { splitAtSpaces, textOps } from "./text.js";

const ops: Table = {
  ...elementwiseOps,
  ...movementOps,
  ...reductionOps,
  ...imageOps,
  ...controlOps,
  ...featureOps,
  ...textOps,
};

/** TensorFlow's converter has no `Erf`, and takes one only in this very form. */
const geluAsKerasHasIt: Lowering = (b, call) => {
  if (call.op !== "gelu" || call.attrs.approximate) return undefined;
  const [x] = call.inputs;
  return b.mul(b.mul(x, 0.5), b.add(b.op("erf", [b.mul(x, Math.SQRT1_2)]), 1));
};

/**
 * A scatter fails on rows without elements, and a resize on an image without pixels or channels. With oneDNN, the result
 * of a convolution of no elements has the shape of its input. A product of no terms loses what is fused with it, or aborts.
 */
const fragile: FragileKernels = (node) => {
  if (node.op === "scatter_nd") return { strands: passedStrands(node) };
  if (node.op === "arg_max") return emptySearch(node);
  if (node.op === "linear" || node.op === "matmul") return { strands: [node.outputs[0].rank], isCostly: true };
  if (node.op === "conv") return { isCostly: true };
  return node.op === "resize" ? { strands: [1, 2, 3], isCostly: true } : undefined;
};

const mayFuseWithLayer = ({ op, inputs: [x] }: Node) =>
  (op === "relu" || op === "clip") && !!producedBy(x, "linear", "matmul", "conv", "add");

/** It is oneDNN that loses a NaN: in the rest of a softmax's row, and in a ReLU that it fuses with a layer. */
const extremes: ExtremeKernels = {
  losesInfinity: ({ op }) => op === "max_pool",
  losesNaN: (node) => node.op === "softmax" || mayFuseWithLayer(node),
};

const capabilities: Capabilities = {
  name: "TensorFlow",
  layout: "channels_last",
  ops,
  fragile,
  extremes,
  addsInTurn: true,
  beforeLowering: [foldEmptyOperands, sumLargeImagesByAxes],
  lowerings: [
    lookupByHash,
    splitAtSpaces,
    geluAsKerasHasIt,
    padMaximaWithZeros,
    padMaximaByMirror,
    productOfRows,
    signalsAsImages,
    addInputChannel,
    splitGroups,
    cropTransposed,
    lowerRank,
  ],
};

/** The ops whose sizes, bounds or counts TensorFlow holds in 32 bits. */
const narrowOps: readonly OpName[] = [
  ...(["slice", "split", "pad", "scan", "while", "top_k", "one_hot", "range"] as const),
  ...(["conv", "conv_transpose", "max_pool", "average_pool", "resize"] as const),
];

export const savedModelTarget: Target = {
  capabilities: () => capabilities,
  holds: holdsAnnotation,
  write(model, name) {
    refuseLongAxes(model.graph, narrowOps);
    return writeSavedModel(model, name, new Library(ops, new Fragments(model.graph, capabilities)));
  },
};
