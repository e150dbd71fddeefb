import { expect, test } from "vitest";
import { UsageError } from "../../src/graph/errors.js";
import { bindInputs } from "../../src/tasks/data/inputs.js";
import { layerNamer } from "../../src/tasks/layers.js";
import { buildModel } from "../harness/models.js";

async function read(type: string, json: string) {
  const model = buildModel({ value: type }, (_, { value }) => ({ y: value }));
  const feed = await bindInputs(model, [{ label: "in.json", bytes: Buffer.from(json) }]);
  return [...feed.get("value").data];
}

test.each([
  ["int64[n]", '{"value": [9223372036854775807, -9007199254740993, 2.0]}', [2n ** 63n - 1n, -(2n ** 53n) - 1n, 2n]],
  ["float64[n]", "[NaN, -Infinity, 0.12345678901234567]", [NaN, -Infinity, 0.12345678901234566]],
  ["string[n]", '["NaN", "a\\"12345678901234567890"]', ["NaN", 'a"12345678901234567890']],
  ["bool[2, 1]", '{"value": {"shape": [2, 1], "data": [true, 0]}}', [1, 0]],
  ["int32[]", "7", [7]],
])("JSON for %s: %s", async (type, json, expected) => expect(await read(type, json)).toEqual(expected));

test.each([
  ["int32[n]", "[1.5]", "element 0 is 1.5"],
  ["uint8[n]", "[0, 256]", "element 1 is 256"],
  ["float32[n]", "[null]", "element 0 is null"],
  ["float32[n, m]", "[[1], [1, 2]]", "different lengths"],
  ["float32[n, 2]", "[1, 2]", "takes the shape [n, 2], not [2]"],
  ["float32[n]", '{"valeu": [1]}', 'did you mean "value"?'],
  ["float32[n]", "{}", "No value"],
  ["float32[n]", "[1,", "in.json is not"],
])("JSON for %s is refused: %s", async (type, json, message) => {
  await expect(read(type, json)).rejects.toThrow(UsageError);
  await expect(read(type, json)).rejects.toThrow(message);
});

test("a node's layer is the first scope that the model's nodes do not share", () => {
  const names = [
    "StatefulPartitionedCall/model/lstm/while/MatMul",
    "StatefulPartitionedCall/model/dense/Add",
    "Identity",
    "",
  ];
  expect(names.map(layerNamer(names))).toEqual(["lstm", "dense", "Identity", "(unnamed)"]);
});
