/** What the loop passes know about a body: what it carries, and what it could have computed before it starts. */
import { formatAttribute } from "../../graph/attributes.js";
import * as D from "../../graph/dim.js";
import {
  allNodes,
  type Call,
  contents,
  type Graph,
  isControl,
  type Node,
  regionsOf,
  splatOf,
  type Value,
} from "../../graph/graph.js";
import { indices } from "../../graph/shape.js";
import type { Builder } from "../../ops/builder/builder.js";
import { regionEnds } from "../../ops/control.js";
import { definitionOf } from "../../ops/index.js";
import { op } from "../match/ops.js";
import { anything, filledWith, matches, value } from "../match/pattern.js";
import { canFail } from "./failures.js";

export type Loop = Call<"while" | "scan">;

export const isLoop = <C extends Call>(call: C): call is C & Loop => call.op === "while" || call.op === "scan";

/** The nodes that stand right in the body of any loop. */
export const nodesInLoops = (graph: Graph): Node[] =>
  allNodes(graph).flatMap((node) => (isLoop(node) ? node.attrs.body.nodes : []));

/** A carried value as the loop's operand, its body's parameter, and what the body makes of it. */
export interface Carried {
  readonly initial: Value;
  readonly parameter: Value;
  readonly next: Value;
}

export function carriedOf(loop: Loop): Carried[] {
  const { body } = loop.attrs;
  const { carried, firstParameter, firstResult } = regionEnds(loop);
  return indices(carried).map((i) => ({
    initial: loop.inputs[1 + i],
    parameter: body.inputs[firstParameter + i],
    next: body.outputs[firstResult + i],
  }));
}

/** Whether a loop has at least one iteration, whatever the model is given. */
export function surelyRuns({ op, inputs: [first] }: Loop): boolean {
  return op === "scan" ? D.atMost(1, contents(first)[0]) : splatOf(first) === 1;
}

const isRandom = (node: Node) =>
  [node, ...regionsOf(node).flatMap((region) => allNodes(region))].some((inner) => definitionOf(inner).random);

/** The values of a body that depend on any of `roots`, on chance, or on a node that is `pinned`. */
export function dependents(body: Graph, roots: readonly Value[], pinned?: (node: Node) => boolean): Set<Value> {
  const found = new Set(roots);
  for (const node of body.nodes) {
    if (!node.inputs.some((input) => found.has(input)) && !isRandom(node) && !pinned?.(node)) continue;
    for (const output of node.outputs) found.add(output);
  }
  return found;
}

/** The parameters of a body that differ between iterations. They stand before the whole operands. */
export function changingParameters(loop: Loop): readonly Value[] {
  const { firstParameter, carried, sliced } = regionEnds(loop);
  return loop.attrs.body.inputs.slice(0, firstParameter + carried + sliced);
}

/** The values that have to stay in a body: they change, or they could fail where the loop has no iteration. */
export function boundToBody(loop: Loop): Set<Value> {
  return dependents(loop.attrs.body, changingParameters(loop), surelyRuns(loop) ? undefined : canFail);
}

/** Longer than the way from a loop's operands to any limit of its counter. */
const MAX_COMPARED_DEPTH = 6;

/** Whether a value of the body is computed from the loop's whole operands just as `outer` is before the loop. */
export function isComputedAs(inner: Value, outer: Value, loop: Loop, depth = MAX_COMPARED_DEPTH): boolean {
  if (inner.constant) return inner.constant === outer.constant;
  const { inputs } = loop.attrs.body;
  const node = inner.producer;
  if (!node) return loop.inputs.at(inputs.indexOf(inner) - inputs.length) === outer;
  const twin = outer.producer;
  if (depth === 0 || twin?.op !== node.op || isControl(node) || twin.inputs.length !== node.inputs.length) return false;
  return (
    formatAttribute(node.attrs) === formatAttribute(twin.attrs) &&
    node.outputs.indexOf(inner) === twin.outputs.indexOf(outer) &&
    node.inputs.every((operand, i) => isComputedAs(operand, twin.inputs[i], loop, depth - 1))
  );
}

/**
 * Builds, outside the loop, values of its body that depend only on its whole operands. The body shares them from then
 * on, even if the caller has no use for them, so none may be one that could fail.
 */
export function computeOutside(b: Builder, loop: Loop, values: readonly Value[]): readonly Value[] {
  const { body } = loop.attrs;
  const whole = body.inputs.slice(changingParameters(loop).length);
  const operands = loop.inputs.slice(loop.inputs.length - whole.length);
  // Most are constants or the operands themselves, which need no search through the body.
  if (values.every(({ producer }) => !producer)) return values.map((given) => operands[whole.indexOf(given)] ?? given);
  return b.inline(body.part(whole, values), operands);
}

const leadingRows = op(
  "slice",
  [anything, filledWith(0), value("end")],
  ({ attrs }) => attrs.axes.length === 1 && attrs.axes[0] === 0,
);

/** The first `count` rows. */
export function firstRows(b: Builder, x: Value, count: Value): Value {
  const isCut = matches(leadingRows, x).some(({ end }) => end === b.dims([count]));
  return isCut || D.same(x.shape[0], contents(count)[0]) ? x : b.slice(x, 0, 0, count);
}
