/** The custom ops that stock models have, and TensorFlow's own ops, which TFLite calls Flex ops. */
import { ensure, Refusal, refuse } from "../../../../graph/errors.js";
import type { Value } from "../../../../graph/graph.js";
import type { OneOrMore } from "../../../../ops/definition.js";
import { FLEX, hasFlexOps, type ModelFile } from "../../schema/decode.js";
import { allInputs, type Operator } from "../ops/table.js";
import { detectionPostProcess } from "./detection.js";
import { stringsIn } from "./flexbuffer.js";
import { mediaPipeOps } from "./mediapipe.js";

export type CustomTranslator = (node: Operator, options: Uint8Array) => OneOrMore<Value>;

const KNOWN = new Map<string, CustomTranslator>(
  Object.entries({ ...mediaPipeOps, TFLite_Detection_PostProcess: detectionPostProcess }),
);

export const customOpNames: readonly string[] = [...KNOWN.keys()];

/** Gives a custom op's translator, or why there is none. */
export type CustomOps = (name: string) => CustomTranslator | Refusal;

/** TensorFlow's translators are loaded only for a file that needs them. */
export async function customOpsOf(file: ModelFile): Promise<CustomOps> {
  const tensorflow = hasFlexOps(file) ? await import("../../../tensorflow/embedded.js") : undefined;
  return (name) => {
    if (!tensorflow || !name.startsWith(FLEX)) {
      const remedy = "If it only prepares inputs or reworks outputs, leave it out with --inputs or --outputs";
      return KNOWN.get(name) ?? new Refusal("this custom op is not supported", remedy);
    }
    if (!tensorflow.hasTranslator(name.slice(FLEX.length)))
      return new Refusal("this op of TensorFlow's is not supported");
    return (node, options) => {
      const [, definition] = stringsIn(options);
      ensure(definition, "its options are damaged");
      const embedded = tensorflow.decodeNode(definition);
      const note = (sentence: string) => node.note(sentence);
      // The ops that are left to TensorFlow are too few for a guard to cost much.
      const results = tensorflow.translateNode(node.b, embedded, allInputs(node), {
        note,
        options: { allowEmpty: true },
      });
      return results.length < node.outputCount ? refuse(`output ${results.length} is not supported`) : results;
    };
  };
}
