/** Sources that are quantised already, and on which an integer kernel of LiteRT or `onert` is wrong or missing. */
import { join } from "node:path";
import { expect, test } from "vitest";
import { indices } from "../../src/graph/shape.js";
import { convert, verify } from "../../src/index.js";
import { feedsFor, replay, type TextCase, writeText } from "../formats/onnx/read/text.js";
import { scratch } from "../harness/files.js";
import { PYTHON } from "../harness/python.js";
import { expectSameAnswers } from "../harness/runtimes.js";

const constants = `float fine = {0.01317}, float coarse = {0.04719}, int8 zero = {0}, int8 near = {3}, int8 shifted = {-90}, uint8 middle = {120},
  int16 wide = {0}, int8[2, 2] levels = {50, -70, 20, 90}`;

/** Nodes that round `x` and give it as `to`. */
const rounded = (x: string, grid: string, to: string) =>
  `q_${to} = QuantizeLinear(${x}, ${grid}) \n ${to} = DequantizeLinear(q_${to}, ${grid})`;

const ofImage = (nodes: string[], more: Partial<TextCase>): TextCase => ({
  inputs: "float[3, 2, 6, 2] x",
  constants,
  nodes: nodes.join("\n"),
  ...more,
});

const layer = "k = DequantizeLinear(levels, fine, zero) \n m = MatMul(a, k)";
const inLiteRt = { targets: ["tflite"], integerKernelsOn: "tflite" } as const;

const chain = indices(12).map((i) => rounded(`a${i}`, i % 2 ? "fine, zero" : "fine, near", `a${i + 1}`));

const shiftedProduct = [
  rounded("x", "fine, middle", "a"),
  rounded("x", "fine, shifted", "b"),
  "t = Transpose<perm = [0, 1, 3, 2]>(b)",
  "m = MatMul(a, t)",
  "y = QuantizeLinear(m, coarse, zero)",
];

replay({
  "a product whose right operand has a zero point": ofImage(shiftedProduct, inLiteRt),
  "a long chain of roundings to 8 bits": ofImage(
    [rounded("x", "fine, zero", "a0"), ...chain, "a = Identity(a12)", layer, "y = QuantizeLinear(m, coarse, zero)"],
    inLiteRt,
  ),
});

test("verify keeps that product from XNNPACK in a source or a file for a device, and fails a file for the CPU", async () => {
  const source = await writeText(ofImage(shiftedProduct, {}));
  const output = join(scratch(), "micro.tflite");
  await convert(source, { output, device: "micro" });
  const options = { python: PYTHON };
  expect(await verify(source, output, { ...options, device: "micro" })).toMatchObject({ ok: true });
  expect(await verify(output, source, options)).toMatchObject({ ok: true });
  expect(await verify(source, output, options)).toMatchObject({ ok: false });
});

test("LiteRT does not write floats over their levels after an empty call", async () => {
  const nodes = [rounded("x", "fine, zero", "a"), layer, rounded("z", "coarse, zero", "b"), "s = Mul(b, z)"];
  const sizes = [
    { N: 1, H: 300 },
    { N: 50, H: 0 },
    { N: 2, H: 200 },
  ];
  const model = {
    inputs: "float[N, 2] x, float[H] z",
    constants,
    sizes,
    nodes: [...nodes, "y1 = Neg(s) \n y2 = Neg(m)"].join("\n"),
  };
  await expectSameAnswers(await writeText(model), "tflite", feedsFor(model), { options: { allowEmpty: true } });
});

test.each(["ReduceMean", "ReduceSum", "ReduceMax"])(
  "LiteRT's %s of 8 bits takes a batch that grows back",
  async (op) => {
    const reduced = [rounded("x", "fine, zero", "a"), `r = ${op}(a, axes)`, rounded("r", "fine, zero", "y1")];
    const beside = [rounded("z", "fine, zero", "b"), "k = DequantizeLinear(levels, fine, zero) \n m = MatMul(b, k)"];
    const model = {
      inputs: "float[N, 3, 17] x, float[H, 2] z",
      constants: `${constants}, int64[1] axes = {1}`,
      sizes: [
        { N: 40, H: 1 },
        { N: 1, H: 30 },
        { N: 40, H: 1 },
      ],
      nodes: [...reduced, ...beside, rounded("m", "coarse, zero", "y2")].join("\n"),
    };
    await expectSameAnswers(await writeText(model), "tflite", feedsFor(model));
  },
);

test("Circle rounds to 16 bits in floats, and refuses an output of them", async () => {
  const first = [rounded("x", "fine, wide", "a"), layer];
  const inner = ofImage([...first, rounded("m", "fine, wide", "y")], {});
  await expectSameAnswers(await writeText(inner), "circle", feedsFor(inner));
  const outer = await writeText(ofImage([...first, "y = QuantizeLinear(m, fine, wide)"], {}));
  await expect(convert(outer, { output: join(scratch(), "model.circle") })).rejects.toThrow(/int16/);
});

test("onert takes an input of uint8", async () => {
  const model = {
    inputs: "uint8[3, 2] x",
    constants,
    nodes: `a = DequantizeLinear(x, fine, middle) \n ${layer} \n y = Neg(m)`,
  };
  await expectSameAnswers(await writeText(model), "circle", feedsFor(model));
});
