/**
 * The Python objects that `tf.saved_model.load` rebuilds:
 *
 *     root ─┬─ signatures ── serving_default     takes keywords, gives a dict
 *           ├─ __call__                          takes the inputs in order, gives a tensor or a tuple
 *           └─ weight_0, weight_1, …             variables that are not trainable
 */
import type { MessageInitShape } from "@bufbuild/protobuf";
import type { Tensor } from "../../../graph/tensor.js";
import type { Type } from "../../../graph/type.js";
import { encode } from "../../encode.js";
import { dataTypes } from "../dtypes.js";
import {
  SavedObjectGraphSchema,
  type StructuredValueSchema,
  TrackableObjectGraphSchema,
} from "../schema/generated/tensorflow_pb.js";
import { shapeProto } from "./attributes.js";
import type { Keyword } from "./keywords.js";

export const SIGNATURE = "serving_default";

/** A named input or output. */
export interface Port {
  readonly name: string;
  readonly type: Type;
}

export interface Input extends Port, Keyword {}

export interface Callable {
  /** The function's name in the library. Its parameters are the inputs, and then every variable. */
  readonly name: string;
  readonly inputs: readonly Input[];
  readonly outputs: readonly Port[];
}

export const variableName = (index: number): string => `weight_${index}`;
export const checkpointKey = (index: number): string => `${variableName(index)}/.ATTRIBUTES/VARIABLE_VALUE`;

type Structure = MessageInitShape<typeof StructuredValueSchema>;
const pairs = (fields: Iterable<readonly [string, Structure]>) =>
  Array.from(fields, ([key, value]) => ({ key, value }));

const none: Structure = { kind: { case: "noneValue", value: {} } };
const text = (value: string): Structure => ({ kind: { case: "stringValue", value } });
const list = (values: Structure[]): Structure => ({ kind: { case: "listValue", value: { values } } });
const tuple = (values: Structure[]): Structure => ({ kind: { case: "tupleValue", value: { values } } });
const dict = (fields: (readonly [string, Structure])[]): Structure => ({
  kind: { case: "dictValue", value: { fields: pairs(fields) } },
});
const spec = ({ name, type }: Port): Structure => ({
  kind: { case: "tensorSpecValue", value: { name, shape: shapeProto(type.shape), dtype: dataTypes[type.dtype] } },
});

function functionSpec(positional: readonly Input[], keywords: readonly Input[], inputSignature: Structure) {
  const names = (inputs: readonly Input[]) => list(inputs.map(({ parameter }) => text(parameter)));
  const fields = {
    args: names(positional),
    varargs: none,
    varkw: none,
    defaults: none,
    kwonlyargs: names(keywords),
    kwonlydefaults: none,
    annotations: dict([]),
  };
  const fullargspec: Structure = {
    kind: { case: "namedTupleValue", value: { name: "FullArgSpec", values: pairs(Object.entries(fields)) } },
  };
  return { fullargspec, inputSignature };
}

const SIGNATURES_ID = 1;
const SERVING_ID = 2;
const CALL_ID = 3;
const FIRST_VARIABLE_ID = 4;

/** The same objects as the model's graph describes them, and as its checkpoint does. */
export function objectGraphs(serving: Callable, call: Callable, weights: readonly Tensor[]) {
  const variables = weights.map((_, i) => ({ nodeId: FIRST_VARIABLE_ID + i, localName: variableName(i) }));
  const boundInputs = variables.map(({ nodeId }) => nodeId);
  const root = [
    { nodeId: SIGNATURES_ID, localName: "signatures" },
    { nodeId: CALL_ID, localName: "__call__" },
    ...variables,
  ];
  const signatures = [{ nodeId: SERVING_ID, localName: SIGNATURE }];
  const object = (identifier: string) =>
    ({ case: "userObject", value: { identifier, version: { producer: 1, minConsumer: 1 } } }) as const;
  const results = call.outputs.map(spec);

  const saved = encode(SavedObjectGraphSchema, {
    nodes: [
      { children: root, kind: object("_generic_user_object") },
      { children: signatures, kind: object("signature_map") },
      {
        kind: {
          case: "bareConcreteFunction",
          value: {
            concreteFunctionName: serving.name,
            argumentKeywords: serving.inputs.map(({ alias }) => alias),
            allowedPositionalArguments: serving.inputs.length === 1 ? 1n : 0n,
            functionSpec: functionSpec([], serving.inputs, none),
          },
        },
      },
      {
        kind: {
          case: "function",
          value: {
            concreteFunctions: [call.name],
            functionSpec: functionSpec(call.inputs, [], tuple(call.inputs.map(spec))),
          },
        },
      },
      ...weights.map(({ dtype, shape }, i) => ({
        kind: {
          case: "variable",
          value: { dtype: dataTypes[dtype], shape: shapeProto(shape), name: variableName(i) },
        } as const,
      })),
    ],
    concreteFunctions: [
      {
        key: serving.name,
        value: {
          boundInputs,
          canonicalizedInputSignature: tuple([
            tuple([]),
            dict(serving.inputs.map((port) => [port.parameter, spec(port)])),
          ]),
          outputSignature: dict(serving.outputs.map((port) => [port.name, spec(port)])),
        },
      },
      {
        key: call.name,
        value: {
          boundInputs,
          canonicalizedInputSignature: tuple([tuple(call.inputs.map(spec)), dict([])]),
          outputSignature: results.length === 1 ? results[0] : tuple(results),
        },
      },
    ],
  });
  const tracked = encode(TrackableObjectGraphSchema, {
    nodes: [
      ...[{ children: root }, { children: signatures }, {}, {}],
      ...weights.map((_, i) => ({
        attributes: [{ name: "VARIABLE_VALUE", fullName: variableName(i), checkpointKey: checkpointKey(i) }],
      })),
    ],
  });
  return { saved, tracked };
}
