import fc from "fast-check";
import { expect, test } from "vitest";
import type { Value } from "../../src/graph/graph.js";
import { Tensor } from "../../src/graph/tensor.js";
import type { Builder } from "../../src/ops/builder/builder.js";
import { checkGraph } from "../../src/ops/checker.js";
import { sparseToDense } from "../../src/ops/recipes/sparse.js";
import { collapseSparse } from "../../src/passes/features/collapse-sparse.js";
import { buildModel, countOps, interpretModel } from "../harness/models.js";
import { expectOutputs, random } from "../harness/tensors.js";

const pack = (b: Builder, x: Value, at: Value) => b.op("gather_nd", [x, at], { batchDims: 0, negative: false });

/** Changes to an embedding column. The first group keeps it a detour; the second makes rows depend on each other. */
const HARMLESS = {
  none: (_, ids) => ids,
  "a table": (b, ids) => b.op("lookup", [ids, b.vector([4, 0, 2]), b.vector([1, 3, 0]), b.scalar(-1)]),
  // A masked-out id is -1, so its divisor is 0.
  "a division": (b, ids) => b.div(4, b.add(ids, 1)),
};
const BLOCKING = {
  reversed: (b, ids) => b.reverse(ids, [0]),
  "running sum": (b, ids) => b.mod(b.op("cum_sum", [ids], { axis: 0, exclusive: false, reverse: false }), 5),
  "own position": (b, ids) => b.mod(b.add(ids, b.range(ids.shape[0])), 5),
};

function column(b: Builder, x: Value, w: Value, { change, combiner, fill, unique, weighted }) {
  const at = b.op("non_zero", [b.notEqual(x, -1)]);
  const changed = { ...HARMLESS, ...BLOCKING }[change](b, pack(b, x, at));
  const kept = b.reshape(b.op("non_zero", [b.greaterEqual(changed, 0)]), [-1]);
  const fillRows = (positions: Value, values: Value, value: number) => {
    const sparse = [b.gather(positions, kept), b.gather(values, kept)];
    return fill ? b.ops("fill_empty_rows", [...sparse, b.shape(x), b.scalar(value, values.dtype)]) : sparse;
  };
  const [positions, ids] = fillRows(at, changed, 2);
  const table = b.constant(random().uniform([5, 3]));
  const [distinct, inverse] = b.ops("unique", [ids]);
  let rows = unique ? b.gather(b.tanh(b.gather(table, distinct)), b.cast(inverse, "int32")) : b.gather(table, ids);
  if (weighted) {
    const weightsAt = b.op("non_zero", [b.notEqual(w, 0)]);
    rows = b.mul(rows, b.unsqueeze(fillRows(weightsAt, pack(b, w, weightsAt), 1)[1], [1]));
  }
  return b.op("segment_reduce", [rows, b.gather(positions, 0, 1)], { combiner });
}

function feedFor(batch: number, width: number, seed: number) {
  const x = random(seed).integers([batch, width], -3, 5);
  const ids = x.numbers().map((id) => Math.max(id, -1));
  // Each row has as many weights as ids, but in other places.
  const mirrored = (i: number) => ids[i + width - 1 - 2 * (i % width)];
  return {
    x: Tensor.of("int64", x.shape, ids),
    w: Tensor.generate("float32", x.shape, (i) => (mirrored(i) === -1 ? 0 : i + 1)),
  };
}

function collapsed(model, feed) {
  const graph = collapseSparse(model.graph);
  checkGraph(graph);
  expectOutputs([interpretModel({ ...model, graph }, feed)], [interpretModel(model, feed)]);
  return countOps(graph);
}

const columns = (changes: object) =>
  fc.record({
    change: fc.constantFrom(...Object.keys(changes)),
    combiner: fc.constantFrom("sum", "mean", "sqrtn"),
    fill: fc.boolean(),
    unique: fc.boolean(),
    weighted: fc.boolean(),
    batch: fc.nat(4),
    width: fc.nat(3),
    fixedWidth: fc.boolean(),
    seed: fc.nat(),
  });

function collapseColumn(options) {
  const shape = `[batch, ${options.fixedWidth && options.width ? options.width : "width"}]`;
  const model = buildModel({ x: `int64${shape}`, w: `float32${shape}` }, (b, { x, w }) => ({
    y: column(b, x, w, options),
  }));
  return collapsed(model, feedFor(options.batch, options.width, options.seed));
}

test("an embedding column keeps its answers and loses its sparse ops", () => {
  const property = fc.property(columns(HARMLESS), (options) => {
    const { non_zero, unique, fill_empty_rows, segment_reduce } = collapseColumn(options);
    expect({ non_zero, unique, fill_empty_rows, segment_reduce }).toEqual({});
  });
  fc.assert(property, { numRuns: 40, seed: 4 });
});

test("a column whose rows depend on each other stays sparse", () => {
  const property = fc.property(columns(BLOCKING), (options) => {
    expect(collapseColumn(options).segment_reduce).toBe(1);
  });
  fc.assert(property, { numRuns: 15, seed: 4 });
});

test.each([
  ["in place", true, (_, at) => at],
  ["with rows and columns swapped", false, (b, at) => b.gather(at, b.vector([1, 0]), 1)],
  ["one column on", false, (b, at) => b.mod(b.add(at, b.vector([0, 1])), 3)],
])("a scatter %s", (_, collapses, move) => {
  const model = buildModel({ x: "int64[3, 3]" }, (b, { x }) => {
    const at = b.op("non_zero", [b.notEqual(x, -1)]);
    return { y: sparseToDense(b, move(b, at), b.shape(x), b.mul(pack(b, x, at), 2), b.scalar(9)) };
  });
  expect(collapsed(model, feedFor(3, 3, 1)).non_zero).toBe(collapses ? undefined : 1);
});

test("segments by column are not taken for rows", () => {
  const model = buildModel({ x: "int64[batch, 3]" }, (b, { x }) => {
    const at = b.op("non_zero", [b.notEqual(x, -1)]);
    return { y: b.op("segment_reduce", [pack(b, x, at), b.gather(at, 1, 1)], { combiner: "sum" }) };
  });
  expect(collapsed(model, feedFor(3, 3, 2)).segment_reduce).toBe(1);
});

test("a sparse value that is also an output is still computed", () => {
  const model = buildModel({ x: "int64[batch, 3]" }, (b, { x }) => {
    const at = b.op("non_zero", [b.notEqual(x, -1)]);
    const ids = pack(b, x, at);
    return { ids, y: b.op("segment_reduce", [ids, b.gather(at, 0, 1)], { combiner: "sum" }) };
  });
  expect(collapsed(model, feedFor(4, 3, 3))).toMatchObject({ non_zero: 1, reduce_sum: 1 });
});
