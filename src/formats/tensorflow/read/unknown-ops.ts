/** Why an op has no translator, and what can be done about it. */
import { Refusal } from "../../../graph/errors.js";
import { canBeKept } from "./features/custom.js";
import type { Step } from "./step.js";
import { Handle } from "./translator.js";

const CALLS_PYTHON = /^(PyFunc|PyFuncStateless|EagerPyFunc)$/;

export function unknownOp(node: Step): Refusal {
  const { op } = node;
  if (op === "XlaCallModule") {
    return new Refusal(
      "it holds StableHLO, as JAX exports, and no TensorFlow ops",
      "Make a .tflite file with tf.lite.TFLiteConverter.from_saved_model, and convert that",
    );
  }
  if (CALLS_PYTHON.test(op)) {
    return new Refusal("it calls Python code, which is not in the file", "Write that function in TensorFlow's ops");
  }
  const isKeepable = !node.slots.some((slot) => slot instanceof Handle) && canBeKept(node);
  return new Refusal("this op is not supported", isKeepable ? `To keep it in ONNX, add --custom-ops ${op}` : undefined);
}
