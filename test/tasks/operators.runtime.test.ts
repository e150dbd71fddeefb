/** The operator counts of a summary and of `inspect`, against those that each format's own schema gives. */
import { join } from "node:path";
import { expect, test } from "vitest";
import { convert, inspect } from "../../src/index.js";
import { example, tensorferry } from "../cli/command.js";
import { FILE_NAMES, scratch } from "../harness/files.js";
import { python } from "../harness/python.js";
import { runFile } from "../harness/runtimes.js";

const byName = (operators) => Object.fromEntries(operators.map(({ name, count }) => [name, count]));
const total = (ops: Record<string, number>) => Object.values(ops).reduce((sum, count) => sum + count, 0);

/** A recurrent layer and a branch, so that every target has subgraphs. */
async function branching(): Promise<string> {
  const path = join(scratch(), "source.onnx");
  const text = `(float[3,1,4] x, bool c, float[1,8,4] w, float[1,8,2] wr) => (float[3,1,1,2] y) {
    h = LSTM<hidden_size=2>(x, w, wr)
    y = If(c) <then_branch = a () => (float[3,1,1,2] p) { p = Exp(h) },
      else_branch = b () => (float[3,1,1,2] q) { q = Tanh(h) }>
  }`;
  await python("onnx_text.write", path, text, 18);
  return path;
}

test.each(Object.entries(FILE_NAMES))("those of a written %s file", async (to, name) => {
  const output = join(scratch(), name);
  const { nodes, operators } = await convert(await branching(), { output });
  const { ops } = await runFile(output, []);
  expect(byName(operators)).toEqual(ops);
  expect(nodes).toBe(total(ops));
  const listed = (await inspect(output)).operators;
  expect(listed).toEqual(to === "tflite" || to === "circle" ? operators : undefined);
});

test("inspect lists those of a file that it cannot read", async () => {
  const path = join(scratch(), "model.tflite");
  await convert(example, { output: path });
  const ops = await python("flatbuffer_schemas.make_custom", path, "TANH", "Mystery");
  const result = await inspect(path);
  expect(result).toMatchObject({ nodes: 0, ops: [], targets: [{ converts: false }, {}, {}, {}] });
  expect(byName(result.operators)).toEqual(ops);
  const { stdout } = tensorferry(["inspect", path]);
  expect(stdout).toContain(`Operators in the file (${total(ops)})\n`);
  expect(stdout).toContain(`Mystery×${ops.Mystery}`);
});
