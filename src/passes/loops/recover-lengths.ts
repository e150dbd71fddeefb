/**
 * Gives a recurrent layer the lengths that its mask was made from, which runtimes take as they are.
 *
 *   lstm(…, mask = range(time) < lengths)  →  lstm(…, lengths)
 *
 * Valid where skipped steps give zeros, or where only the final states are read.
 */
import { BYTES, isInteger } from "../../graph/dtype.js";
import { type Call, producedBy, splatOf, Uses, type Value } from "../../graph/graph.js";
import { indices, sameShape, withoutAxes } from "../../graph/shape.js";
import type { Builder } from "../../ops/builder/builder.js";
import type { RecurrentOp } from "../../ops/recurrent.js";
import { rulePass } from "../rewrite.js";

/** A value, and which of its axes is time. */
interface Along {
  readonly value: Value;
  readonly axis: number;
}

/** The same axis of the operand, where position i along it is still position i. */
function earlier({ value, axis }: Along): Along | undefined {
  const node = producedBy(value, "transpose", "squeeze", "unsqueeze", "slice", "reshape");
  const [x] = node?.inputs ?? [];
  switch (node?.op) {
    case "transpose":
      return { value: x, axis: node.attrs.perm[axis] };
    case "squeeze":
      return { value: x, axis: withoutAxes(indices(x.rank), node.attrs.axes)[axis] };
    case "unsqueeze":
    case "reshape": {
      const wide = ({ shape }: Value) => indices(shape.length).filter((i) => shape[i] !== 1);
      const sizes = (of: Value) => wide(of).map((i) => of.shape[i]);
      const place = wide(value).indexOf(axis);
      return place >= 0 && sameShape(sizes(x), sizes(value)) ? { value: x, axis: wide(x)[place] } : undefined;
    }
    case "slice":
      return `${node.attrs.axes}/${node.attrs.steps}` === `${axis}/1` && splatOf(node.inputs[1]) === 0
        ? { value: x, axis }
        : undefined;
    default:
      return undefined;
  }
}

/** Whether a value is 0, 1, 2... along time. */
function countsSteps(start: Along): boolean {
  let at: Along | undefined = start;
  while (at && !producedBy(at.value, "range")) {
    const wide: Value | undefined = producedBy(at.value, "cast")?.inputs[0];
    at = wide && at.value.dtype.startsWith("int") && BYTES[at.value.dtype] >= 4 ? { ...at, value: wide } : earlier(at);
  }
  const [first, , step] = at?.value.producer?.inputs ?? [];
  return !!at && splatOf(first) === 0 && splatOf(step) === 1;
}

function lengthsOf(b: Builder, mask: Value): Value | undefined {
  let [at, negated]: [Along | undefined, boolean] = [{ value: mask, axis: 0 }, false];
  while (at && !producedBy(at.value, "less", "less_equal")) {
    const opposite: Value | undefined = producedBy(at.value, "not")?.inputs[0];
    negated = negated !== !!opposite;
    at = opposite ? { ...at, value: opposite } : earlier(at);
  }
  // Either step < length, or not length <= step.
  const test = at && producedBy(at.value, negated ? "less_equal" : "less");
  if (!at || !test) return undefined;
  const [steps, lengths] = negated ? test.inputs.toReversed() : test.inputs;
  const fromEnd = at.axis - at.value.rank;
  const fits = isInteger(lengths.dtype) && (lengths.shape.at(fromEnd) ?? 1) === 1 && steps.rank + fromEnd >= 0;
  if (!fits || !countsSteps({ value: steps, axis: steps.rank + fromEnd })) return undefined;
  return b.cast(b.reshape(lengths, [mask.shape[1]]), lengths.dtype === "int32" ? "int32" : "int64");
}

const hasMask = (call: Call): call is Call<RecurrentOp> =>
  (call.op === "lstm" || call.op === "gru" || call.op === "rnn") && ["zeros", "repeat"].includes(call.attrs.masking);

export const recoverLengths = rulePass("recover lengths", hasMask, (graph) => {
  const uses = new Uses(graph);
  return (b, call, node) => {
    if (!hasMask(call) || (call.attrs.masking === "repeat" && uses.count(node.outputs[0]) > 0)) return undefined;
    const lengths = lengthsOf(b, call.inputs[call.inputs.length - 1]);
    return (
      lengths &&
      b.emit({ ...call, inputs: call.inputs.with(-1, lengths), attrs: { ...call.attrs, masking: "lengths" } } as Call)
    );
  };
});
