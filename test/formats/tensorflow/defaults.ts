import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect } from "vitest";
import { convert } from "../../../src/index.js";
import { scratch } from "../../harness/files.js";
import { python } from "../../harness/python.js";

/** With every default of TensorFlow's registry written out, no attribute is refused, and the result is as with none. */
export async function expectDefaultsToChangeNothing(path: string, options = {}) {
  const results = [];
  for (const written of [true, false]) {
    const output = join(scratch(), "model.onnx");
    await convert(await python("tf_defaults.copy", path, scratch(), written), { ...options, output });
    results.push(readFileSync(output));
  }
  expect(results[0].equals(results[1])).toBe(true);
}
