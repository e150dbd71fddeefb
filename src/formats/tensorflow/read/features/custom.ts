/** Lets the ops that `--custom-ops` names through, with their attributes. */

import { create } from "@bufbuild/protobuf";
import * as D from "../../../../graph/dim.js";
import type { DType } from "../../../../graph/dtype.js";
import { Refusal, refuse, TensorferryError } from "../../../../graph/errors.js";
import { repeated } from "../../../../graph/shape.js";
import type { CustomAttribute } from "../../../../ops/features/custom.js";
import { customDomains } from "../../../custom-ops.js";
import type { ReadOptions } from "../../../format.js";
import { dtypeOf } from "../../dtypes.js";
import { AttrEntrySchema, type OpDef } from "../../schema/generated/tensorflow_pb.js";
import type { Attributes } from "../attributes.js";
import { textOps } from "../ops/text.js";
import type { Context, Outputs } from "../translator.js";
import { hashesStrings } from "./hashes.js";

function attribute(attrs: Attributes, name: string): CustomAttribute {
  const variant = attrs.raw(name);
  const shaped = (shape?: number[]) => shape ?? refuse(`the attribute ${name} is a shape of unknown rank`);
  const one = { name, list: false };
  const many = { name, list: true };
  switch (variant?.case) {
    case "i":
      return { ...one, kind: "int", items: [variant.value] };
    case "f":
      return { ...one, kind: "float", items: [variant.value] };
    case "b":
      return { ...one, kind: "bool", items: [variant.value] };
    case "s":
      return { ...one, kind: "string", items: [attrs.string(name)] };
    case "type":
      return { ...one, kind: "dtype", items: [attrs.dtype(name)] };
    case "shape":
      return { ...one, kind: "shape", items: [shaped(attrs.shape(name))] };
    case "tensor":
      return { ...one, kind: "tensor", items: [attrs.tensor(name)] };
    case "list": {
      const { i, f, b, s, type, shape, func } = variant.value;
      if (func.length) break;
      if (f.length) return { ...many, kind: "float", items: f };
      if (b.length) return { ...many, kind: "bool", items: b };
      if (s.length) return { ...many, kind: "string", items: attrs.strings(name) };
      if (type.length) return { ...many, kind: "dtype", items: attrs.dtypes(name) };
      if (shape.length) return { ...many, kind: "shape", items: attrs.shapes(name).map(shaped) };
      return { ...many, kind: "int", items: i };
    }
  }
  return refuse(`the attribute ${name} is of a kind that no other format has`);
}

/** The dtypes of each output argument. A bare GraphDef does not define its ops, so there the attributes have to tell. */
function outputArguments(attrs: Attributes, definition: OpDef | undefined, count: number): [string, DType[]][] {
  if (!definition) {
    const named =
      ["out_type", "dtype", "T"].find((name) => attrs.has(name)) ?? refuse("the file does not give its result's type");
    return [["output", repeated(attrs.dtype(named), count)]];
  }
  return definition.outputArg.map(({ name, type, typeAttr, typeListAttr, numberAttr }) => {
    if (typeListAttr) return [name, attrs.dtypes(typeListAttr)];
    return [name, repeated(typeAttr ? attrs.dtype(typeAttr) : dtypeOf(type), numberAttr ? attrs.int(numberAttr) : 1)];
  });
}

/** All that a kept node says beside its inputs, with the defaults of its attributes written out. */
function describe(node: Context) {
  const { definition } = node;
  const defaults = (definition?.attr ?? []).filter(
    ({ name, defaultValue }) => defaultValue.length && !node.attrs.has(name),
  );
  const attrs = node.attrs.with(
    defaults.map(({ name, defaultValue }) => create(AttrEntrySchema, { key: name, value: defaultValue })),
  );
  const attributes = attrs.names.filter((name) => !name.startsWith("_")).map((name) => attribute(attrs, name));
  const shapes = attrs.shapes("_output_shapes", []);
  const outputs = outputArguments(attrs, definition, Math.max(shapes.length, 1));
  return { attributes, shapes, outputs };
}

/** Whether other formats can hold the node's attributes and results. */
export function canBeKept(node: Context): boolean {
  try {
    describe(node);
    return true;
  } catch (error) {
    if (error instanceof TensorferryError) return false;
    throw error;
  }
}

function keep(node: Context, domain: string): Outputs {
  const { b, op, inputs } = node;
  const { attributes, shapes, outputs } = describe(node);
  const results = outputs
    .flatMap(([, dtypes]) => dtypes)
    .map((dtype, i) => {
      if (!shapes[i])
        node.note(`The file gives no shape for the result of ${op}. It is taken to have the rank of the first input.`);
      const sizes = shapes[i] ?? repeated(-1, inputs[0]?.rank ?? 0);
      return { dtype, shape: sizes.map((size) => (size < 0 ? D.UNKNOWN : size)) };
    });
  const values = [...b.ops("custom", inputs, { name: op, domain, attributes, results })];
  if (outputs.length === 1) return values;
  return Object.fromEntries(outputs.map(([name, { length }]) => [name, values.splice(0, length)]));
}

/** The translator for an op that the options name: `standard` where that gives a standard form and is allowed to. */
export function customTranslator<N extends Context, R>(
  op: string,
  options: ReadOptions,
  standard?: (node: N) => R,
): ((node: N) => R | Outputs) | undefined {
  const domain = customDomains(options).get(op);
  if (domain === undefined) return undefined;
  return (node) => {
    try {
      // ONNX may lack an op on text that has a translation.
      const isStandard = standard && !Object.hasOwn(textOps, op) && !hashesStrings(node);
      if (isStandard && !options.forceCustomOps) return standard(node);
    } catch (error) {
      if (!(error instanceof Refusal)) throw error;
    }
    return keep(node, domain);
  };
}
