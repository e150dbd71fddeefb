/** The ONNX project's tests of the ops that are new or have changed in opsets 26 to 29. */
import { execFileSync } from "node:child_process";
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { readNpz } from "../../../../src/tasks/data/npy.js";
import { scratch } from "../../../harness/files.js";
import { expectSameAnswers } from "../../../harness/runtimes.js";

const folder = scratch();
execFileSync(process.execPath, ["scripts/python.mjs", "--newest", "-B", "test/python/onnx_newest.py", folder]);
const names = readdirSync(folder).flatMap((file) => /^(.*)\.onnx$/.exec(file)?.[1] ?? []);

const REFUSED: [names: RegExp, reason: string][] = [
  [/^(pack|unpack|dequantize_?packed)/, "this op is not supported"],
  [/mean_integer/, "could overflow"],
  [/^bitcast.*(float|bool)/, "cannot be read as"],
];

test("there are tests", () => expect(names.length).toBeGreaterThan(200));

test.each(names)("%s", async (name) => {
  const arrays = [...(await readNpz(readFileSync(join(folder, `${name}.npz`)), name))];
  const [feed, expected] = ["in:", "out:"].map((side) =>
    Object.fromEntries(
      arrays.flatMap(([key, tensor]) => (key.startsWith(side) ? [[key.slice(side.length), tensor]] : [])),
    ),
  );
  const outcome = expectSameAnswers(join(folder, `${name}.onnx`), "onnx", [feed], { expected: [expected] });
  const reason = REFUSED.find(([refused]) => refused.test(name))?.[1];
  await (reason ? expect(outcome).rejects.toThrow(reason) : outcome);
});
