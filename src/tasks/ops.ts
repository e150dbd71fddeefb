import { sourceOps, type TargetFormat, targetFormats, targets } from "../formats/registry.js";
import type { OpName } from "../graph/graph.js";
import { OPS } from "../ops/index.js";

export interface OpSupport {
  /** The ops or layers that each reader takes, by their format's names. */
  readers: { name: string; ops: readonly string[] }[];
  /**
   * The core ops. A target writes a `native` op as it is. It gets a `rewritten` one through other ops, and refuses
   * the uses of it that have no such form.
   */
  core: { name: string; targets: Record<TargetFormat, "native" | "rewritten"> }[];
}

export async function listOps(): Promise<OpSupport> {
  const readers = Object.entries(sourceOps).map(async ([name, load]) => ({ name, ops: await load() }));
  const [onnx, savedmodel, tflite, circle] = await Promise.all(
    targetFormats.map(async (format) => {
      const { ops } = (await targets[format]()).capabilities({});
      return (name: OpName) => (ops[name] ? ("native" as const) : ("rewritten" as const));
    }),
  );
  const core = (Object.keys(OPS) as OpName[]).sort().map((name) => ({
    name,
    targets: { onnx: onnx(name), savedmodel: savedmodel(name), tflite: tflite(name), circle: circle(name) },
  }));
  return { readers: await Promise.all(readers), core };
}
