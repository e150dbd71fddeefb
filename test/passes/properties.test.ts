import fc from "fast-check";
import { expect, test } from "vitest";
import { circleTarget } from "../../src/formats/circle/index.js";
import { onnxTarget } from "../../src/formats/onnx/write/index.js";
import { savedModelTarget } from "../../src/formats/tensorflow/write/index.js";
import { tfliteTarget } from "../../src/formats/tflite/write/index.js";
import * as D from "../../src/graph/dim.js";
import { checkGraph } from "../../src/ops/checker.js";
import { absorbTransposes } from "../../src/passes/layout/absorb-transposes.js";
import { moveTransposes } from "../../src/passes/layout/move-transposes.js";
import { setLayout } from "../../src/passes/layout/set-layout.js";
import { unrollLoops } from "../../src/passes/loops/unroll.js";
import { prepare, simplifyingPasses } from "../../src/passes/pipeline.js";
import { rewrite } from "../../src/passes/rewrite.js";
import { interpretModel, randomFeed } from "../harness/models.js";
import { expectOutputs } from "../harness/tensors.js";
import { randomModel } from "./random-graphs.js";

/** Set RUNS for a longer search. */
const numRuns = Number(process.env.RUNS ?? 20);

/** Calls `transform(model, check)` on random models. `check(name, graph)` holds a graph against the model. */
function forRandomModels(seed, transform, accepts = (_model) => true) {
  const property = fc.property(fc.nat(), fc.integer({ min: 1, max: 12 }), (modelSeed, size) => {
    const model = randomModel(modelSeed, size);
    fc.pre(accepts(model));
    const feeds = [
      { n: 2, m: 3 },
      { n: 1, m: 2 },
    ].map((sizes) => randomFeed(model, sizes, modelSeed));
    const expected = feeds.map((feed) => interpretModel(model, feed));
    const checked = new Set([model.graph]);
    transform(model, (name, graph) => {
      if (checked.has(graph)) return;
      checked.add(graph);
      expect(() => checkGraph(graph), name).not.toThrow();
      expectOutputs(
        feeds.map((feed) => interpretModel({ ...model, graph }, feed)),
        expected,
        `after ${name},`,
      );
    });
  });
  fc.assert(property, { seed, numRuns, endOnFailure: true });
}

const hasFixedSizes = ({ graph }) => graph.inputs[0].shape.every((size) => typeof size === "number");

test("each pass alone keeps the values and the graph well formed", () => {
  const passes = [
    ...new Set(simplifyingPasses),
    setLayout("channels_first"),
    setLayout("channels_last"),
    moveTransposes,
    absorbTransposes,
  ];
  forRandomModels(1, ({ graph }, check) => {
    const built = rewrite(graph);
    check("the builder's folding", built);
    for (const pass of passes) check(pass.name, pass.run(built));
  });
});

test("unrolling keeps the values", () => {
  forRandomModels(2, ({ graph }, check) => check("unroll", unrollLoops.run(rewrite(graph))), hasFixedSizes);
});

test.each([
  ["ONNX", onnxTarget, undefined],
  ["SavedModel", savedModelTarget, undefined],
  ["TFLite", tfliteTarget, undefined],
  ["Circle", circleTarget, hasFixedSizes],
])("each pass on the way to %s keeps the values and the graph well formed", (name, target, accepts) => {
  forRandomModels(
    name.length,
    (model, check) => prepare({ ...model, graph: rewrite(model.graph) }, target.capabilities({}), { onPass: check }),
    accepts,
  );
});

test("inferred sizes are those that the model has when it runs", () => {
  forRandomModels(3, (model) => {
    const sizes = { n: 3, m: 4 };
    const outputs = Object.values(interpretModel(model, randomFeed(model, sizes)));
    for (const [i, { shape }] of rewrite(model.graph).outputs.entries()) {
      const inferred = shape.map((size) => D.substitute(size, ({ name }) => sizes[name]));
      expect(inferred.map((size, axis) => (typeof size === "number" ? size : outputs[i].shape[axis]))).toEqual(
        outputs[i].shape,
      );
    }
  });
});
