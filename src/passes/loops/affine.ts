/** Sees a gate's input as Σ termᵢ·matrixᵢ + bias, however the source spread it over products, sums, splits and concats. */
import { contents, producedBy, type Value } from "../../graph/graph.js";
import { isStatic } from "../../graph/shape.js";
import type { Builder } from "../../ops/builder/builder.js";
import { clampBound } from "../../ops/slicing.js";

export interface Affine {
  /** Each term is [batch, width]. One without a matrix is added as it is. */
  readonly terms: readonly { readonly term: Value; readonly matrix?: Value }[];
  readonly bias: Value;
}

/** More sums than any cell has in one gate. */
const MAX_DEPTH = 12;

export const widthOf = (value: Value): number | undefined =>
  value.rank === 2 && typeof value.shape[1] === "number" ? value.shape[1] : undefined;

/** A run of the columns of a matrix. */
export interface Columns {
  readonly of: Value;
  readonly start: number;
}

/** Where a value comes from, if it is cut from a wider matrix. */
export function cutFrom(value: Value): Columns | undefined {
  const node = value.producer;
  if (node?.op === "split" && node.attrs.axis === 1) {
    const before = node.attrs.sizes.slice(0, node.outputs.indexOf(value));
    return { of: node.inputs[0], start: before.reduce((sum, size) => sum + size, 0) };
  }
  if (node?.op !== "slice" || `${node.attrs.axes}/${node.attrs.steps}` !== "1/1") return undefined;
  const start = clampBound(contents(node.inputs[1])[0], node.inputs[0].shape[1]);
  return typeof start === "number" ? { of: node.inputs[0], start } : undefined;
}

export function affineOf(b: Builder, gate: Columns, width: number | undefined): Affine | undefined {
  if (width === undefined) return undefined;
  const terms: { term: Value; matrix?: Value }[] = [];
  let bias = b.zeros([width], gate.of.dtype);

  /** Adds `width` columns of `value`, from `start` on. */
  function collect(value: Value, start: number, depth: number): boolean {
    const columns = (x: Value) => b.slice(x, -1, start, start + (width ?? 0));
    if (value.constant) {
      if (value.rank === 2 && value.shape[0] !== 1) return false;
      const row = b.reshape(value, [-1]);
      bias = b.add(bias, value.constant.size === 1 ? row : columns(row));
      return true;
    }
    if (widthOf(value) === undefined || depth > MAX_DEPTH) return false;
    const node = value.producer;
    if (node?.op === "add") {
      return node.inputs.every((x) => (x.constant || widthOf(x) === widthOf(value)) && collect(x, start, depth + 1));
    }
    const cut = cutFrom(value);
    if (cut) return collect(cut.of, start + cut.start, depth + 1);
    if (node?.op === "matmul" && node.inputs[1].constant && !node.attrs.transposeA) {
      const [x, w] = node.inputs;
      const matrix = columns(node.attrs.transposeB ? b.transpose(w, [1, 0]) : w);
      const joined = producedBy(x, "concat");
      const parts = joined?.attrs.axis === 1 ? joined.inputs : [x];
      const sizes = parts.map((part) => part.shape[1]);
      if (!isStatic(sizes)) return false;
      terms.push(...b.split(matrix, 0, sizes).map((rows, i) => ({ term: parts[i], matrix: rows })));
      return true;
    }
    terms.push({ term: value });
    return start === 0 && widthOf(value) === width;
  }

  return collect(gate.of, gate.start, 0) ? { terms, bias } : undefined;
}
