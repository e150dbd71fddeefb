/** Feeds a streamed model chunk by chunk, in the interpreter or in a real runtime, and holds it against the whole sequence. */
import { join } from "node:path";
import { expect } from "vitest";
import * as D from "../../src/graph/dim.js";
import { indices } from "../../src/graph/shape.js";
import { Tensor } from "../../src/graph/tensor.js";
import { convert } from "../../src/index.js";
import { checkGraph } from "../../src/ops/checker.js";
import { concatTensors, span } from "../../src/ops/slicing.js";
import { streamModel } from "../../src/passes/streaming/index.js";
import { FILE_NAMES, scratch } from "../harness/files.js";
import { interpretModel, randomFeed } from "../harness/models.js";
import { python } from "../harness/python.js";
import { expectClose, type Feed } from "../harness/tensors.js";

function partOf(feed: Feed, { inputs }, first: number, calls: number): Feed {
  const cut = inputs.map(({ name, axis, steps }) => [name, span(feed[name], axis, first * steps, calls * steps)]);
  return { ...feed, ...Object.fromEntries(cut) };
}

/** `got` holds all calls' steps, joined. */
export function expectStreamed(got: Tensor, want: Tensor, { name, axis, delay, pending }): void {
  const length = got.shape[axis] - delay;
  expect(length, `the steps of ${name}`).toBe(want.shape[axis] - pending);
  expect(span(got, axis, 0, delay).numbers().filter(Boolean), `the delay of ${name}`).toEqual([]);
  expectClose(span(got, axis, delay, length), span(want, axis, 0, length), name);
}

/** An answer for the sequence so far is checked on each call from `least` steps on. */
export function expectSameStream(
  source,
  steps: number,
  { length = 48, least = 16, target = {}, change = (feed) => feed } = {},
) {
  const { model, report } = streamModel(source, new Map([["time", steps]]), target);
  checkGraph(model.graph);
  const calls = Math.ceil(length / steps);
  const sizes = { batch: 2, time: calls * steps };
  const feed = change(randomFeed(source, sizes));
  let states = model.states.slice(source.states.length).map((name) => {
    const { dtype, shape } = model.graph.inputs[model.inputs.indexOf(name)];
    const sized = shape.map((size) => (typeof size === "number" ? size : sizes[D.nameOf(size)]));
    return [name, Tensor.generate(dtype, sized, () => 0)];
  });
  const results = indices(calls).map((call) => {
    const outputs = interpretModel(model, { ...partOf(feed, report, call, 1), ...Object.fromEntries(states) });
    states = model.states.map((name) => [name, outputs[`${name}_next`]]);
    if (report.soFar.length > 0 && (call + 1) * steps >= least) {
      const want = interpretModel(source, partOf(feed, report, 0, call + 1));
      for (const name of report.soFar) expectClose(outputs[name], want[name], `${name} after call ${call}`);
    }
    return outputs;
  });
  const want = interpretModel(source, feed);
  for (const output of report.outputs) {
    const { name, axis } = output;
    const parts = results.map((result) => result[name]);
    expectStreamed(concatTensors(parts, axis, parts[0].shape.with(axis, calls * output.steps)), want[name], output);
  }
  expect(report.outputs.length + report.soFar.length).toBeGreaterThan(0);
  return { model, report };
}

/** Converts a file, and runs the result on a whole sequence as an app would: by the summary alone. */
export async function streamedFile(source: string, to: string, feed: Feed, options, runtime = "default") {
  const summary = await convert(source, { output: join(scratch(), FILE_NAMES[to]), to, ...options });
  return { summary, outputs: await python("streams.run", summary.output, summary, feed, runtime) };
}
