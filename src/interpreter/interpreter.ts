import * as D from "../graph/dim.js";
import { EvaluationError, ensure, TypeMismatch } from "../graph/errors.js";
import { type Graph, type Node, Value } from "../graph/graph.js";
import { formatShape } from "../graph/shape.js";
import { Tensor } from "../graph/tensor.js";
import { Builder } from "../ops/builder/builder.js";
import { scanOperands, whileOperands } from "../ops/control.js";
import { asArray, type StaticType } from "../ops/definition.js";
import { definitionOf } from "../ops/index.js";
import { isListOp } from "../ops/lists.js";
import { takeAlong } from "../ops/strided.js";
import { type Datum, evaluateList, stackRows } from "./lists.js";

export interface InterpreterOptions {
  /** Called after each node, those in regions too. A composite is reported as one node. */
  readonly observe?: (node: Node, outputs: readonly Datum[], inputs: readonly Datum[]) => void;
}

/** A loop that runs longer than this is taken never to end. */
const MAX_ITERATIONS = 1_000_000;

/** Runs a graph with the ops' reference evaluations. It is slow, and proves less than a real runtime does. */
export function interpret(graph: Graph, inputs: readonly Tensor[], options: InterpreterOptions = {}): Tensor[] {
  for (const [i, { dtype, shape, name = `${i}` }] of graph.inputs.entries()) {
    const given = inputs[i];
    const fits = given?.dtype === dtype && given.shape.length === shape.length;
    if (!fits || shape.some((size, axis) => typeof size === "number" && size !== given.shape[axis])) {
      const found = given ? given.dtype + formatShape(given.shape) : "missing";
      throw new EvaluationError(`Input ${name} is ${found}, but the model takes ${dtype}${formatShape(shape)}`);
    }
  }
  return run(graph, inputs, options).map(tensorOf);
}

function tensorOf(datum: Datum): Tensor {
  ensure(datum instanceof Tensor, "a list stands where a tensor is needed");
  return datum;
}

function run(graph: Graph, inputs: readonly Datum[], options: InterpreterOptions): Datum[] {
  const data = new Map(graph.inputs.map((value, i) => [value, inputs[i]]));
  const lastReader = new Map(graph.nodes.flatMap((node) => node.inputs.map((value) => [value, node])));
  for (const value of graph.outputs) lastReader.delete(value);
  const read = (value: Value) => value.constant ?? (data.get(value) as Datum);
  for (const node of graph.nodes) {
    const operands = node.inputs.map(read);
    let outputs: readonly Datum[];
    try {
      outputs = evaluate(node, operands, options);
    } catch (error) {
      // A RangeError is an array that is too large to allocate.
      if (!(error instanceof TypeMismatch || error instanceof RangeError)) throw error;
      throw new EvaluationError(`${node.op} ${node.name}: ${error.message}`);
    }
    for (const [i, value] of node.outputs.entries()) data.set(value, outputs[i]);
    for (const value of node.inputs) if (lastReader.get(value) === node) data.delete(value);
    options.observe?.(node, outputs, operands);
  }
  return graph.outputs.map(read);
}

function evaluate(node: Node, inputs: readonly Datum[], options: InterpreterOptions): readonly Datum[] {
  if (node.op === "if") return run(holds(inputs[0]) ? node.attrs.then : node.attrs.else, inputs.slice(1), options);
  if (node.op === "while") return runWhile(node, inputs, options);
  if (node.op === "scan") return runScan(node, inputs, options);
  if (isListOp(node)) return [evaluateList(node, inputs)];

  const tensors = inputs.map(tensorOf);
  const definition = definitionOf(node);
  if (definition.evaluate) {
    const [result] = asArray(
      definition.infer(
        tensors.map((tensor) => new Value(tensor, tensor)),
        node.attrs,
      ),
    );
    return asArray(definition.evaluate(tensors, node.attrs, result as StaticType));
  }
  // On constants the builder evaluates most of a decomposition at once. What is too large for that remains to be run.
  const b = new Builder();
  const operands = tensors.map((tensor) => b.constant(tensor));
  definition.infer(operands, node.attrs);
  const results = definition.decompose?.(b, operands, node.attrs);
  if (!results) throw new EvaluationError(`The interpreter cannot run ${node.op} ${node.name}`);
  return run(b.finish(asArray(results)), [], {});
}

const holds = (condition: Datum) => tensorOf(condition).data[0] === 1;

/** Without a row to go by, the rows' sizes come from the operands that have them. */
function stackAll(
  node: Node<"while" | "scan">,
  inputs: readonly Datum[],
  rows: readonly (readonly Datum[])[],
): Tensor[] {
  const sizes = new Map<string, number>();
  for (const [i, { shape, symbolic = [] }] of node.inputs.entries()) {
    const actual = inputs[i];
    if (!(actual instanceof Tensor)) continue;
    for (const [axis, size] of shape.entries()) sizes.set(`${size}`, actual.shape[axis]);
    for (const [k, size] of symbolic.entries()) sizes.set(`${size}`, actual.numeric[k]);
  }
  const resolved = (size: D.Dim) => sizes.get(`${size}`) ?? D.substitute(size, ({ key }) => sizes.get(key));
  return node.outputs.slice(node.attrs.carried).map(({ dtype, shape }, i) =>
    stackRows(
      rows.map((row) => tensorOf(row[i])),
      { dtype, shape: shape.slice(1).map(resolved) },
    ),
  );
}

function runWhile(node: Node<"while">, inputs: readonly Datum[], options: InterpreterOptions): Datum[] {
  let { condition, initial: carried, whole } = whileOperands(inputs, node.attrs);
  const rows: Datum[][] = [];
  while (holds(condition)) {
    ensure(rows.length < MAX_ITERATIONS, `it has not ended after ${MAX_ITERATIONS} iterations`);
    const results = run(node.attrs.body, [...carried, ...whole], options);
    [condition, carried] = [results[0], results.slice(1, 1 + carried.length)];
    rows.push(results.slice(1 + carried.length));
  }
  return [...carried, ...stackAll(node, inputs, rows)];
}

function runScan(node: Node<"scan">, inputs: readonly Datum[], options: InterpreterOptions): Datum[] {
  let { count, initial: carried, sliced, whole } = scanOperands(inputs, node.attrs);
  const steps = tensorOf(count).numeric[0];
  const sources = sliced.map(tensorOf);
  ensure(
    steps <= MAX_ITERATIONS && sources.every((x) => x.shape[0] >= steps),
    `there are no ${steps} rows to run over`,
  );
  const rows: Datum[][] = [];
  for (let step = 0; step < steps; step++) {
    const index = node.attrs.reverse ? steps - 1 - step : step;
    const slices = sources.map((x) => takeAlong(x, 0, [index]).reshape(x.shape.slice(1)));
    const results = run(node.attrs.body, [Tensor.scalar("int64", index), ...carried, ...slices, ...whole], options);
    carried = results.slice(0, carried.length);
    rows.push(results.slice(carried.length));
  }
  return [...carried, ...stackAll(node, inputs, node.attrs.reverse ? rows.reverse() : rows)];
}
