import { refuse } from "../../../../graph/errors.js";
import type { Lowering } from "../../../../passes/capabilities.js";

/** Numeric tables, buckets and hashes are decomposed. The builtin hash tables are resources, so strings have no form. */
export const refuseFeatures: Lowering = (_, call) => {
  if (call.op === "custom") return refuse(`the custom op ${call.attrs.name} can be kept only in ONNX`);
  const readsStrings =
    call.op === "lookup" || call.op === "hash_bucket" || call.op === "keyed_hash_bucket" || call.op === "hash_cross";
  if (!readsStrings || call.inputs.every(({ dtype }) => dtype !== "string")) return undefined;
  return refuse(
    "the builtin ops cannot look up or hash strings",
    "Convert to ONNX or a SavedModel, or cut the graph behind this node with --inputs",
  );
};
