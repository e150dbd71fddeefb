/** How a file is laid out, cut by the options, or damaged. */
import { create, toBinary } from "@bufbuild/protobuf";
import { AttributeProto_AttributeType as Kind, ModelProtoSchema, TensorProto_DataType as T } from "onnx-buf";
import { describe, expect, it } from "vitest";
import { memoryFolder } from "../../../../src/formats/folder.js";
import type { ReadOptions } from "../../../../src/formats/format.js";
import { readOnnx } from "../../../../src/formats/onnx/read/index.js";
import { InvalidModelError, UnsupportedError, UsageError } from "../../../../src/graph/errors.js";
import { Tensor } from "../../../../src/graph/tensor.js";
import { interpretModel } from "../../../harness/models.js";

const tensorType = (elemType: number, sizes: (number | string)[]) => ({
  value: {
    case: "tensorType",
    value: {
      elemType,
      shape: {
        dim: sizes.map((size) => ({
          value:
            typeof size === "number" ? { case: "dimValue", value: BigInt(size) } : { case: "dimParam", value: size },
        })),
      },
    },
  },
});
const input = (name: string, sizes: (number | string)[] = [2], elemType = T.FLOAT) => ({
  name,
  type: tensorType(elemType, sizes),
});

/** `node("y = Add x w")`, with the domain in front of the op where it has one. */
function node(text: string, attribute: object[] = []) {
  const [output, , op, ...inputs] = text.split(" ");
  const [opType, domain = ""] = op.split(":").reverse();
  return { name: `${output}_node`, opType, domain, input: inputs, output: [output], attribute };
}

const branches = (then: object[], otherwise: object[]) =>
  Object.entries({ then_branch: then, else_branch: otherwise }).map(([name, nodes]) => ({
    name,
    type: Kind.GRAPH,
    g: { node: nodes, output: [{ name: "r" }] },
  }));

const encode = (graph: object, { opset = 18, functions = [] } = {}) =>
  toBinary(
    ModelProtoSchema,
    create(ModelProtoSchema, {
      graph: { input: [input("x")], output: [{ name: "y" }], ...graph },
      opsetImport: [{ version: BigInt(opset) }],
      functions,
    }),
  );

const read = (bytes: Uint8Array, options: ReadOptions = {}, files: Record<string, Uint8Array> = {}) =>
  readOnnx({ folder: memoryFolder(Object.entries({ "m.onnx": bytes, ...files })), file: "m.onnx" }, options);

const pair = (...values: number[]) => Tensor.of("float32", [2], values);
const answer = (model, feed = { x: pair(1, -2) }) =>
  Object.values(interpretModel(model, feed)).flatMap((y) => y.numbers());
const weights = (fields: object) => ({
  node: [node("y = Add x w")],
  initializer: [{ name: "w", dims: [2n], dataType: T.FLOAT, ...fields }],
});
const external = (entries: Record<string, string>) =>
  encode(weights({ dataLocation: 1, externalData: Object.entries(entries).map(([key, value]) => ({ key, value })) }));

function expectError(run: () => unknown, kind: new (...args) => Error, message: string | RegExp) {
  expect(run).toThrow(kind);
  expect(run).toThrow(message);
}

describe("a sound file", () => {
  it("may list its weights as inputs", () => {
    const model = read(encode({ ...weights({ floatData: [10, 20] }), input: [input("w"), input("x")] }));
    expect(model.inputs).toEqual(["x"]);
    expect(answer(model)).toEqual([11, 18]);
  });

  it("may have its nodes in any order, however long the chain", () => {
    const names = Array.from({ length: 12_001 }, (_, i) => (i === 0 ? "y" : `v${i}`));
    const nodes = names.map((name, i) => node(`${name} = Identity ${names[i + 1] ?? "first"}`));
    expect(answer(read(encode({ node: [...nodes, node("first = Neg x")] })))).toEqual([-1, 2]);
  });

  it("may keep weights at an unaligned offset in another file", () => {
    const bytes = new Uint8Array([0, 0, 0, ...pair(5, 7).bytes(), 0]);
    expect(
      answer(read(external({ location: "sub/w.bin", offset: "3", length: "8" }), {}, { "sub/w.bin": bytes })),
    ).toEqual([6, 5]);
  });

  it.each([
    [[1n], [2n]],
    [
      [1n, 2n],
      [1n, 0n],
    ],
  ])("may have sparse weights, with indices of shape [%s]", (dims, int64Data) => {
    const values = { name: "w", dims: [1n], dataType: T.FLOAT, floatData: [9] };
    const sparseInitializer = [{ dims: [2n, 2n], values, indices: { dims, dataType: T.INT64, int64Data } }];
    expect(answer(read(encode({ node: [node("y = Add x w")], sparseInitializer })))).toEqual([1, -2, 10, -2]);
  });

  it.each([
    ["FLOAT16", [0x3c00, 0xc100], [1, -2.5]],
    ["BFLOAT16", [0x3f80, 0xc020], [1, -2.5]],
    ["FLOAT8E4M3FN", [0x7e, 0x81], [448, -(2 ** -9)]],
    ["FLOAT8E5M2", [0x7b, 0xfc], [57344, -Infinity]],
    ["FLOAT8E4M3FNUZ", [0x7f, 0x80], [240, NaN]],
    ["FLOAT4E2M1", [0x97], [6, -0.5]],
    ["INT4", [0x7e], [-2, 7]],
    ["UINT2", [0x0e], [2, 3]],
  ])("may store %s weights", (type, int32Data, values) => {
    const cast = node("y = Cast w", [{ name: "to", type: Kind.INT, i: 1n }]);
    expect(answer(read(encode({ ...weights({ dataType: T[type], int32Data }), node: [cast] })))).toEqual(values);
  });

  it("may use a matrix and its transpose, which stay one constant", () => {
    const initializer = [{ name: "w", dims: [2n, 2n], dataType: T.FLOAT, floatData: [1, 2, 3, 4] }];
    const nodes = [node("t = Transpose w"), node("a = MatMul x t"), node("y = MatMul a w")];
    const model = read(encode({ input: [input("x", [1, 2])], node: nodes, initializer }));
    expect(new Set(model.graph.nodes.map(({ inputs }) => inputs[1])).size).toBe(1);
    expect(answer(model, { x: pair(1, 0).reshape([1, 2]) })).toEqual([10, 14]);
  });

  it("may hold unknown ops that no output needs, or in a branch that never runs", () => {
    const initializer = [{ name: "c", dataType: T.BOOL, int32Data: [1] }];
    const nodes = [node("spare = Mystery x"), node("y = If c", branches([node("r = Abs x")], [node("r = Abs spare")]))];
    expect(answer(read(encode({ node: [node("unused = Riddle x"), ...nodes], initializer })))).toEqual([1, 2]);
  });
});

describe("--inputs and --outputs", () => {
  const chain = encode({
    input: [input("x", ["n"]), input("z")],
    node: [node("a = Neg x"), node("b = Exp a"), node("c = Mystery b"), node("d = Abs c"), node("y = Add d z")],
    valueInfo: [input("c", ["m"])],
  });

  it("give the outputs in the order asked for, without the inputs that they do not need", () => {
    const model = read(chain, { outputs: ["b", "a"] });
    expect([model.inputs, model.outputs]).toEqual([["x"], ["b", "a"]]);
    expect(answer(model, { x: pair(0, 0) })).toEqual([1, 1, -0, -0]);
  });

  it("infer the type of a new input, or take the declared one behind an unknown op", () => {
    expect(read(chain, { inputs: ["a"], outputs: ["b"] }).graph.inputs[0].shape.join()).toBe("n");
    const model = read(chain, { inputs: ["z", "c"], dims: { m: 2 } });
    expect(answer(model, { c: pair(-1, 2), z: pair(10, 10) })).toEqual([11, 12]);
  });

  it.each([
    [{ outputs: ["nowhere"] }, "no value of that name"],
    [{ inputs: ["c"] }, "the outputs also need z"],
    [{ inputs: ["d", "z"] }, "does not declare its type"],
  ])("reject %j", (options, message) => expectError(() => read(chain, options), UsageError, message));
});

describe("a model that cannot be converted", () => {
  it("gets one error with every blocker and its count", () => {
    const nodes = [
      node("a = Mystery x"),
      node("b = Mystery a"),
      node("c = Relu x", [{ name: "twist", type: Kind.INT, i: 1n }]),
      node("d = If b", branches([node("r = acme:Riddle x")], [node("r = Mystery x")])),
      node("y = Sum b c d"),
    ];
    const run = () => read(encode({ node: nodes }));
    for (const line of ["Mystery (3 nodes: a_node, b_node, r_node)", "acme.Riddle (1 node", "the attribute twist"]) {
      expectError(run, UnsupportedError, line);
    }
  });

  it.each([
    ["an op from before opset 7", encode({ node: [node("y = PRelu x x")] }, { opset: 6 }), "opset 6"],
    ["a future opset", encode({ node: [node("y = Neg x")] }, { opset: 99 }), "opset 99"],
    ["a complex input", encode({ input: [input("x", [2], T.COMPLEX64)], node: [node("y = Neg x")] }), "complex64"],
    ["a sequence as output", encode({ node: [node("y = SequenceConstruct x")] }), "only tensors can be outputs"],
    [
      "a rank that depends on a size",
      encode({ input: [input("x", ["n"])], node: [node("y = Squeeze x")] }),
      "--dim n=N",
    ],
    [
      "an output of no fixed rank",
      encode({
        input: [input("x"), input("c", [], T.BOOL)],
        node: [node("y = If c", branches([node("r = Abs x")], [node("r = Flatten x")]))],
      }),
      /If \(1 node: y_node\).*no fixed rank/,
    ],
  ])("is refused for %s", (_, bytes, message) => expectError(() => read(bytes), UnsupportedError, message));
});

describe("a damaged file", () => {
  const calls = (name: string, callee: string) => ({
    name,
    domain: "f",
    input: ["x"],
    output: ["y"],
    node: [node(`a = f:${callee} x`), node(`y = f:${callee} a`)],
  });
  const doubling = Array.from({ length: 40 }, (_, i) => calls(`f${i}`, `f${i + 1}`));
  const huge = {
    dims: [1n << 40n],
    values: { name: "w", dims: [0n], dataType: T.FLOAT },
    indices: { dims: [0n], dataType: T.INT64 },
  };

  it.each([
    ["a cycle", encode({ node: [node("a = Add x y"), node("y = Neg a")] }), "has a cycle"],
    [
      "a cycle through a branch",
      encode({ node: [node("y = If x", branches([node("r = Neg y")], [node("r = Neg x")]))] }),
      "has a cycle",
    ],
    [
      "a value that nothing computes",
      encode({ node: [node("y = Add x ghost")] }),
      'nothing computes the value "ghost"',
    ],
    ["a value defined twice", encode({ node: [node("y = Neg x"), node("y = Abs x")] }), "defined twice"],
    [
      "a missing operand",
      encode({ node: [node("y = Add x")] }),
      'Add node "y_node" cannot be read: input 1 is missing',
    ],
    ["shapes that do not fit", encode(weights({ dims: [3n], floatData: [1, 2, 3] })), "do not broadcast"],
    ["too few weights", encode(weights({ dims: [1n << 40n], floatData: [1] })), "but has 1"],
    ["a negative size", encode(weights({ dims: [-2n] })), "impossible shape"],
    [
      "an attribute of the wrong type",
      encode({ node: [node("y = Elu x", [{ name: "alpha", type: Kind.INTS }])] }),
      "not of type float",
    ],
    [
      "a function that calls itself",
      encode({ node: [node("y = f:a x")] }, { functions: [calls("a", "a")] }),
      "call themselves",
    ],
    [
      "functions that double forty times",
      encode({ node: [node("y = f:f0 x")] }, { functions: doubling }),
      "more than the limit",
    ],
    ["a huge sparse tensor", encode({ node: [node("y = Add x w")], sparseInitializer: [huge] }), "more than the limit"],
    [
      "a pooling window of any size",
      encode({ node: [node("y = MaxPool x", [{ name: "kernel_shape", type: Kind.INTS, ints: [1n << 62n] }])] }),
      "the window has more than",
    ],
    ["a missing weights file", external({ location: "gone.bin" }), '"gone.bin" is missing'],
    ["a weights file that is cut off", external({ location: "w.bin", offset: "4" }), "is cut off"],
    ["a length that is not the tensor's", external({ location: "w.bin", length: "4" }), "needs 8 bytes"],
    ["weights above its folder", external({ location: "../w.bin" }), "outside the model's folder"],
    ["weights at an absolute path", external({ location: "/w.bin" }), "outside the model's folder"],
  ])("is rejected for %s", (_, bytes, message) => {
    expectError(() => read(bytes, {}, { "w.bin": new Uint8Array(8) }), InvalidModelError, message);
  });

  it("is rejected wherever it is cut off", () => {
    const whole = encode(weights({ rawData: pair(1, 2).bytes() }));
    for (let length = 0; length < whole.length; length++) {
      expectError(() => read(whole.subarray(0, length)), InvalidModelError, "cut off");
    }
  });
});
