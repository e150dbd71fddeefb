import { protobufStart, type WritableFormat } from "../descriptor.js";

const reading = () => import("./read/index.js");

export const onnx: WritableFormat<"onnx"> = {
  name: "onnx",
  label: "ONNX",
  extensions: ["onnx"],
  detection: {
    // The IR version, then any other field of a ModelProto. A SavedModel has a message in place of the producer's name.
    firstFields: protobufStart(String.raw`(?!\x08\x01\x12LENGTH\n)\x08[\x01-\x7f][\x12\x1a"(2:Br]`),
  },
  reader: async () => (await reading()).readOnnx,
  sourceOps: { name: "ONNX", list: async () => (await reading()).supportedOps },
  output: {
    devices: [{ name: "tensorrt", label: "TensorRT" }],
    options: ["opset", "unroll", "weights", "quantize", "contribOps"],
    target: async () => (await import("./write/index.js")).onnxTarget,
    python: {
      imports: "import onnxruntime",
      run: (path) => [`outputs = onnxruntime.InferenceSession(${path}).run(None, inputs)`],
    },
  },
};
