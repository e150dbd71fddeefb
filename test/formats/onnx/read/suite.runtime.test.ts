/** The ONNX project's operator tests. Each gives the expected answers, or is refused for the reason in refused.json. */
import { describe, expect, it } from "vitest";
import { UnsupportedError } from "../../../../src/graph/errors.js";
import { scratch } from "../../../harness/files.js";
import { python } from "../../../harness/python.js";
import { expectSameAnswers } from "../../../harness/runtimes.js";
import refused from "./refused.json" with { type: "json" };

const cases = await python("onnx_suite.write_cases", scratch());
const names = cases.map(({ name }) => name);

describe.each([
  ["onnx", 0.98],
  ["savedmodel", 0.95],
  ["tflite", 0.92],
] as const)("operator tests on %s", (target, goal) => {
  const reasons = new Map<string, string>(Object.entries(refused[target]));

  it(`convert ${100 * goal}% or more`, () => {
    expect(names.length).toBeGreaterThan(800);
    expect(names).toEqual(expect.arrayContaining([...reasons.keys()]));
    expect(1 - reasons.size / names.length).toBeGreaterThanOrEqual(goal);
  });

  for (const { name, path, feed, expected } of cases) {
    it(name, async () => {
      const outcome = expectSameAnswers(path, target, [feed], { expected: [expected] });
      if (!reasons.has(name)) return void (await outcome);
      await expect(outcome).rejects.toThrow(UnsupportedError);
      await expect(outcome).rejects.toThrow(reasons.get(name));
    });
  }
});
