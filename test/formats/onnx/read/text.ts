/** Models in ONNX's textual syntax, held against ONNX Runtime. */
import { join } from "node:path";
import { beforeAll, describe, expect, it } from "vitest";
import { Tensor } from "../../../../src/graph/tensor.js";
import { convert } from "../../../../src/index.js";
import { FILE_NAMES, scratch, type TargetName } from "../../../harness/files.js";
import { python } from "../../../harness/python.js";
import { expectSameAnswers, runFile } from "../../../harness/runtimes.js";
import { type Feed, random } from "../../../harness/tensors.js";

export interface TextModel {
  /** Such as `float[N, 4] x, float[4, 2] w`. Inputs whose name starts with `w` become random weights. */
  readonly inputs: string;
  /** One node on each line. Those results of the main graph whose name starts with `y` are its outputs. */
  readonly nodes: string;
  /** Such as `int64[1] axes = {0}`. */
  readonly constants?: string;
  readonly functions?: string;
  readonly opset?: number;
}

export interface TextCase extends TextModel {
  /** The sizes of the named dimensions, for each feed. */
  readonly sizes?: readonly Record<string, number>[];
  /** Inputs for which small random values will not do. */
  readonly feed?: (sizes: Record<string, number>, rng: ReturnType<typeof random>) => Feed;
  readonly targets?: readonly TargetName[];
  readonly tolerance?: number;
  /** The target on which the outputs come from integer kernels, which round in their own way. */
  readonly integerKernelsOn?: TargetName;
}

export async function writeText({ inputs, nodes, constants, functions = "", opset = 21 }: TextModel) {
  const outputs = new Set(nodes.match(/\by\w*/g));
  const text = `(${inputs}) => (${[...outputs].join(", ")}) ${constants ? `<${constants}>` : ""} {${nodes}} ${functions}`;
  const path = join(scratch(), "model.onnx");
  await python("onnx_text.write", path, text, opset);
  return path;
}

export function feedsFor({
  inputs,
  feed,
  sizes = [
    { N: 2, H: 7, W: 5 },
    { N: 3, H: 4, W: 9 },
  ],
}: TextCase): Feed[] {
  const declared = [...inputs.matchAll(/(\w+)(?:\[(.*?)\])? (\w+)/g)].filter(([, , , name]) => !name.startsWith("w"));
  return sizes.map((size, seed) => {
    const rng = random(seed + 1);
    const tensors = declared.map(([, type, dims, name]) => {
      const shape = dims?.split(/, */).map((dim) => size[dim] ?? Number(dim)) ?? [];
      return [name, rng.tensor(shape, { float: "float32", double: "float64" }[type] ?? type)];
    });
    return { ...Object.fromEntries(tensors), ...feed?.(size, rng) };
  });
}

export const ints = (values: number | number[], dtype: "int64" | "int32" = "int64") =>
  Array.isArray(values) ? Tensor.of(dtype, [values.length], values) : Tensor.scalar(dtype, values);

async function expectWithinOneStep(source: string, to: TargetName, feeds: Feed[], expected: Feed[]) {
  const { output } = await convert(source, { to, output: join(scratch(), FILE_NAMES[to]) });
  for (const [call, results] of (await runFile(output, feeds)).results.entries()) {
    for (const [name, { dtype, shape, numeric }] of Object.entries(expected[call])) {
      expect(results[name], name).toMatchObject({ dtype, shape });
      const steps = results[name].numbers().map((level, i) => Math.abs(level - numeric[i]));
      expect(Math.max(...steps), name).toBeLessThanOrEqual(1);
    }
  }
}

/** Converts each case to each of its targets. */
export function replay(cases: Record<string, TextCase>): void {
  describe.each(Object.entries(cases))("%s", (_, model) => {
    const feeds = feedsFor(model);
    let [path, expected] = ["", []];
    beforeAll(async () => {
      path = await writeText(model);
      expected = (await runFile(path, feeds, { source: true })).results;
    });
    it.each(model.targets ?? (["onnx", "savedmodel", "tflite"] as const))("on %s", async (target) => {
      if (target === model.integerKernelsOn) await expectWithinOneStep(path, target, feeds, expected);
      else await expectSameAnswers(path, target, feeds, { expected, tolerance: model.tolerance });
    });
  });
}
