/**
 * Makes a graph give figures about its values in place of its results. A loop carries the figures of its body along, so
 * each covers all the steps.
 */
import {
  allNodes,
  type Call,
  type ControlOp,
  type Graph,
  isControl,
  regionsOf,
  type Value,
} from "../../graph/graph.js";
import { Builder } from "../../ops/builder/builder.js";
import type { Rule } from "../../ops/builder/regions.js";
import { regionEnds } from "../../ops/control.js";

/** A vector of figures that is taken each time that a value is computed. */
export interface Tap {
  readonly value: Value;
  readonly size: number;
  /** How the figures of several steps, or samples, become one. */
  readonly combine: "max" | "add";
  /** `operands` are those of the node that computes `x`. */
  measure(b: Builder, x: Value, operands: readonly Value[]): Value;
}

type TapsByValue = ReadonlyMap<Value, readonly Tap[]>;
type Readings = Map<Tap, Value>;

export const neutralOf = ({ combine }: Tap): number => (combine === "max" ? -Infinity : 0);

const unread = (b: Builder, tap: Tap) => b.full([tap.size], neutralOf(tap));

function tapsWithin(call: Call, taps: TapsByValue): Tap[] {
  const regions = regionsOf(call);
  const nodes = regions.flatMap((region) => allNodes(region));
  const parameters = [...regions, ...nodes.flatMap(regionsOf)].flatMap(({ inputs }) => inputs);
  return [...parameters, ...nodes.flatMap(({ outputs }) => outputs)].flatMap((value) => taps.get(value) ?? []);
}

function inlineObserved(b: Builder, graph: Graph, parameters: readonly Value[], taps: TapsByValue) {
  const readings: Readings = new Map();
  const read = (old: readonly Value[], values: readonly Value[], operands: readonly Value[]) => {
    for (const [i, value] of old.entries()) {
      for (const tap of taps.get(value) ?? []) readings.set(tap, tap.measure(b, values[i], operands));
    }
  };
  const rule: Rule = (_, call, node) => {
    const results = isControl(call) ? copyObserved(b, call, taps, readings) : b.emit(call);
    read(node.outputs, results, call.inputs);
    return results;
  };
  read(graph.inputs, parameters, []);
  return { results: b.inline(graph, parameters, rule), readings };
}

/** Copies a branch or loop, and adds what is read inside it to `readings`. */
function copyObserved(b: Builder, call: Call<ControlOp>, taps: TapsByValue, readings: Readings): readonly Value[] {
  const inner = tapsWithin(call, taps);
  const { firstParameter, firstResult, carried } = regionEnds(call);
  const isLoop = call.op !== "if";
  // The figures stand behind the carried values, and so before all the results of a branch.
  const inputs = call.inputs.toSpliced(1 + carried, 0, ...(isLoop ? inner.map((tap) => unread(b, tap)) : []));
  const attrs = isLoop ? { ...call.attrs, carried: carried + inner.length } : call.attrs;
  const results = b.rebuild({ ...call, inputs, attrs } as Call<ControlOp>, (region, all) => {
    const parameters = [...all];
    const earlier = isLoop ? parameters.splice(firstParameter + carried, inner.length) : undefined;
    const step = inlineObserved(b, region, parameters, taps);
    const figures = inner.map((tap, i) => {
      const reading = step.readings.get(tap) ?? unread(b, tap);
      return earlier ? b[tap.combine](earlier[i], reading) : reading;
    });
    return step.results.toSpliced(firstResult + carried, 0, ...figures);
  });
  for (const [i, tap] of inner.entries()) readings.set(tap, results[carried + i]);
  return results.toSpliced(carried, inner.length);
}

/** The graph with one result: the taps' figures, one after the other. */
export function observed(graph: Graph, taps: readonly Tap[]): Graph {
  const byValue = new Map<Value, Tap[]>();
  for (const tap of taps) byValue.set(tap.value, [...(byValue.get(tap.value) ?? []), tap]);
  const b = new Builder({ after: graph });
  const inputs = graph.inputs.map((input) => b.input(input, input.name));
  const { readings } = inlineObserved(b, graph, inputs, byValue);
  const figures = taps.map((tap) => readings.get(tap) ?? unread(b, tap));
  return b.finish([b.concat(figures, 0)]);
}
