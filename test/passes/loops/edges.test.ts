import { expect, test } from "vitest";
import { allNodes } from "../../../src/graph/graph.js";
import { simplifyingPasses } from "../../../src/passes/pipeline.js";
import { EDGES } from "./edges.js";
import { expectSameAfter } from "./expect-pass.js";

test.each(Object.entries(EDGES))("%s", (_, { model, feeds, left }) => {
  const ops = allNodes(expectSameAfter(simplifyingPasses, model, feeds).graph).map(({ op }) => op);
  expect(ops.filter((op) => /^(while|scan|lstm|gru|rnn)$/.test(op))).toEqual(left);
});
