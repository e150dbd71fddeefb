/** Up to TensorFlow 2.3, an operation on a Keras tensor became a TensorFlowOpLayer, which holds one node of a graph. */
import type { JsonValue } from "@bufbuild/protobuf";
import { type DType, isFloat } from "../../../../graph/dtype.js";
import { indices } from "../../../../graph/shape.js";
import { hasTranslator, nodeFromJson, translateNode } from "../../../tensorflow/embedded.js";
import { type Call, isHalf, promotedType, widened } from "../call.js";
import type { Definition } from "../layer.js";
import { type Argument, isDict, isList, KerasTensor } from "../settings.js";

function asJson(argument: Argument): JsonValue {
  if (isList(argument)) return argument.map(asJson);
  if (isDict(argument)) return Object.fromEntries(Array.from(argument, ([key, item]) => [key, asJson(item)]));
  if (argument instanceof KerasTensor) return null;
  return typeof argument === "bigint" || typeof argument === "number" ? String(argument) : argument;
}

/** Constants are saved without their dtype. They take that of the node's first tensor, where it is of their kind. */
function dtypeOfConstant(constant: Argument, first: DType): DType {
  const own = promotedType([constant]);
  if (isFloat(own)) return isFloat(first) ? first : own;
  return own === "int32" && first === "int64" ? first : own;
}

function translate(call: Call): KerasTensor[] {
  const { b } = call;
  const node = call.dict("node_def");
  const tensors = call.tensors().map(({ value, half }) => (half ? b.cast(value, half) : value));
  const [{ dtype }] = tensors;
  const constants = call.dict("constants");
  const inputs = indices(tensors.length + constants.entries.size).flatMap((i) => {
    const constant = constants.get(String(i));
    if (constant === undefined) return tensors.shift() ?? [];
    // An empty list has no kind, and is a list of axes or sizes.
    const isEmpty = isList(constant) && constant.length === 0;
    return call.toValue(constant, isEmpty ? "int32" : dtypeOfConstant(constant, dtype), "constants");
  });
  const attributes = node.has("attr") ? node.dict("attr").entries : new Map<string, Argument>();
  const embedded = nodeFromJson(
    node.text("op"),
    new Map(Array.from(attributes, ([name, value]) => [name, asJson(value)])),
  );
  const { notes, options } = call.context;
  const results = translateNode(b, embedded, inputs, { note: (sentence) => notes.add(sentence), options });
  return results.map((y) => new KerasTensor(b.cast(y, widened(y.dtype)), undefined, [y.dtype].find(isHalf)));
}

export const nodeDefinition = (op: string): Definition | undefined => (hasTranslator(op) ? { translate } : undefined);
