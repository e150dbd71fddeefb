/** Well-formed files in which one node has operands or attributes that its op could never take. */

import { readFileSync } from "node:fs";
import { create, fromBinary, toBinary } from "@bufbuild/protobuf";
import { expect } from "vitest";
import { memoryFolder } from "../../../src/formats/folder.js";
import { readGraphDef } from "../../../src/formats/tensorflow/read/index.js";
import {
  AttrValueSchema,
  DataType,
  GraphDefSchema,
  type NodeDef,
  NodeDefSchema,
  SavedModelSchema,
} from "../../../src/formats/tensorflow/schema/generated/tensorflow_pb.js";
import { TensorferryError } from "../../../src/graph/errors.js";

const encoded = (kind, value) => toBinary(AttrValueSchema, create(AttrValueSchema, { value: { case: kind, value } }));

function constant(dtype: DataType, shape: number[], elements: object) {
  const tensor = { dtype, tensorShape: { dim: shape.map((size) => ({ size: BigInt(size) })) }, ...elements };
  return { op: "Const", attr: [{ key: "value", value: encoded("tensor", tensor) }] };
}

const ODD_OPERANDS = [
  ...[[], [0], [3], [2, 3], [1, 2, 1, 2, 1, 2]].map((shape) => constant(DataType.DT_FLOAT, shape, {})),
  ...[[], [0], [1], [2], [4], [2, 2]].flatMap((shape) =>
    [0, -7, 2 ** 31 - 1].map((n) => constant(DataType.DT_INT32, shape, { intVal: shape.includes(0) ? [] : [n] })),
  ),
  constant(DataType.DT_INT64, [], { int64Val: [2n ** 62n] }),
  constant(DataType.DT_FLOAT, [], { floatVal: [Number.NaN] }),
  constant(DataType.DT_STRING, [2], {}),
  constant(DataType.DT_BOOL, [], {}),
];

const ODD_INTEGERS = [-2n, 0n, 7n, 2n ** 40n];

function oddValues(bytes: Uint8Array): Uint8Array[] {
  const { value } = fromBinary(AttrValueSchema, bytes);
  if (value.case === "i") return ODD_INTEGERS.map((n) => encoded("i", n));
  if (value.case === "f") return [Number.NaN, -1].map((x) => encoded("f", x));
  if (value.case === "s") return [encoded("s", Buffer.from("?"))];
  if (value.case === "type") return [DataType.DT_STRING, DataType.DT_COMPLEX64].map((type) => encoded("type", type));
  if (value.case !== "list") return [];
  const { i } = value.value;
  const lists = [[], i.slice(1), ...ODD_INTEGERS.map((n) => i.map((own, place) => (place === 1 ? n : own)))];
  return lists.map((list) => encoded("list", { i: list }));
}

/** Each way to miswire a node, as the nodes that take its place. */
export function* miswirings(node: NodeDef): Generator<NodeDef[]> {
  const input = node.input.filter((name) => !name.startsWith("^"));
  for (const [place] of input.entries()) {
    yield [{ ...node, input: input.slice(0, place) }];
    for (const odd of ODD_OPERANDS) {
      yield [{ ...node, input: input.with(place, "odd") }, create(NodeDefSchema, { ...odd, name: "odd" })];
    }
  }
  for (const [place, entry] of node.attr.entries()) {
    yield [{ ...node, attr: node.attr.toSpliced(place, 1) }];
    for (const value of oddValues(entry.value)) yield [{ ...node, attr: node.attr.with(place, { ...entry, value }) }];
  }
}

/** One in this many miswirings is tried. MISWIRINGS=1 tries them all. */
const STRIDE = Number(process.env.MISWIRINGS ?? 11);

/** Miswires the first node of each op in a GraphDef or a SavedModel, and reads the graph up to that node. */
export async function expectMiswiringsToEndCleanly(path: string) {
  const bytes = path.endsWith(".pb")
    ? readFileSync(path)
    : fromBinary(SavedModelSchema, readFileSync(`${path}/saved_model.pb`)).metaGraphs[0].graphDef;
  const graph = fromBinary(GraphDefSchema, bytes);
  const byName = new Map(graph.node.map((node) => [node.name, node]));
  const crashes = new Set<string>();
  let count = 0;
  for (const node of new Map(graph.node.toReversed().map((node) => [node.op, node])).values()) {
    const needed = new Set([node]);
    for (const { input } of needed) for (const port of input) needed.add(byName.get(port.replace(/^\^|:\d+$/g, "")));
    needed.delete(node);
    for (const nodes of miswirings(node)) {
      if (count++ % STRIDE !== 0) continue;
      const folder = memoryFolder([["graph", toBinary(GraphDefSchema, { ...graph, node: [...needed, ...nodes] })]]);
      await readGraphDef({ folder, file: "graph" }, { outputs: [node.name] }).catch((error) => {
        if (!(error instanceof TensorferryError)) crashes.add(`${node.op}: ${error.stack}`);
      });
    }
  }
  expect([...crashes]).toEqual([]);
  expect(count).toBeGreaterThan(STRIDE);
}
