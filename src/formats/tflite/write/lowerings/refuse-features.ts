import { refuse } from "../../../../graph/errors.js";
import type { Lowering } from "../../../../passes/capabilities.js";

// biome-ignore format: a list of names
const READ_STRINGS = new Set([
  "lookup", "hash_bucket", "keyed_hash_bucket", "hash_cross", "string_bytes", "change_case", "regex_replace", "regex_match",
  "string_split", "string_concat", "string_join", "code_point",
]);

/** Numeric tables, buckets and hashes are decomposed. The builtin hash tables are resources, so strings have no form. */
export const refuseFeatures: Lowering = (_, call) => {
  if (call.op === "custom") return refuse(`the custom op ${call.attrs.name} can be kept only in ONNX`);
  if (!READ_STRINGS.has(call.op) || call.inputs.every(({ dtype }) => dtype !== "string")) return undefined;
  return refuse(
    "the builtin ops cannot look up, hash or split strings",
    "Convert to ONNX or a SavedModel, or cut the graph behind this node with --inputs",
  );
};
