import { onnxTarget as target } from "../../src/formats/onnx/write/index.js";
import { replayAll } from "./suite.js";

replayAll("ONNX with fixed sizes", { format: "onnx", target, dynamic: false });
for (const [opset, refused] of [[11, /bfloat16|ragged/], [13, /ragged/], [18], [25, /^random/]] as const) {
  replayAll(`ONNX opset ${opset}`, { format: "onnx", target, options: { opset }, dynamic: true }, refused);
}
