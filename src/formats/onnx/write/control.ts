/**
 * Branches, loops and sequences. A region reads outer values by their names, so only carried values are parameters.
 * A `scan` is a `Loop` with a trip count, no condition, and scan outputs, which is the form that TensorRT takes.
 */
import * as D from "../../../graph/dim.js";
import { type Graph, type Node, Value } from "../../../graph/graph.js";
import { isStatic } from "../../../graph/shape.js";
import { Tensor } from "../../../graph/tensor.js";
import { scanOperands, whileOperands } from "../../../ops/control.js";
import { isReadable, sizesFrom } from "../../fragments.js";
import { dataTypes } from "../dtypes.js";
import { COMMON, direct, movable, reverse } from "./entries.js";
import type { GraphWriter, Operand, Table } from "./graph-writer.js";

const COUNTER = { dtype: "int64", shape: [] } as const;
const CONDITION = { dtype: "bool", shape: [] } as const;

function branch(w: GraphWriter, role: string, region: Graph, { inputs }: Node<"if">): GraphWriter {
  const graph = w.subgraph(role);
  for (const result of graph.inline(region, inputs.slice(1))) graph.yield(result);
  return graph;
}

/** Whether a stack may have no rows, while the sizes of a row are not fixed but can be read off the loop's operands. */
function needsShape({ shape: [count, ...row] }: Value, operands: readonly Value[]): boolean {
  return !D.atMost(1, count) && !isStatic(row) && row.every((size) => isReadable(size, operands));
}

/** Emits the `Loop`. ONNX Runtime takes each size that is not fixed for 0 in a stack of no rows, so they are restored. */
function loop(w: GraphWriter, node: Node<"scan" | "while">, leading: readonly Operand[], body: GraphWriter): void {
  const { carried } = node.attrs;
  const backwards = node.op === "scan" && node.attrs.reverse;
  const reshaped = node.outputs.map((y, i) => i >= carried && needsShape(y, node.inputs));
  const results = node.outputs.map((y, i) => (reshaped[i] || (backwards && i >= carried) ? new Value(y) : y));
  w.emit("Loop", [...leading, ...node.inputs.slice(1, 1 + carried)], results, { body });
  for (const [i, y] of node.outputs.entries()) {
    let rows = results[i];
    if (reshaped[i]) {
      const operands = [...node.inputs, rows];
      const shape = w.build(operands, sizesFrom(operands, y.shape));
      const whole = backwards ? new Value(y) : y;
      // As `reshapeFusion` in optimizer.ts explains.
      w.emit("Reshape", [rows, y.shape.includes(0) ? w.fence(shape) : shape], [whole]);
      rows = whole;
    }
    if (rows !== y) reverse(w, rows, [0], y);
  }
}

function writeWhile(w: GraphWriter, node: Node<"while">): void {
  const { body: region, carried } = node.attrs;
  const { condition, whole } = whileOperands(node.inputs, node.attrs);
  const body = w.subgraph("body");
  const [, , ...state] = [COUNTER, CONDITION, ...region.inputs.slice(0, carried)].map((type) => body.input(type));
  for (const result of body.inline(region, [...state, ...whole])) body.yield(result);
  loop(w, node, [undefined, condition], body);
}

function writeScan(w: GraphWriter, node: Node<"scan">): void {
  const { body: region, carried, reverse: backwards } = node.attrs;
  const { count, sliced, whole } = scanOperands(node.inputs, node.attrs);
  const last = backwards ? w.build([count], (b, n) => b.sub(n, 1)) : undefined;
  const body = w.subgraph("body");
  const [step, , ...state] = [COUNTER, CONDITION, ...region.inputs.slice(1, 1 + carried)].map((type) =>
    body.input(type),
  );
  const index = last ? body.step("Sub", [last, step], COUNTER) : step;
  const slices = sliced.map((x, i) => body.step("Gather", [x, index], region.inputs[1 + carried + i], { axis: 0 }));
  // TensorRT does not know the body's own condition where the loop has none.
  const again = new Value(CONDITION, Tensor.scalar("bool", true));
  for (const result of [again, ...body.inline(region, [index, ...state, ...slices, ...whole])]) body.yield(result);
  loop(w, node, [count, undefined], body);
}

export const controlOps: Table = {
  if: {
    write: (w, node) =>
      w.emit("If", [node.inputs[0]], node.outputs, {
        then_branch: branch(w, "then", node.attrs.then, node),
        else_branch: branch(w, "else", node.attrs.else, node),
      }),
  },
  while: { write: writeWhile },
  scan: { write: writeScan },
};

const storable = movable(11);

/** From opset 14, in which a branch or a loop can pass a sequence on. */
export const sequenceOps: Table = {
  // A sequence cannot hold elements that are not set yet.
  list_new: {
    when: ({ outputs: [y] }) => y.list?.length === 0 && storable.includes(y.dtype),
    write: (w, { outputs, attrs }) => w.emit("SequenceEmpty", [], outputs, { dtype: dataTypes[attrs.dtype] }),
  },
  list_from: direct("SplitToSequence", [...COMMON, "bool", "string"], () => ({ keepdims: false })),
  list_length: direct("SequenceLength", storable),
  list_get: direct("SequenceAt", storable),
  list_append: direct("SequenceInsert", storable),
  list_insert: {
    dtypes: storable,
    write: (w, { inputs: [list, position, x], outputs }) => w.emit("SequenceInsert", [list, x, position], outputs),
  },
  list_erase: direct("SequenceErase", storable),
  list_stack: direct("ConcatFromSequence", storable, () => ({ axis: 0, new_axis: true })),
  list_concat: direct("ConcatFromSequence", storable, ({ axis }) => ({ axis })),
};
