/**
 * The part of ONNX that TensorRT 10 takes, by the source of its parser (onnx/onnx-tensorrt). It narrows the stock
 * table, so a file still runs in ONNX Runtime, where it can be verified.
 */
import type { DType } from "../../../graph/dtype.js";
import { refuse, UsageError } from "../../../graph/errors.js";
import { allNodes, type Node, type OpName, producedBy, splatOf } from "../../../graph/graph.js";
import { sameShape } from "../../../graph/shape.js";
import { definitionOf } from "../../../ops/index.js";
import type { RecurrentOp } from "../../../ops/recurrent.js";
import type { Lowering, Support } from "../../../passes/capabilities.js";
import { requireInterfaceOf } from "../../../passes/lowerings/interface.js";
import { holdInInt32, isChainedCast } from "../../../passes/lowerings/small-integers.js";
import { rulePass } from "../../../passes/rewrite.js";
import type { WriteOptions } from "../../format.js";
import type { Entry, OnnxCapabilities, Table } from "./graph-writer.js";
import { tensorRtIntegers } from "./integers.js";
import { isStandard, standard } from "./quantization.js";

const NEWEST_OPSET = 20;
const MAX_RANK = 8;
const MOST_TOP_K = 3840;

const FLOATS: readonly DType[] = ["float16", "bfloat16", "float32"];
/** It would compute float64 in float32, and takes uint8 only as an input or output. */
const HELD: readonly DType[] = [...FLOATS, "int32", "int64", "bool"];

// biome-ignore format: one list
const LACKING = new Set<string>([
  "bit_not", "bit_and", "bit_or", "bit_xor", "shift_left", "shift_right", "lookup", "unique", "as_string", "string_bytes",
  "string_split", "string_concat", "regex_match", "regex_replace",
  // It has NonMaxSuppression, which looks only at some thousands of the best boxes.
  "suppress",
] satisfies OpName[]);

/** Its cells couple no gates, clip the cell state too, and count the activations' parameters in another way. */
function isPlainCell({ attrs }: Node<RecurrentOp>): boolean {
  const isCoupled = "coupled" in attrs && attrs.coupled;
  const takesNoParameters = attrs.activations.every(({ kind }) => ["sigmoid", "tanh", "relu"].includes(kind));
  return takesNoParameters && !isCoupled && attrs.clip === undefined;
}

const keepsShapes = ({ inputs, outputs, attrs }: Node<"scan" | "while">) =>
  outputs.slice(0, attrs.carried).every(({ shape }, i) => sameShape(shape, inputs[1 + i].shape));

const stacksNothing = ({ outputs, attrs }: Node<"while">) => outputs.length === attrs.carried;

/** A cast may take an input from uint8, and an output to it. */
function isHeldCast(node: Node<"cast">): boolean {
  const isAllowed = (dtype: DType) => dtype === "uint8" || HELD.includes(dtype);
  return isAllowed(node.inputs[0].dtype) && isAllowed(node.attrs.to) && !isChainedCast(node);
}

const LIMITS: { readonly [K in OpName]?: Support<K> } = {
  cast: { dtypes: [...HELD, "uint8"], when: isHeldCast },
  matmul: { dtypes: FLOATS },
  pad: { dtypes: HELD.filter((dtype) => dtype !== "bool") },
  conv: { maxRank: 5 },
  conv_transpose: { maxRank: 5 },
  max_pool: { dtypes: FLOATS, when: ({ attrs }) => attrs.dilations.every((dilation) => dilation === 1) },
  resize: { dtypes: FLOATS, when: ({ attrs }) => attrs.coordinates !== "half_pixel_symmetric" },
  scatter_nd: { when: ({ attrs }) => attrs.reduction === "replace" },
  top_k: { when: ({ inputs: [, k] }) => (splatOf(k) ?? 0) < MOST_TOP_K },
  lstm: { when: isPlainCell },
  gru: { when: isPlainCell },
  rnn: { when: isPlainCell },
  scan: { when: keepsShapes },
  while: { when: (node) => keepsShapes(node) && stacksNothing(node) },
};

function narrowed(op: OpName, entry: Entry): Entry {
  const limits: Support = (LIMITS[op] as Support | undefined) ?? {};
  const allowed = limits.dtypes ?? HELD;
  const holdsAll = ({ inputs, outputs }: Node) =>
    op === "cast" || [...inputs, ...outputs].every(({ dtype, list }) => HELD.includes(dtype) && !list);
  return {
    ...entry,
    dtypes: entry.dtypes?.filter((dtype) => allowed.includes(dtype)) ?? allowed,
    maxRank: Math.min(entry.maxRank ?? MAX_RANK, limits.maxRank ?? MAX_RANK),
    when: (node) => holdsAll(node) && (entry.when?.(node) ?? true) && (limits.when?.(node) ?? true),
  };
}

type Scaling = Node<"quantize" | "dequantize">;

const isScaling = (node: Node): node is Scaling => node.op === "quantize" || node.op === "dequantize";

/** It quantises only to int8 around zero. */
const isSymmetric = (node: Scaling, opset: number) =>
  isStandard(node, opset) && node.inputs[2].dtype === "int8" && splatOf(node.inputs[2]) === 0;

/** It has such integers only as weights, and between a rounding and its way back. */
function quantizationOps(opset: number): Table {
  const isStoredOrRounded = ({ inputs: [q] }: Scaling) => !!q.constant || !!producedBy(q, "quantize");
  return {
    quantize: {
      dtypes: ["float32"],
      when: (node) => isSymmetric(node, opset),
      write: (w, node) => standard(w, "QuantizeLinear", node),
    },
    dequantize: {
      when: (node) => isSymmetric(node, opset) && isStoredOrRounded(node),
      write: (w, node) => standard(w, "DequantizeLinear", node),
    },
  };
}

/**
 * Small weights serve only its integer kernels, which need all activations quantised its way. Otherwise they are floats, and
 * each rounding is arithmetic, since a runtime may quantise float weights anew between two roundings.
 */
const spellScalings = (opset: number) =>
  rulePass("spell scalings", isScaling, (graph) => {
    const roundings = allNodes(graph).filter((node) => node.op === "quantize");
    const hasIntegerKernels = roundings.length > 0 && roundings.every((node) => isSymmetric(node, opset));
    return (b, call, node) =>
      isScaling(node) && !hasIntegerKernels ? definitionOf(call).decompose?.(b, call.inputs, call.attrs) : undefined;
  });

/** Gives the reasons that a missing op would not. */
const refuseByName: Lowering = (_, call, node) => {
  if ([...call.inputs, ...node.outputs].some(({ dtype }) => dtype === "string")) {
    refuse("TensorRT has no strings", "Cut the graph behind this node with --inputs");
  }
  if (node.op === "while" && !stacksNothing(node)) {
    refuse("TensorRT collects the steps of a loop only where their number is known before it starts");
  }
  if ((node.op === "while" || node.op === "scan") && !keepsShapes(node)) {
    refuse("in TensorRT, a value has to keep its shape from one step of a loop to the next");
  }
  if (node.op === "cast" && [node.inputs[0], ...node.outputs].some(({ dtype }) => dtype === "float64")) {
    refuse("TensorRT would compute float64 in float32");
  }
  return undefined;
};

export function forTensorRt(
  stock: OnnxCapabilities,
  opset: number,
  { weights, quantize }: WriteOptions,
): OnnxCapabilities {
  if (quantize === "dynamic") throw new UsageError("TensorRT has no dynamic kernels. Pass --quantize int8");
  if (opset > NEWEST_OPSET) throw new UsageError(`TensorRT takes opsets up to ${NEWEST_OPSET}, not ${opset}`);
  if (weights) throw new UsageError("--weights does not go with TensorRT, which chooses its engine's precision itself");
  const entries = Object.entries(stock.ops) as [OpName, Entry | undefined][];
  const kept = entries.flatMap(([op, entry]) =>
    entry && !LACKING.has(op) && !op.startsWith("list_") ? [[op, narrowed(op, entry)]] : [],
  );
  return {
    ...stock,
    name: "TensorRT",
    integers: tensorRtIntegers,
    ops: { ...Object.fromEntries(kept), ...quantizationOps(opset) },
    beforeLowering: [
      requireInterfaceOf("TensorRT", [...HELD, "uint8"]),
      spellScalings(opset),
      ...(stock.beforeLowering ?? []),
    ],
    lowerings: [refuseByName, holdInInt32, ...(stock.lowerings ?? [])],
  };
}
