import { expect, test } from "vitest";
import { tfliteTarget as target } from "../../../src/formats/tflite/write/index.js";
import { failures } from "../../ops/replay.js";
import { FAMILIES, replayAll } from "../../ops/suite.js";
import { REFUSED } from "./profiles.js";

replayAll("TFLite with fixed sizes", { format: "tflite", target, dynamic: false }, REFUSED.tflite);

const dynamic = { format: "tflite", target, dynamic: true } as const;
// The interpreter does not know the size of rows that were never made; loops.runtime.test.ts covers those.
const APART = /matmul of nothing|no steps, with rows of a dynamic size/;

test.each(Object.entries(FAMILIES))("%s on TFLite with dynamic sizes", async (_, cases) => {
  const taken = cases.filter(({ name }) => !REFUSED.tflite.test(name) && !APART.test(name));
  const problems = await failures(taken, dynamic);
  expect(problems.length, `\n${problems.join("\n")}\n`).toBe(0);
});

test("XNNPACK fails with an error, not a wrong value, on a product whose dynamic size turns out to be 0", async () => {
  const cases = FAMILIES.reductions.filter(({ name }) => name === "matmul of nothing");
  expect(await failures(cases, dynamic)).toEqual([expect.stringContaining("XNNPack delegate failed to reshape")]);
});
