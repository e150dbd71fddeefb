import type { Engine } from "../../src/engines/engine.js";
import type { Model } from "../../src/graph/graph.js";
import { verifyModels } from "../../src/tasks/verify.js";

/** Stands for a file that has been read. */
const file = (model: Model) => ({
  label: "m",
  options: {},
  model: async () => model,
  modelIfSupported: async () => model,
});

/** Verifies two models, in the interpreter unless one of `engines` takes them. */
export const verify = (source: Model, converted: Model, options = {}, engines: Engine[] = []) =>
  verifyModels(file(source), file(converted), engines, options);
