import type { WritableFormat } from "../descriptor.js";
import { tflite } from "../tflite/descriptor.js";

/** Circle's schema extends TFLite's, so it is read in the same way. */
export const circle: WritableFormat<"circle"> = {
  ...tflite,
  name: "circle",
  label: "Circle",
  extensions: ["circle"],
  detection: { hasMagic: (head) => head.startsWith("CIR0", 4) },
  output: {
    options: ["unroll", "allowExtremes", "quantize"],
    target: async () => (await import("./index.js")).circleTarget,
    python: {
      imports: "from onert import infer",
      run: (path) => [`outputs = infer.session(${path}).infer(list(inputs.values()))`],
    },
  },
};
