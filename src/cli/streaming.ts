import type { Streaming } from "../index.js";
import type { ModelInterface } from "../tasks/model-interface.js";
import { formatCount, table } from "./terminal.js";

function describeOutput({ steps, axis, delay, pending }: Streaming["outputs"][number]): string {
  const timing = delay === 0 ? "no delay" : `a delay of ${formatCount(delay, "step")}`;
  const end =
    pending === 0 ? "" : `; the last ${pending === 1 ? "step comes" : `${pending} come`} only with more input`;
  return `gives ${formatCount(steps, "step")} on axis ${axis}, with ${timing}${end}`;
}

export function describeStreaming({ inputs, outputs, soFar }: Streaming, states: ModelInterface["state"]): string[] {
  const subject = states.length === 1 ? "the state" : `the ${states.length} states`;
  const from = states.some(({ start }) => start) ? "zero, unless a note says otherwise" : "zero";
  return [
    "On each call:",
    ...table([
      ...inputs.map(({ name, steps, axis }) => [name, `takes ${formatCount(steps, "step")} on axis ${axis}`]),
      ...outputs.map((output) => [output.name, describeOutput(output)]),
      ...soFar.map((name) => [name, "gives the answer for the sequence so far"]),
    ]),
    ...(states.length > 0 ? [`Start ${subject} at ${from}, and feed each NAME_next back as NAME.`] : []),
  ];
}
