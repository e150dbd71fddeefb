/** ONNX has keys with values, and a few fields of its own, which other formats get under these keys. */
import type { ModelProto } from "onnx-buf";
import type { Annotation } from "../../graph/graph.js";
import { annotatedText, textAnnotation } from "../metadata.js";

const KEYS = {
  docString: "onnx.doc_string",
  domain: "onnx.domain",
  version: "onnx.model_version",
  graphDoc: "onnx.graph.doc_string",
};

export function readMetadata({ metadataProps, docString, domain, modelVersion, graph }: ModelProto): Annotation[] {
  const fields = [
    [KEYS.docString, docString],
    [KEYS.domain, domain],
    [KEYS.version, modelVersion ? String(modelVersion) : ""],
    [KEYS.graphDoc, graph?.docString ?? ""],
  ];
  return [
    ...metadataProps.map(({ key, value }) => textAnnotation(key, value)),
    ...fields.flatMap(([key, text]) => (text ? textAnnotation(key, text) : [])),
  ];
}

/** The fields of a ModelProto, and the description of its graph. */
export function metadataFields(metadata: readonly Annotation[]) {
  const texts = new Map(metadata.map((annotation) => [annotation.name, annotatedText(annotation) ?? ""]));
  const take = (key: string, form = /^/) => {
    const text = texts.get(key);
    return text !== undefined && form.test(text) && texts.delete(key) ? text : undefined;
  };
  const graphDoc = take(KEYS.graphDoc);
  const version = take(KEYS.version, /^-?\d{1,18}$/);
  const own = {
    docString: take(KEYS.docString),
    domain: take(KEYS.domain),
    modelVersion: version ? BigInt(version) : undefined,
  };
  return { graphDoc, fields: { ...own, metadataProps: Array.from(texts, ([key, value]) => ({ key, value })) } };
}
