/**
 * Moves work that does not depend on the carried values out of loops.
 *
 *   scan(x) { … conv(slice, w) … exp(whole) … }  →  scan(conv(x as one batch, w)) { … slice … e … }, with e = exp(whole)
 *
 * What is the same in every iteration is computed once. What depends only on a scan's slices and index is computed
 * for all steps at once, which gives a runtime one large product in place of many small ones.
 */
import * as D from "../../graph/dim.js";
import { isFloat } from "../../graph/dtype.js";
import { allNodes, type Call, type Node, regionsOf, Uses, type Value } from "../../graph/graph.js";
import { indices, isStatic } from "../../graph/shape.js";
import { isElementwise } from "../../ops/axes/queries.js";
import type { Builder } from "../../ops/builder/builder.js";
import { loopValues } from "../../ops/builder/regions.js";
import { scanOperands } from "../../ops/control.js";
import { definitionOf } from "../../ops/index.js";
import { type Rule, rulePass } from "../rewrite.js";
import { computeOutside, dependents } from "./counters.js";
import { firstRows } from "./raise-scans.js";

const isLoop = (node: Node) => node.op === "while" || node.op === "scan";

/** A loop may run no iteration, so nothing is moved out that could fail on the values that it is given. */
function cannotFail(call: Call): boolean {
  const { random, kept, data } = definitionOf(call);
  if (random || kept || regionsOf(call).length > 0 || call.op.startsWith("list_")) return false;
  if (["div", "floor_div", "mod", "rem"].includes(call.op))
    return isFloat(call.inputs[1].dtype) || !!call.inputs[1].constant;
  return !data || !/gather|scatter|update_slice|top_k/.test(call.op) || !!call.inputs[1].constant;
}

export const hoistInvariants = rulePass("hoist invariants", isLoop, (graph) => {
  const inLoops = new Set(
    allNodes(graph)
      .filter(isLoop)
      .flatMap(regionsOf)
      .flatMap((body) => body.nodes),
  );
  return (b, call, node) =>
    inLoops.has(node) && call.inputs.every((value) => b.isOuter(value)) && cannotFail(call)
      ? b.outside(() => b.emit(call))
      : undefined;
});

type AllSteps = (b: Builder, inputs: readonly Value[]) => readonly Value[] | Value;

/** The node on operands that have a first axis for the steps where `stepped` says so. */
function overSteps(node: Node, stepped: readonly boolean[], products: boolean): AllSteps | undefined {
  const next = (axes: readonly number[]) => axes.map((axis) => axis + 1);
  const { rank, shape } = node.outputs[0];
  if (isElementwise(node)) {
    // A slice that is broadcast over something larger would need that much memory for every step. Masks are small.
    const grows = !node.inputs.some((x, i) => stepped[i] && D.same(D.product(x.shape), D.product(shape)));
    if (!cannotFail(node) || (grows && node.outputs[0].dtype !== "bool")) return undefined;
    const aligned = (b: Builder, x: Value, i: number) =>
      stepped[i] ? b.unsqueeze(x, next(indices(rank + 1 - x.rank))) : x;
    return (b, inputs) => b.emit({ ...node, inputs: inputs.map((x, i) => aligned(b, x, i)) });
  }
  if (node.op === "concat" && stepped.every(Boolean)) return (b, parts) => b.concat(parts, node.attrs.axis + 1);
  if (node.op === "gather" && !stepped[0] && node.attrs.axis === 0) return (b, inputs) => b.emit({ ...node, inputs });
  if (stepped.slice(1).some(Boolean)) return undefined;
  switch (node.op) {
    case "squeeze":
    case "unsqueeze":
      return (b, [x]) => b.op(node.op, [x], { axes: next(node.attrs.axes) });
    case "reshape":
      return isStatic(shape.slice(1)) && (D.same(shape[0], node.inputs[0].shape[0]) || isStatic(shape))
        ? (b, [x]) => b.reshape(x, [x.shape[0], ...shape.map((size) => (typeof size === "number" ? size : x.shape[1]))])
        : undefined;
    case "transpose":
      return (b, [x]) => b.transpose(x, [0, ...next(node.attrs.perm)]);
    case "split":
      return (b, [x]) => b.split(x, node.attrs.axis + 1, node.attrs.sizes);
    case "slice":
      return (b, inputs) => b.op("slice", inputs, { ...node.attrs, axes: next(node.attrs.axes) });
    case "matmul":
      return products && node.inputs[1].rank === 2 ? (b, inputs) => b.emit({ ...node, inputs }) : undefined;
    case "conv":
    case "conv_transpose":
    case "max_pool":
    case "average_pool":
      return products ? (b, inputs) => asOneBatch(b, node, inputs) : undefined;
    default:
      return undefined;
  }
}

function asOneBatch(b: Builder, node: Node, [x, ...rest]: readonly Value[]): Value {
  const [steps, batch, ...image] = x.shape;
  const [y] = b.emit({ ...node, inputs: [b.reshape(x, [b.count([steps, batch]), ...image]), ...rest] });
  return b.reshape(y, [steps, batch, ...y.shape.slice(1)]);
}

/** The nodes of a scan's body to compute for all steps at once. */
function plan({ attrs }: Call<"scan">, products: boolean): Map<Node, AllSteps> {
  const { body } = attrs;
  const { count: index, initial, sliced } = scanOperands(body.inputs, attrs);
  const changing = dependents(body, [index, ...initial, ...sliced]);
  const stepped = new Set([index, ...sliced]);
  const planned = new Map<Node, AllSteps>();
  for (const node of body.nodes) {
    const flags = node.inputs.map((value) => stepped.has(value));
    const free = flags.includes(true) && node.inputs.every((value, i) => flags[i] || !changing.has(value));
    const build = free && overSteps(node, flags, products);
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
    const planned = loop.op === "scan" ? plan(loop, products) : undefined;
    if (loop.op !== "scan" || !planned?.size) return undefined;
    const { body, reverse } = loop.attrs;
    const { count, initial, sliced, whole } = scanOperands(loop.inputs, loop.attrs);
    const parameters = scanOperands(body.inputs, loop.attrs);
    const rows = new Map(parameters.sliced.map((slice, i) => [slice, firstRows(b, sliced[i], count)]));
    rows.set(parameters.count, b.range(count));
    for (const [node, build] of planned) {
      const inputs = node.inputs.map((value) => rows.get(value) ?? computeOutside(b, loop, [value])[0]);
      b.origin = node.name;
      for (const [i, result] of [build(b, inputs)].flat().entries()) rows.set(node.outputs[i], result);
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
