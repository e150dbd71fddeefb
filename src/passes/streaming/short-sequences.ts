/**
 * A stream follows what the source does for a long sequence. This finds a node that does something else for a short one, as
 * where a branch or a bound depends on the length.
 */
import * as D from "../../graph/dim.js";
import { UnsupportedError } from "../../graph/errors.js";
import { contents, type Node, type Value } from "../../graph/graph.js";
import { definitionOf } from "../../ops/index.js";
import { END } from "../../ops/slicing.js";
import { grows, type Timeline } from "./timeline.js";

/** A node of the source, and its results for a long sequence. */
export interface Retyped {
  readonly node: Node;
  readonly results: readonly Value[];
  /** It reads a table of positions, past whose end the source does not go. */
  readonly isTable: boolean;
}

type Evaluate = (size: D.Dim) => D.Dim;

/** The sizes and the known elements of a node's results. A comparison's follow from its operands' only once those are numbers. */
function figuresOf(node: Node, at: Evaluate): D.Dim[][] {
  const { symbolic } = definitionOf(node);
  const scalars = node.inputs.flatMap((x) => {
    const elements = x.symbolic ?? (x.constant?.size === 1 && x.dtype.startsWith("int") ? x.constant.numbers() : []);
    return elements.length === 1 ? at(elements[0]) : [];
  });
  const compares = symbolic && node.outputs[0].dtype === "bool" && scalars.length === node.inputs.length;
  return node.outputs.map((y) => [
    ...y.shape.map(at),
    ...(compares ? [symbolic(scalars, node.attrs)] : (y.symbolic ?? []).map(at)),
  ]);
}

function differs({ node, results }: Retyped, at: Evaluate): boolean {
  return figuresOf(node, at).some((figures, i) => {
    const { shape, symbolic, constant, list } = results[i];
    const elements = figures.length > shape.length ? (symbolic ?? constant?.numbers() ?? []) : [];
    const settled = [...shape, ...elements].map(at);
    return (
      !list &&
      figures.some((figure, k) => typeof figure === "number" && typeof settled[k] === "number" && figure !== settled[k])
    );
  });
}

/** x[-k:] has its full size only once there are so many steps. Until then, the source counts as having no answer. */
const takesLastSteps = ({ op, inputs }: Node) =>
  op === "slice" &&
  inputs.slice(1).every((bounds) => contents(bounds).every((bound) => D.atMost(bound, 0) || D.atMost(END, bound)));

export function ensureAlikeWhenShort(retyped: readonly Retyped[], timeline: Timeline): void {
  const sizes = retyped.flatMap(({ results }) => results.flatMap(({ shape }) => shape.filter(grows)));
  for (const calls of timeline.shortCalls()) {
    const at: Evaluate = (size) => timeline.sizeAfter(calls, size);
    // The source has no answer yet.
    if (sizes.some((size) => D.atMost(at(size), 0))) continue;
    const first = retyped.find((each) => differs(each, at));
    if (first?.isTable) return;
    if (!first || takesLastSteps(first.node)) continue;
    const reason =
      "it does something else for a short sequence than for a long one, and a stream cannot know its length";
    throw new UnsupportedError([{ op: first.node.op, node: first.node.name, reason }]);
  }
}
