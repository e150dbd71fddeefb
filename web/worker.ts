// Does the work away from the page, which stays responsive and cancels by ending this worker.
import { zipSync } from "fflate";
import { verify } from "../src/bytes.js";
import { type ConvertOptions, convertBytes } from "../src/tasks/convert-bytes.js";
import { describeError } from "../src/tasks/errors.js";
import { inspectModel } from "../src/tasks/inspect.js";
import { openBytes } from "../src/tasks/open-bytes.js";
import type { Files } from "./files.js";
import { describeFormats, describeOutput } from "./formats.js";
import { type Diagram, diagramOf } from "./graph/diagram.js";

export type Options = Pick<ConvertOptions, "to" | "output" | "dims" | "signature" | "unroll" | "weights">;

export type Reply<Result> = { step: string } | { result: Result } | { error: string };

const onProgress = (step: string) => postMessage({ step });

async function load(files: Files): Promise<Map<string, ArrayBuffer>> {
  return new Map(
    await Promise.all(Array.from(files, async ([path, blob]) => [path, await blob.arrayBuffer()] as const)),
  );
}

const blobOf = (bytes: Uint8Array) => new Blob([bytes as Uint8Array<ArrayBuffer>]);

const tasks = {
  async inspect({ files, options }: { files: Files; options: Options }) {
    const source = await openBytes(await load(files), options);
    const inspection = await inspectModel(source, { ...options, onProgress });
    const model = await source.modelIfSupported();
    return { ...inspection, ...describeFormats(inspection), diagram: model && diagramOf(model) };
  },

  async convert({ files, options }: { files: Files; options: Options }) {
    let diagram: Diagram = [];
    const source = await openBytes(await load(files), options);
    const { files: written, ...summary } = await convertBytes(
      source,
      { ...options, onProgress },
      {
        lowered(model) {
          diagram = diagramOf(model);
        },
      },
    );
    const single = written.size === 1 && written.get(summary.output);
    const download = single
      ? { name: summary.output, blob: blobOf(single) }
      : { name: `${summary.output}.zip`, blob: blobOf(zipSync(Object.fromEntries(written), { level: 0 })) };
    return { ...summary, ...describeOutput(summary), diagram, download };
  },

  async verify({ files, converted, options }: { files: Files; converted: Blob; options: Options }) {
    return verify(await load(files), await converted.arrayBuffer(), { ...options, onProgress });
  },
};

export type Task = keyof typeof tasks;
export type Request<T extends Task> = Parameters<(typeof tasks)[T]>[0];
export type Result<T extends Task> = Awaited<ReturnType<(typeof tasks)[T]>>;

addEventListener("message", ({ data }: MessageEvent<{ task: Task; request: Request<"verify"> }>) =>
  tasks[data.task](data.request).then(
    (result) => postMessage({ result }),
    (error) => postMessage({ error: describeError(error).message }),
  ),
);
