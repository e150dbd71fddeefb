import { describe, expect, test } from "vitest";
import { RankConflict, TypeMismatch } from "../../src/graph/errors.js";
import { allNodes, Graph, Value } from "../../src/graph/graph.js";
import { MAX_NESTING } from "../../src/graph/limits.js";
import { Tensor } from "../../src/graph/tensor.js";
import { formatType } from "../../src/graph/type.js";
import { Builder } from "../../src/ops/builder/builder.js";
import { checkGraph } from "../../src/ops/checker.js";
import { printGraph } from "../../src/ops/printer.js";
import { foldShapes } from "../../src/passes/fold-shapes.js";
import { rewrite } from "../../src/passes/rewrite.js";
import { buildModel, countOps } from "../harness/models.js";

const types = ({ graph }) => graph.outputs.map(formatType);

describe("folding", () => {
  test("constants fold, equal ops are shared, and dead ones go", () => {
    const { graph } = buildModel({ x: "float32[n, 2]" }, (b, { x }) => {
      b.exp(x);
      const scale = b.add(b.vector([1, 2], "float32"), 1);
      return { y: b.add(b.mul(x, scale), b.mul(x, scale)) };
    });
    expect(printGraph(graph).split("\n")).toEqual([
      "graph(%0: float32[n, 2]) {",
      "  %1: float32[n, 2] = mul(x=%0, y=float32[2]{2, 3})",
      "  %2: float32[n, 2] = add(x=%1, y=%1)",
      "  return %2",
      "}",
    ]);
  });

  test("random ops are not shared", () => {
    const { graph } = buildModel({}, (b) => {
      const draw = () => b.op("random_uniform", [b.dims([2])], { dtype: "float32" });
      return { y: b.sub(draw(), draw()) };
    });
    expect(countOps(graph).random_uniform).toBe(2);
  });

  test("an exporter's shape chain becomes a constant", () => {
    const model = buildModel({ x: "float32[n, 4, 6]" }, (b, { x }) => {
      const batch = b.unsqueeze(b.gather(b.shape(b.relu(x)), 0), [0]);
      return { y: b.reshape(x, b.concat([batch, b.vector([24])], 0)) };
    });
    expect(types(model)).toEqual(["float32[n, 24]"]);
    expect(countOps(model.graph)).toEqual({ reshape: 1 });
  });

  test("nothing is computed only for its shape", () => {
    const { graph } = buildModel({ x: "float32[n, m]" }, (b, { x }) => ({ y: b.shape(b.exp(b.transpose(x, [1, 0]))) }));
    expect(Object.keys(countOps(foldShapes.run(graph))).sort()).toEqual(["concat", "gather", "shape"]);
  });

  test("a constant that would be huge is left to the runtime", () => {
    const { graph } = buildModel({}, (b) => ({ y: b.full([100_000, 100_000], 1) }));
    expect(countOps(graph)).toEqual({ broadcast: 1 });
  });

  test("large weights are not read until they are written", () => {
    let reads = 0;
    const weights = Tensor.deferred("float32", [100, 200], () => {
      reads++;
      return Tensor.generate("float32", [100, 200], (i) => i);
    });
    const b = new Builder();
    const { constant } = b.mul(b.transpose(b.constant(weights), [1, 0]), 2);
    expect(reads).toBe(0);
    expect(constant.numbers().slice(0, 2)).toEqual([0, 400]);
  });

  test("operands that cannot work are a typed error", () => {
    const build = () => buildModel({ x: "float32[2, 3]" }, (b, { x }) => ({ y: b.matmul(x, x) }));
    expect(build).toThrow(TypeMismatch);
  });
});

describe("regions", () => {
  test("a known condition builds only its branch", () => {
    const { graph } = buildModel({ x: "float32[n, 2]" }, (b, { x }) => {
      const [y] = b.if(
        b.equal(b.size(x, 1), 2),
        () => [b.relu(x)],
        () => expect.unreachable(),
      );
      return { y };
    });
    expect(countOps(graph)).toEqual({ relu: 1 });
  });

  test("branches of different ranks are told apart from other faults", () => {
    const build = () =>
      buildModel({ x: "float32[1, 2]", c: "bool[]" }, (b, { x, c }) => ({
        y: b.if(
          c,
          () => [x],
          () => [b.squeeze(x, [0])],
        )[0],
      }));
    expect(build).toThrow(RankConflict);
  });

  test("a size that a loop changes is widened, and the others are kept", () => {
    const model = buildModel({ x: "float32[n, 2]", k: "int64[]" }, (b, { x, k }) => {
      const loop = b.scan({ count: k, carried: [x, x] }, ({ carried: [grown, same] }) => ({
        carried: [b.concat([grown, x], 0), b.relu(same)],
      }));
      return { grown: loop.carried[0], same: loop.carried[1] };
    });
    expect(types(model)).toEqual([expect.stringMatching(/^float32\[\?\d+, 2]$/), "float32[n, 2]"]);
  });

  test("a loop carries neither constants nor values that it leaves alone", () => {
    const { graph } = buildModel({ x: "float32[2]", k: "int64[]" }, (b, { x, k }) => {
      const carried = [x, b.vector([2, 3], "float32"), b.exp(x)];
      return {
        y: b.scan({ count: k, carried }, ({ carried: [h, w, e] }) => ({ carried: [b.add(b.mul(h, w), e), w, e] }))
          .carried[0],
      };
    });
    const loop = graph.nodes.at(-1);
    expect([loop.attrs.carried, loop.inputs.length]).toEqual([1, 3]);
    expect(
      allNodes(graph)
        .find(({ op }) => op === "mul")
        .inputs[1].constant.numbers(),
    ).toEqual([2, 3]);
  });

  test("nesting past the limit is refused", () => {
    const nest = (b, c, x, depth) =>
      depth
        ? b.if(
            c,
            () => [nest(b, c, b.exp(x), depth - 1)],
            () => [x],
          )[0]
        : x;
    const build = () =>
      buildModel({ x: "float32[]", c: "bool[]" }, (b, { x, c }) => ({ y: nest(b, c, x, MAX_NESTING + 1) }));
    expect(build).toThrow(`more than ${MAX_NESTING} deep`);
  });
});

test("a deep graph is rebuilt without recursion", () => {
  const b = new Builder();
  let y = b.input({ dtype: "float32", shape: [2] });
  for (let i = 0; i < 20_000; i++) y = b.tanh(y);
  expect(rewrite(b.finish([y])).nodes).toHaveLength(20_000);
});

test("the checker rejects nodes out of order and wrong types", () => {
  const { graph } = buildModel({ x: "float32[2]" }, (b, { x }) => ({ y: b.exp(b.relu(x)) }));
  const withNodes = (nodes) => () => checkGraph(new Graph(graph.inputs, nodes, graph.inputs, 0));
  expect(withNodes(graph.nodes.toReversed())).toThrow("not defined before it");
  expect(withNodes([{ ...graph.nodes[0], outputs: [new Value({ dtype: "float32", shape: [3] })] }])).toThrow(
    "is typed float32[3]",
  );
});
