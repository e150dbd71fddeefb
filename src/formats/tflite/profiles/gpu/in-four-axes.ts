/**
 * The accelerator holds every tensor as batch, height, width and channels. It places fewer axes otherwise than
 * broadcasting lines them up, and its kernels disagree on how. So each op gets operands of exactly four, with leading
 * sizes of 1. The reshapes between two ops cancel.
 *
 *   softmax(x[t, c], axis 1)   →   reshape(softmax(x[1, 1, t, c], axis 3), [t, c])
 */
import type { Call, Value } from "../../../../graph/graph.js";
import { indices, repeated } from "../../../../graph/shape.js";
import { isElementwise, overAddedAxis, subjectsOf } from "../../../../ops/axes/queries.js";
import type { Builder } from "../../../../ops/builder/builder.js";
import type { Pass } from "../../../../passes/capabilities.js";
import { rewrite } from "../../../../passes/rewrite.js";
import { MAX_RANK } from "./ops.js";

const raised = (b: Builder, x: Value) => b.reshape(x, [...repeated(1, MAX_RANK - x.rank), ...x.shape]);

function withAddedAxes(b: Builder, call: Call): readonly Value[] {
  if (call.inputs[0].rank === MAX_RANK) return b.emit(call);
  const subjects = subjectsOf(call);
  const inputs = call.inputs.map((x, slot) => (slot < subjects ? b.unsqueeze(x, [0]) : x));
  const results = overAddedAxis(b, call, inputs);
  const { producer } = results[0];
  return producer?.op === call.op ? withAddedAxes(b, producer) : results;
}

function onFourAxes(b: Builder, call: Call): readonly Value[] | undefined {
  const [x, ...rest] = call.inputs;
  const added = MAX_RANK - x.rank;
  switch (call.op) {
    case "reshape":
    case "squeeze":
    case "unsqueeze":
    case "gather":
    case "dequantize":
      return undefined;
    case "prelu":
      return b.emit({ ...call, inputs: [raised(b, x), b.reshape(rest[0], [-1])] });
    case "linear":
      return b.emit({ ...call, inputs: [raised(b, x), ...rest] });
    case "matmul":
      return b.emit({ ...call, inputs: call.inputs.map((operand) => raised(b, operand)) });
    case "transpose":
      return [b.transpose(raised(b, x), [...indices(added), ...call.attrs.perm.map((axis) => axis + added)])];
    case "tile":
      return [b.tile(raised(b, x), b.concat([b.dims(repeated(1, added)), rest[0]], 0))];
    default: {
      if (!isElementwise(call)) return withAddedAxes(b, call);
      const inputs = call.inputs.map((each) => (each.constant?.size === 1 ? b.reshape(each, []) : raised(b, each)));
      return b.emit({ ...call, inputs });
    }
  }
}

export const inFourAxes: Pass = {
  name: "in four axes",
  run: (graph) =>
    rewrite(graph, (b, call, { outputs }) => onFourAxes(b, call)?.map((y, i) => b.reshape(y, outputs[i].shape))),
};
