// The lines that a user copies. Names from a model are quoted in all of them.
import type { TargetFormat } from "../../src/formats/registry.js";
import type { Summary } from "../../src/tasks/convert.js";
import type { Port } from "../../src/tasks/model-interface.js";
import type { Files } from "../files.js";
import type { Options } from "../worker.js";

/** What the command would be given: the folder, or the model's main file. */
export function modelName(files: Files): string {
  const paths = [...files.keys()];
  return (paths.find((path) => /\.(onnx|meta)$/i.test(path)) ?? paths[0]).split("/")[0];
}

export function outputName(source: string, target: TargetFormat): string {
  const stem = source.replace(/(\.[a-z]\w*)?(\.zip)?$/i, "").replaceAll(/[^\w-]/g, "_") || "model";
  const name = target === "savedmodel" ? `${stem}_saved_model` : `${stem}.${target}`;
  return name === source ? `${stem}_converted.${target}` : name;
}

const shellWord = (word: string) => (/^[\w.,:=/-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`);

export function commandLine(
  source: string,
  output: string,
  { dims = {}, signature, unroll, weights }: Options,
): string {
  const words = [
    ...["tensorferry", "convert", source, "-o", output],
    ...(signature ? ["--signature", signature] : []),
    ...Object.entries(dims).flatMap(([name, size]) => ["--dim", `${name}=${size}`]),
    ...(weights ? ["--weights", weights] : []),
    ...(unroll ? ["--unroll"] : []),
  ];
  return words.map(shellWord).join(" ");
}

const quoted = JSON.stringify;

function sample({ dtype, shape }: Port): string {
  const sizes = `[${shape.map((size) => (typeof size === "number" ? size : 1)).join(", ")}]`;
  return dtype === "string" ? `np.full(${sizes}, "", object)` : `np.zeros(${sizes}, "${dtype}")`;
}

const RUNTIMES: Record<TargetFormat, (path: string) => [load: string, ...run: string[]]> = {
  onnx: (path) => ["import onnxruntime", `outputs = onnxruntime.InferenceSession(${path}).run(None, inputs)`],
  savedmodel: (path) => [
    "import tensorflow as tf",
    `model = tf.saved_model.load(${path})`,
    'outputs = model.signatures["serving_default"](**{k: tf.constant(v) for k, v in inputs.items()})',
  ],
  tflite: (path) => [
    "from ai_edge_litert.interpreter import Interpreter",
    `outputs = Interpreter(${path}).get_signature_runner()(**inputs)`,
  ],
  circle: (path) => ["from onert import infer", `outputs = infer.session(${path}).infer(list(inputs.values()))`],
};

export function pythonLines({ to, output, inputs, state }: Summary & { output: string }): string {
  const [load, ...run] = RUNTIMES[to](quoted(output));
  const entries = inputs.map((port) => `${quoted(port.name)}: ${sample(port)}`);
  return [
    "import numpy as np",
    load,
    "",
    entries.length > 1 ? `inputs = {\n${entries.map((entry) => `    ${entry},\n`).join("")}}` : `inputs = {${entries}}`,
    ...run,
    ...state.map(({ input, output }) => `# In the next call, feed the output ${quoted(output)} as ${quoted(input)}.`),
  ].join("\n");
}
