import { InvalidModelError, UsageError } from "../../../graph/errors.js";
import type { Model } from "../../../graph/graph.js";
import { MissingFileError, watched } from "../../folder.js";
import type { Reader, ReadOptions, Source } from "../../format.js";
import { Bundle } from "../bundle/bundle.js";
import { createChecksum } from "../bundle/checksum.js";
import { decode } from "../decode.js";
import { readMetadata } from "../metadata.js";
import {
  AssetFileDefSchema,
  GraphDefSchema,
  type MetaGraphDef,
  MetaGraphDefSchema,
  type NodeDef,
  SavedModelSchema,
} from "../schema/generated/tensorflow_pb.js";
import { Attributes } from "./attributes.js";
import { capturedKeys } from "./captures.js";
import { chooseEndpoints } from "./endpoints.js";
import { withoutFrames } from "./frames.js";
import { Library } from "./library.js";
import { type Port, parseNodes, parsePort } from "./routine.js";
import { readProgram } from "./session.js";
import { chooseMetaGraph, chooseSignature, endpointsOf, INIT_SIGNATURE, signatureNames } from "./signatures.js";

export { supportedOps } from "./translators.js";

/** The first of these that a meta graph has holds the ops that fill its tables. */
const INIT_COLLECTIONS = ["saved_model_main_op", "legacy_init_op", "table_initializer"];
const FILLS_TABLE = /^(InitializeTable|LookupTableImport)/;

const FIRST_WITH_SCALAR_PLACEHOLDERS = 22;

/** Before TensorFlow 1.2, a placeholder whose shape was not fully known was saved with an empty one. */
function dropEmptyShape(node: NodeDef): void {
  if (node.op !== "Placeholder" || new Attributes(node.name, node.attr).shape("shape")?.length !== 0) return;
  node.attr = node.attr.filter(({ key }) => key !== "shape");
}

function parseGraph(bytes: Uint8Array, file: string) {
  const { node, library, versions } = decode(GraphDefSchema, bytes, file);
  if (node.length === 0) throw new InvalidModelError(`${file} holds no graph`);
  if (versions && versions.producer > 0 && versions.producer < FIRST_WITH_SCALAR_PLACEHOLDERS)
    node.forEach(dropEmptyShape);
  return { nodes: parseNodes(node), library: new Library(library?.function ?? []) };
}

const collection = (meta: MetaGraphDef, name: string) =>
  meta.collectionDef.find(({ key }) => key === name)?.value?.kind;

function initOps(meta: MetaGraphDef): string[] {
  const signature = meta.signatureDef.find(({ key }) => key === INIT_SIGNATURE)?.value;
  if (signature) return endpointsOf(signature, "outputs").map(({ port }) => port.node);
  const found = INIT_COLLECTIONS.map((name) => collection(meta, name)).find((kind) => kind?.case === "nodeList");
  return found?.value.value.map((name) => parsePort(name).node) ?? [];
}

function assetPaths(meta: MetaGraphDef, file: string): [Port, string][] {
  const old = collection(meta, "saved_model_assets");
  const collected =
    old?.case === "anyList" ? old.value.value.map(({ value }) => decode(AssetFileDefSchema, value, file)) : [];
  return [...meta.assetFileDef, ...collected].flatMap(({ tensorInfo, filename }): [Port, string][] =>
    tensorInfo?.encoding.case === "name" ? [[parsePort(tensorInfo.encoding.value), `assets/${filename}`]] : [],
  );
}

/** `prefix` names the checkpoint. A model without variables may have none. */
async function readMetaGraph(
  { folder, file }: Source,
  meta: MetaGraphDef,
  prefix: string,
  options: ReadOptions,
): Promise<Model> {
  const { nodes, library } = parseGraph(meta.graphDef, file);
  const chosen = chooseSignature(meta, options);
  const signature = chosen && { inputs: endpointsOf(chosen, "inputs"), outputs: endpointsOf(chosen, "outputs") };
  const endpoints = chooseEndpoints(nodes, signature, options, false);

  const hasVariables = [...nodes.values()].some(({ op }) =>
    /^(Variable(V2)?$|VarHandleOp$|Mutable.*HashTable)/.test(op),
  );
  const saver = hasVariables ? meta.saverDef : undefined;
  if (saver && !folder.has(`${prefix}.index`)) {
    const old = folder.has(prefix) ? ". The checkpoint has the format of TensorFlow 0.11: load and save it again" : "";
    throw new MissingFileError(`${prefix}.index`, `${prefix}.index is missing, so the model has no weights${old}`);
  }
  const bundle = saver && new Bundle(folder, prefix, await createChecksum());
  const definitions = meta.metaInfoDef?.strippedOpList?.op ?? [];
  const paths = assetPaths(meta, file);
  if (saver) paths.push([parsePort(saver.filenameTensorName), prefix]);
  const setup = [...(saver ? [parsePort(saver.restoreOpName).node] : []), ...initOps(meta)];
  const captured = bundle &&
    meta.objectGraphDef.length > 0 && {
      handles: [...nodes.values()].filter(({ op }) => op === "VarHandleOp").map(({ name }) => parsePort(name)),
      keys: () => capturedKeys(nodes.values(), meta.objectGraphDef, bundle),
    };
  return readProgram({
    folder,
    options,
    library,
    definitions,
    bundle,
    captured: captured || undefined,
    nodes: withoutFrames(nodes),
    endpoints,
    paths,
    setup,
  });
}

function metaGraphsOf({ folder, file }: Source): MetaGraphDef[] {
  if (!folder.has(file)) {
    const text = folder.has(`${file}txt`) ? ". Its text form cannot be read: save the model without as_text" : "";
    throw new InvalidModelError(`The folder has no ${file}${text}`);
  }
  const { metaGraphs } = decode(SavedModelSchema, folder.read(file), file);
  if (metaGraphs.length === 0) throw new InvalidModelError(`${file} holds no graph`);
  return metaGraphs;
}

export const readSavedModel: Reader = async (source, options) => {
  const meta = chooseMetaGraph(metaGraphsOf(source), options.tag);
  const read = new Set<string>();
  const folder = watched(source.folder, (path) => read.add(path));
  const model = await readMetaGraph({ ...source, folder }, meta, "variables/variables", options);
  return { ...model, metadata: readMetadata(source.folder, read) };
};

/** The signatures of each of a SavedModel's meta graphs. */
export function listSignatures(source: Source): { tags: string[]; signatures: string[] }[] {
  return metaGraphsOf(source).map((meta) => ({ tags: meta.metaInfoDef?.tags ?? [], signatures: signatureNames(meta) }));
}

/** `PREFIX.meta`, beside `PREFIX.index` and the shards. */
export const readCheckpoint: Reader = async (source, options) => {
  const meta = decode(MetaGraphDefSchema, source.folder.read(source.file), source.file);
  return readMetaGraph(source, chooseMetaGraph([meta], options.tag), source.file.replace(/\.meta$/, ""), options);
};

export const readGraphDef: Reader = async ({ folder, file }, options) => {
  if (options.tag !== undefined || options.signature !== undefined) {
    throw new UsageError("A GraphDef has no tags or signatures. Use --inputs and --outputs");
  }
  const { nodes, library } = parseGraph(folder.read(file), file);
  const endpoints = chooseEndpoints(nodes, undefined, options, true);
  const setup = [...nodes.values()].filter(({ op }) => FILLS_TABLE.test(op)).map(({ name }) => name);
  return readProgram({
    folder,
    options,
    library,
    definitions: [],
    bundle: undefined,
    nodes: withoutFrames(nodes),
    endpoints,
    paths: [],
    setup,
  });
};
