import { expect, test } from "vitest";
import { arithmetic } from "./cases/arithmetic.js";
import { control } from "./cases/control.js";
import { convolution } from "./cases/convolution.js";
import { detection } from "./cases/detection.js";
import { functions } from "./cases/functions.js";
import { indexing } from "./cases/indexing.js";
import { lists } from "./cases/lists.js";
import { logic } from "./cases/logic.js";
import { movement } from "./cases/movement.js";
import { normalization } from "./cases/normalization.js";
import { pooling } from "./cases/pooling.js";
import { recurrent } from "./cases/recurrent.js";
import { reductions } from "./cases/reductions.js";
import { resampling } from "./cases/resampling.js";
import { tails } from "./cases/tails.js";
import { failures, isRefused, type Setting } from "./replay.js";

export const FAMILIES = {
  ...{ arithmetic, functions, logic, movement, indexing, reductions, convolution, pooling, resampling, detection },
  ...{ normalization, recurrent, control, lists, tails },
};

/** Adds a test for each family. The cases whose names match `refused` have to be refused, and all others to be right. */
export function replayAll(title: string, setting: Setting, refused?: RegExp): void {
  for (const [family, all] of Object.entries(FAMILIES)) {
    const cases = all.filter(({ name }) => !setting.leftOut?.test(name));
    test(`${family} on ${title}`, async () => {
      const problems = await failures(
        cases.filter(({ name }) => !refused?.test(name)),
        setting,
      );
      for (const item of cases.filter(({ name }) => refused?.test(name))) {
        if (!(await isRefused(item, setting))) problems.push(`${item.name}: it is listed as refused, but converts`);
      }
      expect(problems.length, `\n${problems.join("\n")}\n`).toBe(0);
    });
  }
}
