import { InvalidModelError, UsageError } from "../../../graph/errors.js";
import type { ReadOptions } from "../../format.js";
import type { MetaGraphDef, SignatureDef, TensorInfo } from "../schema/generated/tensorflow_pb.js";
import { shapeOf } from "../tensors.js";
import { type Endpoint, listed } from "./endpoints.js";
import { parsePort } from "./routine.js";

export const INIT_SIGNATURE = "__saved_model_init_op";
const DEFAULT_SIGNATURE = "serving_default";

const tagsOf = (meta: MetaGraphDef) => (meta.metaInfoDef?.tags ?? []).toSorted().join(",");

/** The one that has exactly these tags; by default the only one, or else the one for serving. */
export function chooseMetaGraph(metas: readonly MetaGraphDef[], tag: string | undefined): MetaGraphDef {
  if (tag === undefined && metas.length === 1) return metas[0];
  const wanted = [...new Set((tag ?? "serve").split(","))]
    .map((part) => part.trim())
    .sort()
    .join(",");
  const found = metas.find((meta) => tagsOf(meta) === wanted);
  if (found) return found;
  const problem = tag === undefined ? "The model has several meta graphs" : `No meta graph has the tags "${tag}"`;
  throw new UsageError(`${problem}. Choose one with --tag: ${listed(metas.map(tagsOf))}`);
}

export function signatureNames({ signatureDef }: MetaGraphDef): string[] {
  return signatureDef
    .map(({ key }) => key)
    .filter((key) => !key.startsWith("__saved_model_"))
    .sort();
}

/** The one asked for; by default the only one, or else `serving_default`. */
export function chooseSignature(meta: MetaGraphDef, { signature }: ReadOptions): SignatureDef | undefined {
  const names = signatureNames(meta);
  if (signature === undefined && names.length === 0) return undefined;
  const wanted = signature ?? (names.length === 1 ? names[0] : DEFAULT_SIGNATURE);
  if (names.includes(wanted)) return meta.signatureDef.find(({ key }) => key === wanted)?.value;
  const problem =
    signature === undefined ? "The model has several signatures" : `The model has no signature "${signature}"`;
  throw new UsageError(
    names.length > 0 ? `${problem}. Choose one with --signature: ${listed(names)}` : `${problem}, nor any other`,
  );
}

/** A sparse or ragged tensor becomes one endpoint for each of the tensors that it is made of. */
function endpointsFor(name: string, { encoding, dtype, tensorShape }: TensorInfo): Endpoint[] {
  switch (encoding.case) {
    case "name":
      return [{ name, port: parsePort(encoding.value), shape: shapeOf(tensorShape), type: dtype }];
    case "cooSparse":
      return [
        { name: `${name}_indices`, port: parsePort(encoding.value.indicesTensorName) },
        { name: `${name}_values`, port: parsePort(encoding.value.valuesTensorName), type: dtype },
        { name: `${name}_dense_shape`, port: parsePort(encoding.value.denseShapeTensorName) },
      ];
    case "compositeTensor":
      return encoding.value.components.flatMap((part, index) => endpointsFor(`${name}_${index}`, part));
    default:
      throw new InvalidModelError(`The signature does not say which tensor "${name}" is`);
  }
}

/** A signature's keys have no order, so they are sorted. */
export function endpointsOf(signature: SignatureDef, side: "inputs" | "outputs"): Endpoint[] {
  return signature[side]
    .toSorted((a, b) => (a.key < b.key ? -1 : 1))
    .flatMap(({ key, value }) => (value ? endpointsFor(key, value) : []));
}
