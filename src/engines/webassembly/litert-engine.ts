import type { TensorType } from "../../formats/tflite/schema/options.js";
import type { Engine } from "../engine.js";
import { liteRtFiles } from "./files.js";
import { type LiteRtJob, MISSING_OP } from "./litert-job.js";
import { openInWebAssembly } from "./open.js";

/** What the harness can copy. */
const PORT_TYPES = new Set<TensorType | "UNKNOWN">([
  "FLOAT32",
  "INT8",
  "INT16",
  "INT32",
  "INT64",
  "UINT8",
  "UINT32",
  "BOOL",
]);

export const liteRtEngine: Engine = async (file, role) => {
  if (file.format !== "tflite") return undefined;
  const [{ decodeModel, hasFlexOps }, { chooseEntry }] = await Promise.all([
    import("../../formats/tflite/schema/decode.js"),
    import("../../formats/tflite/read/signature.js"),
  ]);
  const { folder, file: name } = file.source;
  const decoded = decodeModel({ name, size: folder.size(name), read: (at, length) => folder.read(name, at, length) });
  const entry = chooseEntry(decoded, { signature: file.options.signature });
  const { tensors } = decoded.subgraphs[entry.subgraph];
  const types = [...entry.inputs, ...entry.outputs].map(({ tensor }) => tensors[tensor].type);
  const foreign = types.find((type) => !PORT_TYPES.has(type));
  const model = await file.modelIfSupported();

  let obstacle: string | undefined;
  if (foreign) obstacle = `it cannot pass ${foreign.toLowerCase()} in or out`;
  else if (hasFlexOps(decoded)) obstacle = "it has no Flex ops";
  else if (model?.states.length) obstacle = "it can neither take nor give the state that the model keeps";
  return openInWebAssembly(file, role, {
    runtime: "LiteRT",
    files: liteRtFiles,
    obstacle,
    limits: MISSING_OP,
    job: (): LiteRtJob => ({ file: folder.read(name), entry }),
  });
};
