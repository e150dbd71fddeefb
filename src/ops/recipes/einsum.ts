/** Einstein summation, as transposes, sums and matrix products. The operands are contracted from left to right. */
import { ensure } from "../../graph/errors.js";
import type { Value } from "../../graph/graph.js";
import { indices, type Shape } from "../../graph/shape.js";
import type { Builder } from "../builder/builder.js";
import { mainDiagonal, readDiagonals } from "./diagonals.js";

/** A tensor with a label for each axis. The axes under an ellipsis are numbered from the last. */
interface Term {
  readonly value: Value;
  readonly labels: readonly string[];
}

const among = (labels: readonly string[], others: readonly string[]) =>
  labels.filter((label) => others.includes(label));
const without = (labels: readonly string[], others: readonly string[]) =>
  labels.filter((label) => !others.includes(label));
const axesOf = ({ labels }: Term, wanted: readonly string[]) => wanted.map((label) => labels.indexOf(label));
const sizesOf = (term: Term, wanted: readonly string[]): Shape =>
  axesOf(term, wanted).map((axis) => term.value.shape[axis]);
const arranged = (b: Builder, term: Term, order: readonly string[]) => b.transpose(term.value, axesOf(term, order));

function labelsOf(subscripts: string, hidden: number): string[] {
  const [before, after] = subscripts.split("...");
  return after === undefined ? [...before] : [...before, ...indices(hidden).map((i) => `${hidden - i}`), ...after];
}

function parse(equation: string, operands: readonly Value[]): { terms: Term[]; result: string[] } {
  const misfit = () => `the equation "${equation}" does not suit its operands`;
  const [left, right, ...more] = equation.replaceAll(" ", "").split("->");
  const parts = left.split(",");
  const wellFormed = [...parts, right ?? ""].every((part) => /^[a-z]*(\.\.\.[a-z]*)?$/i.test(part));
  ensure(wellFormed && more.length === 0 && parts.length === operands.length, misfit);
  const hidden = parts.map((part, i) => operands[i].rank - part.replace("...", "").length);
  const terms = parts.map((part, i) => ({ value: operands[i], labels: labelsOf(part, hidden[i]) }));
  const all = terms.flatMap((term) => term.labels);
  const single = [...left.replace(/[.,]/g, "")].filter((label) => all.indexOf(label) === all.lastIndexOf(label));
  const result = labelsOf(right ?? `...${single.sort().join("")}`, Math.max(...hidden));
  ensure(
    terms.every(({ value, labels }) => labels.length === value.rank),
    misfit,
  );
  ensure(new Set(among(result, all)).size === result.length, misfit);
  return { terms, result };
}

/** Takes the diagonal where a label repeats, and sums over the labels that nothing else has. */
function reduced(b: Builder, term: Term, needed: readonly string[]): Term {
  const { value, labels } = term;
  const second = labels.findIndex((label, axis) => labels.indexOf(label) < axis);
  if (second < 0) return { value: b.sum(value, axesOf(term, without(labels, needed))), labels: among(labels, needed) };
  const pair = [labels.indexOf(labels[second]), second];
  const rest = indices(value.rank).filter((axis) => !pair.includes(axis));
  const diagonal = readDiagonals(b, b.transpose(value, [...rest, ...pair]), mainDiagonal, b.scalar(0, value.dtype));
  return reduced(b, { value: diagonal, labels: [...rest, second].map((axis) => labels[axis]) }, needed);
}

/** Drops the axes of size 1 that only broadcast against the other term. */
function unbroadcast(b: Builder, term: Term, other: Term): Term {
  const units = among(term.labels, other.labels).filter(
    (label) => sizesOf(term, [label])[0] === 1 && sizesOf(other, [label])[0] !== 1,
  );
  return { value: b.squeeze(term.value, axesOf(term, units)), labels: without(term.labels, units) };
}

function contract(b: Builder, first: Term, second: Term, needed: readonly string[]): Term {
  const p = unbroadcast(b, first, second);
  const q = unbroadcast(b, second, first);
  const x = reduced(b, p, [...needed, ...q.labels]);
  const y = reduced(b, q, [...needed, ...p.labels]);
  const shared = among(x.labels, y.labels);
  const batch = among(shared, needed);
  const inner = without(shared, needed);
  const rows = without(x.labels, shared);
  const columns = without(y.labels, shared);
  const labels = [...batch, ...rows, ...columns];
  if (inner.length === 0) {
    const spread = (term: Term) => {
      const missing = without(labels, term.labels).map((label) => labels.indexOf(label));
      return b.unsqueeze(arranged(b, term, among(labels, term.labels)), missing);
    };
    return { value: b.mul(spread(x), spread(y)), labels };
  }
  const matrices = (term: Term, groups: readonly (readonly string[])[]) =>
    b.reshape(
      arranged(b, term, groups.flat()),
      groups.map((group) => b.count(sizesOf(term, group))),
    );
  const each = (group: readonly string[]) => group.map((label) => [label]);
  // Against a single matrix, the rows need not be joined into one axis.
  const rowGroups = batch.length === 0 && rows.length > 0 ? each(rows) : [rows];
  const transposeB = columns.length > 0 && !y.value.constant && inner.includes(y.labels[y.labels.length - 1]);
  const left = matrices(x, [...each(batch), ...rowGroups, inner]);
  const right = matrices(y, [...each(batch), ...(transposeB ? [columns, inner] : [inner, columns])]);
  const product = b.op("matmul", [left, right], { transposeA: false, transposeB });
  return {
    value: b.reshape(product, [...product.shape.slice(0, batch.length), ...sizesOf(x, rows), ...sizesOf(y, columns)]),
    labels,
  };
}

export function einsum(b: Builder, equation: string, operands: readonly Value[]): Value {
  const { terms, result } = parse(equation, operands);
  const neededAfter = (i: number) => [...result, ...terms.slice(i + 1).flatMap((term) => term.labels)];
  const product = terms
    .map((term) => reduced(b, term, term.labels))
    .reduce((x, y, i) => contract(b, x, y, neededAfter(i)));
  return arranged(b, reduced(b, product, result), result);
}
