import { formats, type TargetFormat, writableFormats } from "../formats/registry.js";
import type { OpName } from "../graph/graph.js";
import { OPS } from "../ops/index.js";

type Ways = Record<TargetFormat, "native" | "rewritten">;

export interface OpSupport {
  /** The ops or layers that each reader takes, by their format's names. */
  readers: { name: string; ops: readonly string[] }[];
  /** The targets, in the order of each core op's `targets`. */
  formats?: { name: TargetFormat; label: string }[];
  /**
   * The core ops. A target writes a `native` op as it is. It gets a `rewritten` one through other ops, and refuses
   * the uses of it that have no such form.
   */
  core: { name: string; targets: Ways }[];
}

export async function listOps(): Promise<OpSupport> {
  const readers = new Set(formats.map(({ sourceOps }) => sourceOps));
  const tables = await Promise.all(
    writableFormats.map(async ({ name, output }) => {
      const target = await output.target({});
      return { name, ops: target.capabilities({}).ops };
    }),
  );
  const waysOf = (op: OpName) =>
    Object.fromEntries(tables.map(({ name, ops }) => [name, ops[op] ? "native" : "rewritten"])) as Ways;
  return {
    readers: await Promise.all(Array.from(readers, async ({ name, list }) => ({ name, ops: await list() }))),
    formats: writableFormats.map(({ name, label }) => ({ name, label })),
    core: (Object.keys(OPS) as OpName[]).sort().map((name) => ({ name, targets: waysOf(name) })),
  };
}
