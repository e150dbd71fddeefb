import { create, toBinary } from "@bufbuild/protobuf";
import { describe, expect, test } from "vitest";
import { memoryFolder } from "../../../src/formats/folder.js";
import { readCheckpoint, readGraphDef } from "../../../src/formats/tensorflow/read/index.js";
import {
  AttrValueSchema,
  DataType,
  FunctionDefSchema,
  GraphDefSchema,
  MetaGraphDefSchema,
} from "../../../src/formats/tensorflow/schema/generated/tensorflow_pb.js";
import { InvalidModelError, UnsupportedError, UsageError } from "../../../src/graph/errors.js";
import { indices } from "../../../src/graph/shape.js";
import { countOps } from "../../harness/models.js";

/** Attributes are given as [kind, content]. */
function node(name: string, op: string, input: string[] = [], attrs: Record<string, [string, unknown]> = {}) {
  const encoded = ([kind, value]) =>
    toBinary(AttrValueSchema, create(AttrValueSchema, { value: { case: kind, value } }));
  return { name, op, input, attr: Object.entries(attrs).map(([key, value]) => ({ key, value: encoded(value) })) };
}

const shape = (...sizes: number[]) => ({ dim: sizes.map((size) => ({ size: BigInt(size) })) });
const FLOAT: [string, unknown] = ["type", DataType.DT_FLOAT];
const x = node("x", "Placeholder", [], { dtype: FLOAT, shape: ["shape", shape(2)] });
const constant = (name: string, tensor: object) =>
  node(name, "Const", [], { value: ["tensor", { dtype: DataType.DT_FLOAT, ...tensor }] });
const call = (name: string, callee: string, input: string) =>
  node(name, "PartitionedCall", [input], { f: ["func", { name: callee }] });

/** A function of `a`, which returns the outputs of the nodes that are named. */
function define(name: string, nodeDef: object[], results = ["y"]) {
  const signature = { name, inputArg: [{ name: "a" }], outputArg: results.map((result) => ({ name: result })) };
  const ret = results.map((key) => ({ key, value: `${key}:output:0` }));
  return toBinary(FunctionDefSchema, create(FunctionDefSchema, { signature, nodeDef, ret }));
}

function read(nodes: object[], functions: Uint8Array[] = [], options: object = { outputs: ["y"] }, producer = 0) {
  const bytes = toBinary(
    GraphDefSchema,
    create(GraphDefSchema, { node: [x, ...nodes], library: { function: functions }, versions: { producer } }),
  );
  return readGraphDef({ folder: memoryFolder([["graph.pb", bytes]]), file: "graph.pb" }, options);
}

describe("a malformed graph", () => {
  const doubling = indices(50).map((i) =>
    define(`f${i}`, [call("t", `f${i + 1}`, "a"), call("y", `f${i + 1}`, "t:output:0")]),
  );

  test.each([
    [/"y" needs "z", which is missing/, [node("y", "Neg", ["z"])]],
    [/"y" depends on itself/, [node("y", "Neg", ["z"]), node("z", "Neg", ["y"])]],
    [/Two nodes are named "x"/, [x]],
    [/AddV2 node "y" cannot be read: input 1 is missing/, [node("y", "AddV2", ["x"])]],
    [/SparseSlice node "y" cannot be read: input 2 is missing/, [node("y", "SparseSlice", ["x", "x"])]],
    [
      /AddV2 node "y" cannot be read: shapes/,
      [constant("c", { tensorShape: shape(3) }), node("y", "AddV2", ["x", "c"])],
    ],
    [/Attribute "value" of node "y" is of the wrong type/, [node("y", "Const", [], { value: ["i", 1n] })]],
    [/needs 2 values, but has 1/, [constant("y", { tensorShape: shape(2), tensorContent: new Uint8Array(4) })]],
    [/repeats a value more than/, [constant("y", { tensorShape: shape(2 ** 40), floatVal: [1] })]],
    [/Function "f" is called but is not in the file/, [call("y", "f", "x")]],
    [/recursive or nested more than 64 deep/, [call("y", "f", "x")], [define("f", [call("y", "f", "a")])]],
    [/more than 1000000 nodes/, [call("y", "f0", "x")], [...doubling, define("f50", [node("y", "Identity", ["a"])])]],
  ])("%s", async (message, nodes, functions = []) => {
    const error = await read(nodes, functions).catch((error) => error);
    expect(error).toBeInstanceOf(InvalidModelError);
    expect(error.message).toMatch(message);
  });
});

describe("a sound graph that cannot be converted", () => {
  test.each([
    [/constructor \(1 node: y\): this op is not supported/, [node("y", "constructor", ["x"])]],
    [/the variable "v" has no saved value/, [node("v", "VariableV2", [], { dtype: FLOAT }), node("y", "Neg", ["v"])]],
    [/Neg \(1 node: y\): the attribute novel is not supported/, [node("y", "Neg", ["x"], { novel: ["b", false] })]],
    [
      /the attribute sorted is not supported/,
      [node("y", "Identity", ["x"], { sorted: ["b", true], _note: ["i", 1n] })],
    ],
    [/data_format="NWHC" is not/, [node("y", "BiasAdd", ["x", "x"], { data_format: ["s", Buffer.from("NWHC")] })]],
    [/axis has to fit 32 bits, and 4294967296 does not/, [node("y", "Pack", ["x"], { axis: ["i", 2n ** 32n] })]],
    [/Switch .*not part of a loop or a branch/, [node("y", "Switch", ["x", "x"])]],
    [/output "3" is not supported/, [node("z", "Neg", ["x"]), node("y", "Neg", ["z:3"])]],
    [/"y" is complex/, [node("y", "Complex", ["x", "x"], { Tout: ["type", DataType.DT_COMPLEX64] })]],
  ])("%s", async (message, nodes) => {
    const error = await read(nodes).catch((error) => error);
    expect(error).toBeInstanceOf(UnsupportedError);
    expect(error.message).toMatch(message);
  });

  test("blockers are found behind other blockers, and inside calls", async () => {
    const nodes = [node("u", "First", ["x"]), call("layer/call", "f", "u"), node("y", "Third", ["layer/call"])];
    const error = await read(nodes, [define("f", [node("y", "Second", ["a"])])]).catch((error) => error);
    expect(error.blockers.map(({ op, node }) => `${op} ${node}`)).toEqual(["First u", "Second layer/y", "Third y"]);
  });

  test("an unknown op on an array that is made inside a loop", async () => {
    const size = constant("size", { dtype: DataType.DT_INT32, intVal: [1] });
    const array = node("array", "TensorArrayV3", ["size:output:0"], { dtype: FLOAT });
    const body = define("body", [size, array, node("y", "Unknown", ["array:handle:0"])]);
    const cond = define("cond", [constant("y", { dtype: DataType.DT_BOOL, boolVal: [true] })]);
    const loop = node("y", "While", ["x"], { cond: ["func", { name: "cond" }], body: ["func", { name: "body" }] });
    await expect(read([loop], [body, cond])).rejects.toThrow(/Unknown \(1 node: y\)/);
  });

  test("an attribute that we do not know counts, unless the file says that it has its default", async () => {
    const y = node("y", "Neg", ["x"], { novel: ["i", 2n] });
    const readWith = (defaultValue: Uint8Array) => {
      const graphDef = toBinary(GraphDefSchema, create(GraphDefSchema, { node: [x, y] }));
      const metaInfoDef = { strippedOpList: { op: [{ name: "Neg", attr: [{ name: "novel", defaultValue }] }] } };
      const bytes = toBinary(MetaGraphDefSchema, create(MetaGraphDefSchema, { graphDef, metaInfoDef }));
      return readCheckpoint({ folder: memoryFolder([["m.meta", bytes]]), file: "m.meta" }, { outputs: ["y"] });
    };
    expect(countOps((await readWith(y.attr[0].value)).graph)).toEqual({ neg: 1 });
    await expect(readWith(node("", "", [], { novel: ["i", 1n] }).attr[0].value)).rejects.toThrow("attribute novel");
  });

  test("an input of unknown rank asks for --shape", async () => {
    const nodes = [node("p", "Placeholder", [], { dtype: FLOAT }), node("y", "Neg", ["p"])];
    await expect(read(nodes)).rejects.toThrow(UsageError);
    const { graph } = await read(nodes, [], { outputs: ["y"], shapes: { p: [4] } });
    expect(graph.outputs[0].shape).toEqual([4]);
  });
});

describe("a frozen graph", () => {
  test("from before TensorFlow 1.2 has empty shapes for unknown ones", async () => {
    const nodes = [node("p", "Placeholder", [], { dtype: FLOAT, shape: ["shape", shape()] }), node("y", "Neg", ["p"])];
    await expect(read(nodes, [], { outputs: ["y"] }, 21)).rejects.toThrow(/--shape p=/);
    expect((await read(nodes, [], { outputs: ["y"] }, 22)).graph.inputs[0].shape).toEqual([]);
  });

  test("needs no support for a function's unread results", async () => {
    const both = define("f", [node("y", "Neg", ["a"]), node("z", "Unknown", ["a"])], ["y", "z"]);
    expect(countOps((await read([call("y", "f", "x")], [both])).graph)).toEqual({ neg: 1 });
  });

  test("has the placeholders that it needs as inputs, and by default its last nodes as outputs", async () => {
    const nodes = [node("unused", "Placeholder"), node("__proto__", "Neg", ["x"]), node("y", "Exp", ["x"])];
    expect(await read(nodes, [], {})).toMatchObject({ inputs: ["x"], outputs: ["__proto__", "y"] });
  });

  test("may be far deeper than the call stack", async () => {
    const chain = indices(20_000).map((i) => node(`n${i}`, "Identity", [i ? `n${i - 1}` : "x"]));
    expect(countOps((await read([...chain, node("y", "Neg", ["n19999"])])).graph)).toEqual({ neg: 1 });
  });
});

test.each(["Placeholder", "RefEnter", "Switch", "Merge"])(
  "an unknown attribute of %s is refused by name",
  async (op) => {
    const odd = node("odd", op, [], { rounding: ["b", true] });
    await expect(read([odd, node("y", "Identity", ["odd"])])).rejects.toThrow(
      `${op} (1 node: odd): the attribute rounding`,
    );
  },
);
