import { expect, test } from "vitest";
import { tfliteTarget as target } from "../../../src/formats/tflite/write/index.js";
import { failures } from "../../ops/replay.js";
import { FAMILIES, replayAll } from "../../ops/suite.js";
import { REFUSED } from "./profiles.js";

replayAll("TFLite with fixed sizes", { format: "tflite", target, dynamic: false }, REFUSED.tflite);

const dynamic = { format: "tflite", target, dynamic: true } as const;
// The interpreter does not know the size of rows that were never made; loops.runtime.test.ts covers those.
const APART = /no steps, with rows of a dynamic size/;

test.each(Object.entries(FAMILIES))("%s on TFLite with dynamic sizes", async (_, cases) => {
  const taken = cases.filter(({ name }) => !REFUSED.tflite.test(name) && !APART.test(name));
  const problems = await failures(taken, dynamic);
  expect(problems.length, `\n${problems.join("\n")}\n`).toBe(0);
});
