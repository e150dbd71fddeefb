/**
 * Gives a recurrent layer the lengths that its mask was made from, which runtimes take as they are.
 *
 *   lstm(…, mask = range(time) < lengths)  →  lstm(…, lengths)
 *
 * Valid where skipped steps give zeros, or where only the final states are read. A length below 0 counts as 0, and one
 * past the end as all the steps.
 */
import * as D from "../../graph/dim.js";
import { BYTES, isInteger } from "../../graph/dtype.js";
import { type Call, type Node, producedBy, splatOf, type Value } from "../../graph/graph.js";
import { indices, permute, sameShape, withoutAxes } from "../../graph/shape.js";
import type { Builder } from "../../ops/builder/builder.js";
import type { RecurrentOp } from "../../ops/recurrent.js";
import { op } from "../match/ops.js";
import { anything, matches, value } from "../match/pattern.js";
import { patternPass, rule } from "../match/rule.js";

/** A value, and which of its axes is time. */
interface Along {
  readonly value: Value;
  readonly axis: number;
}

const wideAxes = ({ shape }: Value) => indices(shape.length).filter((axis) => shape[axis] !== 1);

/** The same axis of the operand, where position i along it is still position i. */
function earlier({ value, axis }: Along): Along | undefined {
  const node = producedBy(value, "transpose", "squeeze", "unsqueeze", "slice", "reshape");
  if (!node) return undefined;
  const [x, starts] = node.inputs;
  switch (node.op) {
    case "transpose":
      return { value: x, axis: node.attrs.perm[axis] };
    case "squeeze":
      return { value: x, axis: withoutAxes(indices(x.rank), node.attrs.axes)[axis] };
    case "unsqueeze":
    case "reshape": {
      const place = wideAxes(value).indexOf(axis);
      const onlyUnitAxesDiffer = sameShape(permute(x.shape, wideAxes(x)), permute(value.shape, wideAxes(value)));
      return place >= 0 && onlyUnitAxesDiffer ? { value: x, axis: wideAxes(x)[place] } : undefined;
    }
    case "slice": {
      const cutsOnlyTheEnd = sameShape(node.attrs.axes, [axis]) && node.attrs.steps[0] === 1 && splatOf(starts) === 0;
      return cutsOnlyTheEnd ? { value: x, axis } : undefined;
    }
  }
}

const holdsAnyStep = ({ dtype }: Value) => isInteger(dtype) && BYTES[dtype] >= 4;

/** Whether a value is 0, 1, 2... along time. */
function countsSteps(start: Along): boolean {
  for (let at: Along | undefined = start; at; ) {
    if (matches(op("range", [0, anything, 1]), at.value).length > 0) return true;
    const uncast: Value | undefined = producedBy(at.value, "cast")?.inputs[0];
    at = uncast && holdsAnyStep(at.value) ? { ...at, value: uncast } : earlier(at);
  }
  return false;
}

const stepIsValid = op("less", [value("steps"), value("lengths")]);
const stepIsSkipped = op("less_equal", [value("lengths"), value("steps")]);

/** The mask as it was before it was stretched over the batch. */
function unstretched(mask: Value): Value {
  const narrow = producedBy(mask, "broadcast")?.inputs[0];
  return narrow?.rank === 2 && D.same(narrow.shape[0], mask.shape[0]) ? narrow : mask;
}

/** The comparison that a mask of [time, batch] comes from. */
function comparisonBehind(mask: Value) {
  let negated = false;
  for (let at: Along | undefined = { value: mask, axis: 0 }; at; ) {
    const [test] = matches(negated ? stepIsSkipped : stepIsValid, at.value);
    if (test) return { ...test, timeFromEnd: at.axis - at.value.rank };
    const opposite: Value | undefined = producedBy(at.value, "not")?.inputs[0];
    if (opposite) negated = !negated;
    at = opposite ? { ...at, value: opposite } : earlier(at);
  }
  return undefined;
}

/** Formats hold lengths in int32, so wider ones are brought into range first. */
function narrowed(b: Builder, lengths: Value, time: D.Dim): Value {
  if (lengths.dtype === "int32") return lengths;
  const wide = b.cast(lengths, "int64");
  return BYTES[lengths.dtype] < 4 ? wide : b.min(b.max(wide, 0), b.dim(time));
}

const hasMask = ({ attrs: { masking } }: Call<RecurrentOp>) => masking === "zeros" || masking === "repeat";

const maskedLayer = op(["lstm", "gru", "rnn"], [], hasMask)
  .call("layer")
  .with(({ layer }) => ({ mask: layer.inputs[layer.inputs.length - 1] }));

const maskOfLengths = rule("mask of lengths", {
  match: maskedLayer.with(({ mask }) => comparisonBehind(unstretched(mask))),
  when({ layer, steps, lengths, timeFromEnd }, { node, uses }) {
    if (layer.attrs.masking === "repeat" && uses.count(node.outputs[0]) > 0) return false;
    const fitsInt64 = isInteger(lengths.dtype) && lengths.dtype !== "uint64";
    const sameAtAllTimes = (lengths.shape.at(timeFromEnd) ?? 1) === 1;
    const axis = steps.rank + timeFromEnd;
    return fitsInt64 && sameAtAllTimes && axis >= 0 && countsSteps({ value: steps, axis });
  },
  replace(b, { layer, mask, lengths }) {
    const [time, batch] = mask.shape;
    const given = narrowed(b, b.reshape(lengths, [unstretched(mask).shape[1]]), time);
    const inputs = layer.inputs.with(-1, unstretched(mask) === mask ? given : b.broadcast(given, [batch]));
    return b.emit({ ...layer, inputs, attrs: { ...layer.attrs, masking: "lengths" } } as Call);
  },
});

const isMaskedLayer = (node: Node) => matches(maskedLayer, node).length > 0;

export const recoverLengths = patternPass("recover lengths", [maskOfLengths], isMaskedLayer);
