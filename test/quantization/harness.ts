/** Quantises small models step by step, with the interpreter in the place of ONNX Runtime, so that a test can choose the plan. */
import { appendFileSync } from "node:fs";
import { join } from "node:path";
import { Tensor } from "../../src/graph/tensor.js";
import { interpret } from "../../src/interpreter/interpreter.js";
import { withAnyLoop } from "../../src/passes/capabilities.js";
import { loweringFor, prepare } from "../../src/passes/pipeline.js";
import { applyPlan } from "../../src/passes/quantization/apply-plan.js";
import { choicesFor } from "../../src/passes/quantization/choices.js";
import { formingLayers } from "../../src/passes/quantization/form-layers.js";
import { floatsOf, levelsOf } from "../../src/passes/quantization/grid.js";
import { withIntegerPorts } from "../../src/passes/quantization/integer-ports.js";
import { Network } from "../../src/passes/quantization/network.js";
import { runPasses } from "../../src/passes/runner.js";
import { calibrate } from "../../src/tasks/quantize/calibrate.js";
import { Reference } from "../../src/tasks/quantize/reference.js";
import { scratch } from "../harness/files.js";
import { runFile } from "../harness/runtimes.js";
import type { Feed } from "../harness/tensors.js";

const interpreted = (graph, use) => use(async (inputs) => [...interpret(graph, inputs)]);
const interpreter: never = { step() {}, withSource: interpreted, withLowered: interpreted } as never;

export async function calibrated(model, capabilities, feeds: Feed[], { integerPorts = false } = {}) {
  const lowered = runPasses(prepare(model, capabilities), formingLayers);
  const samples = { count: feeds.length, unstated: [], at: (i) => new Map(Object.entries(feeds[i])) };
  const reference = await Reference.of(model, lowered.graph, [samples], interpreter);
  const network = new Network(lowered.graph, capabilities.integers, { states: reference.states, integerPorts });
  const calibration = await calibrate(network, reference, interpreter, { scales: true });
  return { lowered, reference, network, calibration, choices: choicesFor(network, calibration) };
}

/** The model with every kernel in this width that can have it. */
export async function inWidth(model, capabilities, feeds: Feed[], width: "int8" | "int16") {
  const integerPorts = !!capabilities.integers.onlyIntegers;
  const { lowered, network, calibration, choices } = await calibrated(model, capabilities, feeds, { integerPorts });
  const has16 = choices.every(({ wide }) => wide) && width === "int16";
  const precisionOf = ({ obstacle, wide }) =>
    wide && (has16 || (obstacle && obstacle !== "accumulates")) ? wide : "int8";
  const precisions = new Map(choices.map((choice) => [choice.kernel, precisionOf(choice)]));
  const paired = {
    ...lowered,
    graph: applyPlan(network, calibration, { precisions, floatWeights: new Set(), rounded: [] }),
  };
  const afterwards = withAnyLoop(capabilities);
  return runPasses(integerPorts ? withIntegerPorts(paired) : paired, [loweringFor(afterwards)]);
}

export async function writeLowered(model, { target, options, format }): Promise<string> {
  const path = join(scratch(), `model.${format}`);
  const { files } = await target.write(model, `model.${format}`, options);
  for (const chunk of files[0].chunks) appendFileSync(path, chunk instanceof Tensor ? chunk.bytes() : chunk);
  return path;
}

/** Runs a file as an app would: it rounds the inputs that have a scale, and scales such outputs. */
export async function runInFloats(path: string, ports, feeds: Feed[], runner?: string) {
  const mapped = (feed: Feed, list, convert) =>
    Object.fromEntries(
      list.map(({ name, dtype, scale, zeroPoint }) => [
        name,
        scale ? convert(feed[name], { dtype, scale, zero: zeroPoint }) : feed[name],
      ]),
    );
  const run = await runFile(
    path,
    feeds.map((feed) => mapped(feed, ports.inputs, levelsOf)),
    { runner },
  );
  return { ...run, results: run.results.map((result) => mapped(result, ports.outputs, floatsOf)) };
}

/** The signal's variance over the error's power, of one output over all calls. */
export function decibels(got: Feed[], want: Feed[], name: string, keep = (_index: number) => true): number {
  const [x, y] = [got, want].map((calls) => calls.flatMap((call) => call[name].numbers().filter((_, i) => keep(i))));
  const mean = (values: number[]) => values.reduce((sum, value) => sum + value, 0) / values.length;
  const variance = mean(y.map((value) => value ** 2)) - mean(y) ** 2;
  return 10 * Math.log10(variance / mean(y.map((value, i) => (value - x[i]) ** 2)));
}
