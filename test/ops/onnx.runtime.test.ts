import { onnxTarget as target } from "../../src/formats/onnx/write/index.js";
import { replayAll } from "./suite.js";

replayAll("ONNX with fixed sizes", { format: "onnx", target, dynamic: false });
for (const opset of [11, 13, 18, 25]) {
  replayAll(`ONNX opset ${opset}`, { format: "onnx", target, options: { opset }, dynamic: true });
}
