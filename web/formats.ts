// What the page shows of the formats, as plain data. The worker sends it, so the main thread holds no format's code.
import { formatNamed, type TargetFormat } from "../src/formats/registry.js";
import type { Summary } from "../src/tasks/convert.js";
import type { Inspection } from "../src/tasks/inspect.js";
import type { Port } from "../src/tasks/model-interface.js";

function describeTarget(name: TargetFormat) {
  const { label, extensions, folder, output } = formatNamed(name);
  return { label, options: output.options, suffix: folder ? `_${folder.name}` : `.${extensions[0]}` };
}

export function describeFormats({ format, targets }: Inspection) {
  // The first single file of another format: ONNX, or TFLite for an ONNX model.
  const suggested = targets.find((target) => target.format !== format && !formatNamed(target.format).folder);
  return {
    label: formatNamed(format).label,
    targets: targets.map((verdict) => ({
      ...verdict,
      ...describeTarget(verdict.format),
      isSuggested: verdict === suggested,
    })),
  };
}

export function describeOutput(summary: Summary & { output: string }) {
  return { label: formatNamed(summary.to).label, python: pythonLines(summary) };
}

const quoted = JSON.stringify;

function sample({ dtype, shape }: Port): string {
  const sizes = `[${shape.map((size) => (typeof size === "number" ? size : 1)).join(", ")}]`;
  return dtype === "string" ? `np.full(${sizes}, "", object)` : `np.zeros(${sizes}, "${dtype}")`;
}

/** Lines that a user copies. Names from a model are quoted in them. */
function pythonLines({ to, output, inputs, state }: Summary & { output: string }): string {
  const { python } = formatNamed(to).output;
  const entries = inputs.map((port) => `${quoted(port.name)}: ${sample(port)}`);
  return [
    "import numpy as np",
    python.imports,
    "",
    entries.length > 1 ? `inputs = {\n${entries.map((entry) => `    ${entry},\n`).join("")}}` : `inputs = {${entries}}`,
    ...python.run(quoted(output)),
    ...state.map(({ input, output }) => `# In the next call, feed the output ${quoted(output)} as ${quoted(input)}.`),
  ].join("\n");
}
