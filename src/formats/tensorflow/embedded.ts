/**
 * Single nodes of TensorFlow inside other formats: the Flex ops of a TFLite file, and the op layers of a Keras one.
 * They go through the translators that a SavedModel's nodes do. This is all that other formats may import from here.
 */
import { fromJson, type JsonValue, toBinary } from "@bufbuild/protobuf";
import { ensure, InvalidModelError, refuse } from "../../graph/errors.js";
import { Value } from "../../graph/graph.js";
import type { Builder } from "../../ops/builder/builder.js";
import { memoryFolder } from "../folder.js";
import { decode } from "./decode.js";
import { Attributes } from "./read/attributes.js";
import { blockCellTranslators } from "./read/block-cells.js";
import { hashTranslators } from "./read/features/hashes.js";
import { sparseTranslators } from "./read/features/sparse.js";
import { tensorListTranslators } from "./read/lists.js";
import { opTranslators } from "./read/ops/index.js";
import type { Context, Outputs, Translator } from "./read/translator.js";
import { AttrValueSchema, NodeDefSchema } from "./schema/generated/tensorflow_pb.js";

/** Those that need no resource, file or function. */
const translators = new Map<string, Translator>(
  Object.entries({
    ...opTranslators,
    ...hashTranslators,
    ...sparseTranslators,
    ...tensorListTranslators,
    ...blockCellTranslators,
    Identity: (node: Context) => node.tensor(0),
  }),
);

export const hasTranslator = (op: string): boolean => translators.has(op);

export interface EmbeddedNode {
  readonly op: string;
  readonly attrs: Attributes;
}

/** From a serialised NodeDef. */
export function decodeNode(bytes: Uint8Array): EmbeddedNode {
  const { op, attr } = decode(NodeDefSchema, bytes, "its TensorFlow node");
  return { op, attrs: new Attributes(op, attr) };
}

/** From attributes in the JSON of protocol buffers. */
export function nodeFromJson(op: string, attributes: ReadonlyMap<string, JsonValue>): EmbeddedNode {
  const entries = Array.from(attributes, ([key, json]) => {
    try {
      return { key, value: toBinary(AttrValueSchema, fromJson(AttrValueSchema, json)) };
    } catch (error) {
      throw new InvalidModelError(`its attribute "${key}" is damaged: ${(error as Error).message}`);
    }
  });
  return { op, attrs: new Attributes(op, entries) };
}

function inOrder(outputs: Outputs): Value[] {
  const all = outputs instanceof Value ? [outputs] : Object.values(outputs).flat();
  return all.filter((output) => output instanceof Value);
}

/** The node's results, of which trailing ones that we cannot compute are left out. */
export function translateNode(
  b: Builder,
  { op, attrs }: EmbeddedNode,
  inputs: readonly Value[],
  { note, options }: Pick<Context, "note" | "options">,
): Value[] {
  const translate = translators.get(op) ?? refuse("this op is not supported");
  const needsModel = () => refuse("it needs a resource of TensorFlow's");
  const tensor = (index: number) => {
    ensure(index < inputs.length, () => `input ${index} is missing`);
    return inputs[index];
  };
  const surroundings = { definition: undefined, initializing: false, folder: memoryFolder([]), options };
  const resources = { handle: needsModel, shared: needsModel, addInput: needsModel };
  const outputs = translate({ ...surroundings, ...resources, b, name: b.origin, op, attrs, inputs, tensor, note });
  attrs.refuseUnread(op, undefined);
  return inOrder(outputs);
}
