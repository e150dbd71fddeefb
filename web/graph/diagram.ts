// A graph as plain data without weights, which a worker can hand to the page.
import * as D from "../../src/graph/dim.js";
import type { Shape } from "../../src/graph/shape.js";
import type { Tensor } from "../../src/graph/tensor.js";

export type Family =
  "layer" | "activation" | "pool" | "normalization" | "layout" | "quantization" | "control" | "other";

export interface Operand {
  readonly role: string;
  readonly type: string;
  /** The position of the box that computes it. A constant has none, and nor has a size that is worked out. */
  readonly source?: number;
  readonly isConstant?: boolean;
  /** What the source calls a constant. */
  readonly name?: string;
  /** The elements, where they are few. */
  readonly values?: string;
}

export interface Box {
  readonly kind: "input" | "node" | "output";
  /** An op, or a port's name. */
  readonly title: string;
  /** The source's name for a node. */
  readonly name: string;
  readonly family?: Family;
  /** An activation that is fused into the node. */
  readonly activation?: string;
  readonly operands: readonly Operand[];
  readonly results: readonly { readonly type: string; readonly name?: string }[];
  readonly settings: readonly (readonly [key: string, value: string])[];
  /** Those of a loop or branch. */
  readonly regions: readonly Region[];
}

export interface Region {
  readonly title: string;
  readonly members: readonly number[];
}

/** Boxes refer to each other by position. Links would make copying to the page recurse as deep as the graph. */
export interface Diagram {
  /** What the boxes stand for. */
  readonly caption: string;
  /** Those of all regions. */
  readonly boxes: readonly Box[];
  readonly main: readonly number[];
}

const MOST_VALUES = 12;
const LONGEST_TEXT = 200;

/** A size is a number, a formula of the inputs' sizes, or "?". */
export const sizeText = (size: D.Dim): string => (`${size}`.includes("?") ? "?" : `${D.asDeclared(size)}`);

export const typeText = (dtype: string, shape: Shape): string => `${dtype}[${shape.map(sizeText).join(", ")}]`;

export const shortened = (text: string, most = LONGEST_TEXT): string =>
  text.length > most ? `${text.slice(0, most - 1)}…` : text;

export function valuesText(tensor: Tensor | undefined): string | undefined {
  if (!tensor || tensor.size > MOST_VALUES) return undefined;
  const texts = Array.from(tensor.data, (element) => {
    if (typeof element === "string") return JSON.stringify(element);
    return typeof element === "bigint" || Number.isInteger(element) ? element : Number(element.toPrecision(6));
  });
  return shortened(tensor.shape.length > 0 ? `[${texts.join(", ")}]` : `${texts[0]}`);
}

export function inputBox(title: string, type: string): Box {
  return { kind: "input", title, name: "", operands: [], results: [{ type }], settings: [], regions: [] };
}

export function outputBox(title: string, operand: Operand): Box {
  return { kind: "output", title, name: "", operands: [operand], results: [], settings: [], regions: [] };
}
