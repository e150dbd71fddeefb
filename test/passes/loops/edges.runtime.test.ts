import { describe, test } from "vitest";
import { expectRunsOn, RUNTIME_TARGETS } from "../on-targets.js";
import { EDGES, NOT_FOR_LITERT } from "./edges.js";

describe.each(Object.entries(EDGES))("%s", (name, { model, feeds }) => {
  const targets = RUNTIME_TARGETS.filter((target) => target !== "tflite" || !NOT_FOR_LITERT.includes(name));
  test.each(targets)("on %s", (target) => expectRunsOn(target, model, feeds));
});
