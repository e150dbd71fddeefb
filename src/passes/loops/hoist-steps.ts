/**
 * Computes for all steps at once what depends only on a scan's slices and index, which gives a runtime one large
 * product in place of many small ones.
 *
 *   scan(x) { … conv(slice, w) … }  →  scan(conv(x as one batch, w)) { … slice … }
 *
 * The same elements meet as in the loop. Sizes meet even with no step, so those that might not suit each other stay.
 */
import * as D from "../../graph/dim.js";
import { type Call, type Node, Uses, type Value } from "../../graph/graph.js";
import { indices, isStatic } from "../../graph/shape.js";
import { isElementwise, overAddedAxis, rolesOf, subjectsOf } from "../../ops/axes/queries.js";
import type { Builder } from "../../ops/builder/builder.js";
import { loopValues } from "../../ops/builder/regions.js";
import { scanOperands } from "../../ops/control.js";
import { asArray, type OneOrMore } from "../../ops/definition.js";
import { definitionOf } from "../../ops/index.js";
import { inferTypes } from "../../ops/infer.js";
import { type Rule, rulePass } from "../rewrite.js";
import { boundToBody, computeOutside, firstRows, surelyRuns } from "./body.js";
import { canFail } from "./failures.js";

/** Builds a node on operands of which the stepped ones have a first axis for the steps. */
type AllSteps = (b: Builder, inputs: readonly Value[]) => OneOrMore<Value>;

const elementsOf = (values: readonly Value[]) => D.sum(values.map(({ shape }) => D.product(shape)));

function elementwiseOverSteps(node: Node, stepped: readonly boolean[]): AllSteps | undefined {
  const [{ rank, dtype }] = node.outputs;
  // A slice that is broadcast over something larger would need that much memory for every step. Masks are small.
  const grows = !node.inputs.some((x, i) => stepped[i] && D.same(elementsOf([x]), elementsOf(node.outputs)));
  if (grows && dtype !== "bool") return undefined;
  const aligned = (b: Builder, x: Value) => b.unsqueeze(x, indices(rank + 2 - x.rank).slice(1));
  return (b, inputs) => b.emit({ ...node, inputs: inputs.map((x, i) => (stepped[i] ? aligned(b, x) : x)) });
}

function reshapeOverSteps({ inputs, outputs: [{ shape }] }: Node): AllSteps | undefined {
  const keepsBatch = isStatic(shape.slice(1)) && D.same(shape[0], inputs[0].shape[0]);
  if (!keepsBatch && !isStatic(shape)) return undefined;
  return (b, [x]) => b.reshape(x, [x.shape[0], ...shape.map((size) => (typeof size === "number" ? size : x.shape[1]))]);
}

function asOneBatch(node: Node): AllSteps {
  return (b, [x, ...rest]) => {
    const [steps, batch, ...image] = x.shape;
    const call = { ...node, inputs: [b.reshape(x, [b.count([steps, batch]), ...image]), ...rest] };
    // New sizes are worked out beforehand, since a runtime may give a result without elements any shape.
    const [, ...sizes] = inferTypes(call)[0].shape;
    const isNew = (size: D.Dim) => typeof size !== "number" && !image.some((given) => D.same(given, size));
    const known = sizes.some(isNew) && sizes.every(D.isKnown) ? b.dims([steps, batch, ...sizes]) : undefined;
    const [y] = b.emit(call);
    return b.reshape(y, known ?? [steps, batch, ...y.shape.slice(1)]);
  };
}

const asItIs =
  (node: Node): AllSteps =>
  (b, inputs) =>
    b.emit({ ...node, inputs });

/** An op that only moves elements, and gives no more of them than it takes. */
function movementOverSteps(node: Node, stepped: readonly boolean[]): AllSteps | undefined {
  const subjects = subjectsOf(node);
  const takesSteps = stepped.every((isStepped, slot) => isStepped === slot < subjects);
  const grows = !D.atMost(elementsOf(node.outputs), elementsOf(node.inputs.slice(0, subjects)));
  if (!definitionOf(node).moves || !takesSteps || (grows && node.op !== "slice")) return undefined;
  return (b, inputs) => overAddedAxis(b, node, inputs);
}

interface Setting {
  /** Whether products and windows move too. */
  readonly products: boolean;
  readonly mayBeEmpty: boolean;
}

function overSteps(node: Node, stepped: readonly boolean[], { products, mayBeEmpty }: Setting): AllSteps | undefined {
  const onlyFirst = !stepped.slice(1).includes(true);
  // With no step there is no position to be out of range.
  if (node.op === "gather") return !stepped[0] && node.attrs.axis === 0 ? asItIs(node) : undefined;
  // An image is taken to be no smaller than the window, also where there is none of them.
  const roles = rolesOf(node, 0);
  if (roles.includes("windowed")) return products && onlyFirst && roles[0] === "through" ? asOneBatch(node) : undefined;
  if (mayBeEmpty && canFail(node)) return undefined;
  if (isElementwise(node)) return elementwiseOverSteps(node, stepped);
  switch (node.op) {
    case "matmul":
      return products && onlyFirst && node.inputs[1].rank === 2 ? asItIs(node) : undefined;
    case "reshape":
      return onlyFirst ? reshapeOverSteps(node) : undefined;
    case "transpose":
      return (b, [x]) => b.transpose(x, [0, ...node.attrs.perm.map((axis) => axis + 1)]);
    default:
      return movementOverSteps(node, stepped);
  }
}

/** The nodes of a scan's body to compute for all steps at once. */
function plan(loop: Call<"scan">, products: boolean): Map<Node, AllSteps> {
  const { body } = loop.attrs;
  const { count: index, sliced } = scanOperands(body.inputs, loop.attrs);
  const setting = { products, mayBeEmpty: !surelyRuns(loop) };
  const bound = boundToBody(loop);
  const stepped = new Set([index, ...sliced]);
  const planned = new Map<Node, AllSteps>();
  for (const node of body.nodes) {
    const flags = node.inputs.map((value) => stepped.has(value));
    const free = flags.includes(true) && node.inputs.every((value, i) => flags[i] || !bound.has(value));
    const build = free && overSteps(node, flags, setting);
    if (!build) continue;
    planned.set(node, build);
    for (const value of node.outputs) stepped.add(value);
  }
  // Cutting a row, or computing a scalar, costs no more inside the loop than slicing the result would.
  const uses = new Uses(body);
  for (const node of [...planned.keys()].reverse()) {
    const cheap = node.op === "split" || node.op === "slice" || node.outputs[0].rank === 0;
    const staysFor = (reader: Node) => !planned.has(reader);
    if (cheap && node.outputs.every((value) => uses.readers(value).every(staysFor))) planned.delete(node);
  }
  return planned;
}

function hoistSteps(products: boolean): Rule {
  const rule: Rule = (b, loop) => {
    if (loop.op !== "scan") return undefined;
    const planned = plan(loop, products);
    if (planned.size === 0) return undefined;
    const { body, reverse } = loop.attrs;
    const { count, initial, sliced, whole } = scanOperands(loop.inputs, loop.attrs);
    const parameters = scanOperands(body.inputs, loop.attrs);
    const rows = new Map(parameters.sliced.map((slice, i) => [slice, firstRows(b, sliced[i], count)]));
    rows.set(parameters.count, b.range(count));
    for (const [node, build] of planned) {
      const inputs = node.inputs.map((value) => rows.get(value) ?? computeOutside(b, loop, [value])[0]);
      b.origin = node.name;
      for (const [i, result] of asArray(build(b, inputs)).entries()) rows.set(node.outputs[i], result);
    }
    const staying = body.nodes.filter((node) => !planned.has(node));
    const used = new Set([...staying.flatMap((node) => node.inputs), ...body.outputs]);
    const slices = [...rows].filter(([value]) => used.has(value) && value !== parameters.count);
    const work = body.part(
      [parameters.count, ...parameters.initial, ...slices.map(([value]) => value), ...parameters.whole],
      body.outputs,
    );
    const { carried, stacked } = b.scan(
      { count, carried: initial, sliced: slices.map(([, all]) => all), reverse },
      (step) =>
        loopValues(b.inline(work, [step.index, ...step.carried, ...step.slices, ...whole], rule), initial.length),
    );
    return [...carried, ...stacked.map((all, i) => rows.get(body.outputs[initial.length + i]) ?? all)];
  };
  return rule;
}

const stepsPass = (name: string, products: boolean) =>
  rulePass(
    name,
    (node) => node.op === "scan" && plan(node, products).size > 0,
    () => hoistSteps(products),
  );

/** Leaves products in the body, where a cell is recognised by them. */
export const hoistMasks = stepsPass("hoist masks", false);
export const hoistProducts = stepsPass("hoist products", true);
