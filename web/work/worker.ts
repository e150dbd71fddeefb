// Does the work away from the page, which stays responsive and cancels by ending this worker.
import { zipSync } from "fflate";
import { convert, verify } from "../../src/bytes.js";
import { formatNamed } from "../../src/formats/registry.js";
import type { Model } from "../../src/graph/graph.js";
import { type ConvertOptions, convertBytes } from "../../src/tasks/convert-bytes.js";
import { describeError, type ErrorDescription, VerificationError } from "../../src/tasks/errors.js";
import { inspectModel } from "../../src/tasks/inspect.js";
import { openBytes, openOutput } from "../../src/tasks/open-bytes.js";
import type { Verification } from "../../src/tasks/verify.js";
import type { Files } from "../files.js";
import { coreDiagram } from "../graph/diagrams/core.js";
import type { Options } from "../options.js";
import { diagramOfFile } from "./diagrams.js";
import { describeFormats } from "./formats.js";
import { bytesOf, type Choice, load, missingPath, openFiles } from "./opening.js";
import { pythonLines } from "./python.js";

export interface Failure extends ErrorDescription {
  /** A file that the model needs, by its path from the model's folder. */
  missing?: string;
}

export type Reply<Result> = { step: string } | { result: Result } | { failure: Failure };

const AS_READ = "The model as it was read, in tensorferry's own ops.";
const AS_OPTIMISED = "The optimised model in tensorferry's own ops. The file's ops differ in their names and number.";

const onProgress = (step: string) => postMessage({ step });

const blobOf = (bytes: Uint8Array) => new Blob([bytes as Uint8Array<ArrayBuffer>]);

async function libraryOptions({ calibration: file, ...options }: Options): Promise<ConvertOptions> {
  const calibrate = file && [{ label: file.name, bytes: new Uint8Array(await bytesOf(file, file.name)) }];
  return { ...options, calibrate, onProgress };
}

const tasks = {
  async inspect({ files, choice: given }: { files: Files; choice?: Choice }) {
    const { source, choice, name } = await openFiles(files, given);
    const inspection = await inspectModel(source, { ...choice, onProgress });
    const model = await source.model().catch(() => undefined);
    const diagram = (await diagramOfFile(source)) ?? (model && coreDiagram(model, AS_READ));
    return { ...inspection, ...describeFormats(inspection), name, choice, diagram };
  },

  async convert({ files, options }: { files: Files; options: Options }) {
    const source = await openBytes(await load(files), options);
    const models: Model[] = [];
    const { files: written, ...summary } = await convertBytes(
      source,
      { ...(await libraryOptions(options)), errorByLayer: true },
      { lowered: (model) => models.push(model) },
    );
    const [lowered] = models;
    const { output } = summary;
    const single = written.size === 1 && written.get(output);
    const download = single
      ? { name: output, blob: blobOf(single) }
      : { name: `${output}.zip`, blob: blobOf(zipSync(Object.fromEntries(written), { level: 0 })) };
    const diagram = (await diagramOfFile(await openOutput(written, output))) ?? coreDiagram(lowered, AS_OPTIMISED);
    onProgress("Finding inputs that the model takes");
    return {
      ...summary,
      label: formatNamed(summary.to).label,
      python: pythonLines(summary, lowered),
      diagram,
      download,
    };
  },

  async verify({ files, converted, options }: { files: Files; converted: Blob; options: Options }) {
    const settings = await libraryOptions(options);
    const source = await load(files);
    if (!settings.calibrate) return verify(source, await converted.arrayBuffer(), settings);
    // Only a conversion knows which samples were held out, and it gives the same bytes each time.
    return convert(source, { ...settings, verify: true }).then(
      ({ verification }) => verification as Verification,
      (error) => (error instanceof VerificationError ? error.verification : Promise.reject(error)),
    );
  },
};

export type Task = keyof typeof tasks;
export type Request<T extends Task> = Parameters<(typeof tasks)[T]>[0];
export type Result<T extends Task> = Awaited<ReturnType<(typeof tasks)[T]>>;
export type OpenModel = Result<"inspect">;

addEventListener("message", ({ data }: MessageEvent<{ task: Task; request: Request<"verify"> }>) =>
  tasks[data.task](data.request).then(
    (result) => postMessage({ result }),
    (error) => postMessage({ failure: { ...describeError(error), missing: missingPath(error) } }),
  ),
);
