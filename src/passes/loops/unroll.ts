/**
 * Writes out the steps of each scan and recurrent layer. All steps use the same constants, so weights are stored once.
 *
 *   scan(2, h, x) { h' = f(h, slice) }  →  f(f(h, x[0]), x[1])
 */

import * as D from "../../graph/dim.js";
import { refuse } from "../../graph/errors.js";
import { allNodes, type Call, contents, type Value } from "../../graph/graph.js";
import { MAX_UNROLLED_NODES } from "../../graph/limits.js";
import { fixedSize, indices } from "../../graph/shape.js";
import type { Builder } from "../../ops/builder/builder.js";
import { scanOperands } from "../../ops/control.js";
import { definitionOf } from "../../ops/index.js";
import type { Lowering, Pass } from "../capabilities.js";
import { lowerWith } from "../lower.js";
import type { Rule } from "../rewrite.js";

/** What a scan of no steps stacks. A size that only a step would show is 0. */
function noRows(b: Builder, scan: Call<"scan">): Value[] {
  const rows = b.copy(scan).slice(scan.attrs.carried);
  const sizes = new Set(scan.inputs.flatMap(({ shape }) => shape.flatMap(D.symbolsOf)).map(({ key }) => key));
  const outside = (size: D.Dim) => (D.symbolsOf(size).every(({ key }) => sizes.has(key)) ? size : 0);
  return rows.map(({ shape, dtype }) => b.zeros(shape.map(outside), dtype));
}

/** Why loops are written out, for messages. */
interface Cause {
  readonly why: string;
  readonly remedy: string;
}

function unroll(b: Builder, call: Call, { why, remedy }: Cause): ReturnType<Rule> {
  if (call.op === "lstm" || call.op === "gru" || call.op === "rnn")
    return definitionOf(call).decompose?.(b, call.inputs, call.attrs);
  if (call.op !== "scan") return undefined;
  const steps = fixedSize(contents(call.inputs[0])[0], `${why}, the number of steps`);
  const size = steps * Math.max(allNodes(call.attrs.body).length, 1);
  if (size > MAX_UNROLLED_NODES)
    refuse(`${steps} steps would be ${size} nodes, and the limit is ${MAX_UNROLLED_NODES}`, remedy);
  return writtenOut(b, call, steps);
}

function writtenOut(b: Builder, call: Call<"scan">, steps: number): Value[] {
  const { body, reverse } = call.attrs;
  const { initial, sliced, whole } = scanOperands(call.inputs, call.attrs);
  if (steps === 0) return [...initial, ...noRows(b, call)];

  let carried = initial;
  const rows: Value[][] = [];
  for (const index of reverse ? indices(steps).reverse() : indices(steps)) {
    const results = b.inline(body, [b.scalar(index), ...carried, ...sliced.map((x) => b.gather(x, index)), ...whole]);
    carried = results.slice(0, initial.length);
    rows[index] = results.slice(initial.length);
  }
  // Joining the rows as they are takes one reshape for all of them, not one each.
  const stack = (parts: Value[]) =>
    parts[0].rank ? b.reshape(b.concat(parts, 0), [steps, ...parts[0].shape]) : b.stack(parts, 0);
  return [...carried, ...rows[0].map((_, i) => stack(rows.map((row) => row[i])))];
}

const isUnrolled = ({ op }: Call) => !["scan", "lstm", "gru", "rnn"].includes(op);

const unrolling = (cause: Cause): Pass => ({
  name: "unroll",
  run: (graph) => lowerWith(graph, isUnrolled, (b, call) => unroll(b, call, cause)),
});

const MOST_SHORT_NODES = 400;

/** A loop of few steps costs a runtime more than it saves. `most` is how few. */
export const unrollShort =
  (most: number): Lowering =>
  (b, call) => {
    const steps = call.op === "scan" ? contents(call.inputs[0])[0] : undefined;
    if (call.op !== "scan" || typeof steps !== "number" || steps < 1 || steps > most) return undefined;
    const isSmall = steps === 1 || steps * allNodes(call.attrs.body).length <= MOST_SHORT_NODES;
    return isSmall ? writtenOut(b, call, steps) : undefined;
  };

export const unrollLoops = unrolling({ why: "for --unroll", remedy: "Leave out --unroll" });

export const unrollLoopsFor = (target: string): Pass =>
  unrolling({ why: `as ${target} has no loops`, remedy: "Give the model fewer steps on each call" });
