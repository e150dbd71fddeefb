/** The runtimes that ship with the package. */
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import * as bytes from "../../src/bytes.js";
import { shippedEngines } from "../../src/engines/shipped.js";
import { formatNamed } from "../../src/formats/registry.js";
import { Tensor } from "../../src/graph/tensor.js";
import { convert, profile, run, verify } from "../../src/index.js";
import { openModel } from "../../src/node/open-model.js";
import { openSession } from "../../src/tasks/sessions.js";
import { example } from "../cli/command.js";
import { FILE_NAMES, scratch, writeModel } from "../harness/files.js";
import { buildModel, interpretModel, randomFeed } from "../harness/models.js";
import { PYTHON } from "../harness/python.js";
import { expectOutputs } from "../harness/tensors.js";

const ENGINES = { onnx: /ONNX Runtime in WebAssembly/, tflite: /LiteRT in WebAssembly/ };
const write = async (model, to) => writeModel(model, await formatNamed(to).output.target({}), FILE_NAMES[to]);

async function withSession(model, to, use) {
  const session = await openSession(
    (await openModel(await write(model, to), {})).file,
    shippedEngines({}),
    "converted",
    [],
  );
  try {
    expect(session.engine).toMatch(ENGINES[to]);
    await use(async (feed, signal?) => Object.fromEntries(await session.run(new Map(Object.entries(feed)), signal)));
  } finally {
    await session.close();
  }
}

test("they are the default in memory, unless the interpreter is asked for", async () => {
  const source = readFileSync(example);
  const { verification, files } = await bytes.convert(source, { to: "tflite", verify: true });
  expect(verification).toMatchObject({
    engines: { source: expect.stringMatching(ENGINES.onnx), converted: expect.stringMatching(ENGINES.tflite) },
    notes: [],
  });
  const inputs = { features: [[[1, 2, 3, 4, 5, 6, 7, 8]]] };
  expect((await bytes.run(files, inputs, { interpreter: true })).engine).toBe("the built-in interpreter");
});

test("ONNX Runtime's rounding of a sigmoid's tail is not held against a right model", async () => {
  const model = buildModel({ x: "float32[64]" }, (b, { x }) => ({ y: b.op("sqrt", [b.sigmoid(x)]) }));
  const { ok, notes } = await verify(await write(model, "onnx"), await write(model, "tflite"));
  expect({ ok, notes }).toEqual({ ok: true, notes: [expect.stringContaining("last bits")] });
});

test("LiteRT gives outputs of every size, call after call", async () => {
  const model = buildModel({ x: "float32[n]", flag: "bool[]" }, (b, { x, flag }) => ({
    places: b.op("non_zero", [b.less(x, 0)]),
    doubled: b.mul(x, 2),
    length: b.shape(x),
    same: flag,
    constant: b.vector([1, 2], "int32"),
  }));
  const sized = [3, 100_000, 0, 5].map((n) => randomFeed(model, { n }));
  const fewThenMany = [1, -1].map((value) => ({ ...sized[0], x: Tensor.generate("float32", [50_000], () => value) }));
  await withSession(model, "tflite", async (call) => {
    for (const feed of [...sized, ...fewThenMany]) expectOutputs([await call(feed)], [interpretModel(model, feed)]);
  });
});

describe.each(["onnx", "tflite"])("in the runtime for %s", (to) => {
  const int32 = (value: number) => Tensor.of("int32", [1], [value]);

  test("a trap fails its call and no other", async () => {
    const model = buildModel({ x: "int32[1]", y: "int32[1]" }, (b, { x, y }) => ({ z: b.div(x, y) }));
    await withSession(model, to, async (call) => {
      await expect(call({ x: int32(-(2 ** 31)), y: int32(-1) })).rejects.toThrow(/crashed/);
      expect((await call({ x: int32(6), y: int32(3) })).z.numbers()).toEqual([2]);
    });
  });

  test("a loop that never ends can be interrupted", async () => {
    const model = buildModel({ x: "float32[]" }, (b, { x }) => {
      const { carried } = b.while(b.less(x, 8), [x], ([value]) => {
        const next = b.mul(value, 2);
        return { condition: b.less(next, 8), carried: [next] };
      });
      return { y: carried[0] };
    });
    await withSession(model, to, async (call) => {
      await expect(call({ x: Tensor.scalar("float32", 0) }, AbortSignal.timeout(50))).rejects.toThrow(/timeout/);
      expect((await call({ x: Tensor.scalar("float32", 1) })).y.numbers()).toEqual([8]);
    });
  });
});

describe("names that JavaScript or Python keeps for itself", () => {
  const named = (factor: number, input: string, output: string) => ({
    ...buildModel({ x: "float32[2]", s: "float32[2]" }, (b, { x, s }) => ({ y: b.sub(b.mul(x, factor), s) })),
    inputs: [input, "self"],
    outputs: [output],
  });

  test.each([
    ["onnx", "__proto__", "constructor"],
    ["onnx", "constructor", "__proto__"],
    ["tflite", "toString", "__proto__"],
  ])("work in %s, with the input %s and the output %s", async (to, input, output) => {
    const path = await write(named(2, input, output), to);
    const data = { [input]: [1, 2], self: [1, 1] };
    const { engine, outputs } = await run(path, data);
    expect(engine).toMatch(ENGINES[to]);
    expect(Object.entries(outputs).map(([name, { data }]) => [name, [...data]])).toEqual([[output, [1, 3]]]);
    expect((await profile(path, { calls: 1 })).models[0].engine).toMatch(ENGINES[to]);
    const wrong = await verify(path, await write(named(3, input, output), "tflite"), { data });
    expect(wrong).toMatchObject({ ok: false, problems: [], outputs: [{ name: output, largestError: 2 }] });
  });

  test("work in Python's runtimes", async () => {
    const model = named(2, "x.1", "__proto__");
    const result = await verify(await write(model, "savedmodel"), await write(model, "tflite"), { python: PYTHON });
    expect(result).toMatchObject({ ok: true, notes: [] });
  });
});

test.each([
  ["tflite", "float16", /LiteRT in WebAssembly does not run .*float16/],
  ["circle", "float32", /No runtime for Circle/],
])("the report says why %s with %s ran in the interpreter", async (to, dtype, reason) => {
  const path = await write(
    buildModel({ x: `${dtype}[2]` }, (b, { x }) => ({ y: b.neg(x) })),
    to,
  );
  const { ok, engines, notes } = await verify(path, path);
  expect({ ok, engine: engines.converted }).toEqual({ ok: true, engine: "the built-in interpreter" });
  expect(notes[0]).toMatch(reason);
});

test.each([
  ["onnx", "float16"],
  ["tflite", "int8"],
])("%s that was made with --weights %s verifies by itself", async (to, weights) => {
  const output = join(scratch(), FILE_NAMES[to]);
  await convert(example, { output, weights });
  expect(await verify(example, output)).toMatchObject({
    ok: true,
    notes: [expect.stringContaining(`${weights} weights`)],
  });
});
