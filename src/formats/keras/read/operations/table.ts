import type { Call, Result } from "../call.js";
import type { Definition } from "../layer.js";

export interface Operation extends Definition {
  /** Its classes in Keras 3 start with a capital, as in `Add`, and its functions in TensorFlow with `tf.`. */
  readonly names: readonly string[];
}

/** `names` and `parameters` are separated by spaces. Parameters that Keras 2 passes by name have TensorFlow's names. */
export const operation = (names: string, parameters: string, translate: (call: Call) => Result): Operation => ({
  names: names.split(" "),
  parameters: parameters.split(" "),
  translate,
});
