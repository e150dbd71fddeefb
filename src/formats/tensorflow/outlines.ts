/** Tells TensorFlow's protobufs apart. A file that is cut off still has to be known, so one sign is enough. */
import type { Outline } from "../outline.js";

const NODE = { name: 1, op: 2 };
const GRAPH = { node: 1 };
const META_INFO = { opList: 2, tags: 4 };
const META_GRAPH = { metaInfo: 1, graph: 2 };
const SAVED_MODEL = { schemaVersion: 1, metaGraph: 2 };
/** In an OpList, the first op; in that, its name. */
const FIRST = 1;

const isOpName = (text = "") => /^[A-Za-z_][\w>.-]*$/.test(text);

export function isGraph(graph: Outline | undefined): boolean {
  const node = graph?.message(GRAPH.node);
  return Boolean(node?.text(NODE.name)) && isOpName(node?.text(NODE.op));
}

export function isMetaGraph(meta: Outline | undefined): boolean {
  const info = meta?.message(META_GRAPH.metaInfo);
  const hasTag = /^\w[ -~]*$/.test(info?.text(META_INFO.tags) ?? "");
  const listsOps = isOpName(info?.message(META_INFO.opList)?.message(FIRST)?.text(FIRST));
  return hasTag || listsOps || isGraph(meta?.message(META_GRAPH.graph));
}

export function isSavedModel(model: Outline): boolean {
  const meta = model.message(SAVED_MODEL.metaGraph);
  return meta !== undefined && (model.integer(SAVED_MODEL.schemaVersion) === 1 || isMetaGraph(meta));
}
