/** Lets the ops that `--custom-ops` names through, with their attributes. */
import * as D from "../../../../graph/dim.js";
import { refuse } from "../../../../graph/errors.js";
import type { CustomAttribute } from "../../../../ops/features/custom.js";
import { customDomains } from "../../../custom-ops.js";
import type { ReadOptions } from "../../../format.js";
import type { Attributes } from "../attributes.js";
import type { Context, Translator } from "../translator.js";

function attribute(attrs: Attributes, name: string): CustomAttribute {
  const variant = attrs.raw(name);
  const shaped = (shape?: number[]) => shape ?? refuse(`the attribute ${name} is a shape of unknown rank`);
  const [one, many] = [
    { name, list: false },
    { name, list: true },
  ];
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

function keep({ b, op, attrs, inputs }: Context, domain: string) {
  const attributes = attrs.names.filter((name) => !name.startsWith("_")).map((name) => attribute(attrs, name));
  const results = attrs.shapes("_output_shapes", []).map((shape) => ({
    dtype: attrs.dtype("T"),
    shape: (shape ?? refuse("the file does not give the rank of its result")).map((size) =>
      size < 0 ? D.UNKNOWN : size,
    ),
  }));
  return b.ops("custom", inputs, { name: op, domain, attributes, results });
}

export function customTranslator(op: string, options: ReadOptions): Translator | undefined {
  const domain = customDomains(options).get(op);
  return domain === undefined ? undefined : (node) => keep(node, domain);
}
