import { expect, test } from "vitest";
import { onnxTarget } from "../../../src/formats/onnx/write/index.js";
import { UnsupportedError, UsageError } from "../../../src/graph/errors.js";
import { Tensor } from "../../../src/graph/tensor.js";
import { buildModel } from "../../harness/models.js";

test.each([10, 26, 17.5])("turns down opset %d", (opset) => {
  expect(() => onnxTarget.capabilities({ opset })).toThrow(UsageError);
});

test("refuses an output that has the name of a different input", () => {
  const model = buildModel({ x: "float32[2]" }, (b, { x }) => ({ x: b.relu(x) }));
  expect(() => onnxTarget.write(model, "model.onnx", {})).toThrow(UnsupportedError);
});

test("hands weights on without reading them", async () => {
  const weights = Tensor.deferred("float32", [64, 64], () => expect.unreachable("the weights are read"));
  const model = buildModel({ x: "float32[1, 64]" }, (b, { x }) => ({ y: b.matmul(x, b.constant(weights)) }));
  const [file] = (await onnxTarget.write(model, "model.onnx", {})).files;
  expect([...file.chunks].filter((chunk) => chunk === weights)).toHaveLength(1);
});
