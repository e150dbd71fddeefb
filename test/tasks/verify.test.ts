import { describe, expect, test } from "vitest";
import type { Engine, Session } from "../../src/engines/engine.js";
import { interpreterSession } from "../../src/engines/interpreter.js";
import { EvaluationError } from "../../src/graph/errors.js";
import type { Model } from "../../src/graph/graph.js";
import { Tensor } from "../../src/graph/tensor.js";
import { compare } from "../../src/tasks/judging/compare.js";
import { Sampler } from "../../src/tasks/samples/sampler.js";
import { buildModel } from "../harness/models.js";
import { verify } from "./stand-ins.js";

const table = (rows: number, changed = -1) =>
  Tensor.generate("float32", [rows, 2], (i) => Math.sin(i) + (i === changed ? 0.5 : 0));
const scaled = (factor: number, type = "float32[n, 3]") =>
  buildModel({ x: type }, (b, { x }) => ({ y: b.mul(x, factor) }));

describe("verify", () => {
  const embedding = (changed?: number) =>
    buildModel({ ids: "int64[batch, time]" }, (b, { ids }) => {
      const vectors = b.gather(b.constant(table(2000, changed)), ids);
      vectors.name = "vectors";
      return { y: b.op("tanh", [vectors], {}) };
    });

  test("passes equal models at several sizes, and says that the interpreter is the weaker check", async () => {
    const { ok, cases, notes } = await verify(embedding(), embedding());
    expect(ok).toBe(true);
    expect(new Set(cases.map(({ sizes }) => sizes)).size).toBeGreaterThanOrEqual(4);
    expect(notes.join()).toContain("weaker");
  });

  test.each([0, 1777, 3999])(
    "finds the change of weight %i of an embedding, and where it first shows",
    async (weight) => {
      const result = await verify(embedding(), embedding(weight));
      expect(result).toMatchObject({
        ok: false,
        firstDifference: { name: "vectors", largestError: expect.closeTo(0.5) },
      });
    },
  );

  test("keeps to sizes that the converted model has fixed", async () => {
    const { ok, cases } = await verify(scaled(2), scaled(2, "float32[5, 3]"));
    expect({ ok, sizes: new Set(cases.map(({ sizes }) => sizes)) }).toEqual({ ok: true, sizes: new Set(["n=5"]) });
  });

  test("skips sizes that the source rejects, and asks for data if it rejects all", async () => {
    const needing = (length: number) =>
      buildModel({ x: "float32[1, n]" }, (b, { x }) => ({ y: b.reshape(x, [length]) }));
    const some = await verify(needing(512), needing(512));
    expect(some.ok).toBe(true);
    expect(new Set(some.cases.flatMap(({ sizes, skipped }) => (skipped ? [] : sizes)))).toEqual(new Set(["n=512"]));
    expect(await verify(needing(13), needing(13))).toMatchObject({
      ok: false,
      problems: [expect.stringContaining("--data")],
    });
    expect(await verify(needing(2), needing(2), { data: { x: [[1, 2]] } })).toMatchObject({
      ok: true,
      cases: [{ sizes: "n=2" }],
    });
  });

  test("fails on a changed interface", async () => {
    const { problems } = await verify(scaled(2), { ...scaled(2), outputs: ["z"] });
    expect(problems).toEqual(["The converted model has no output y"]);
  });

  test("feeds state back", async () => {
    const summing = (keep: number): Model => ({
      ...buildModel({ x: "float32[2]", h: "float32[2]" }, (b, { x, h }) => {
        const sum = b.add(x, b.mul(h, keep));
        return { y: sum, h_next: sum };
      }),
      states: ["h"],
    });
    expect((await verify(summing(0.5), summing(0.5))).ok).toBe(true);
    expect((await verify(summing(0.5), summing(0.25))).ok).toBe(false);
  });

  test("calls again, and so finds a runtime that fails or drifts later", async () => {
    const [source, converted] = [scaled(2), scaled(2)];
    const changing = (later: Session["run"]): Engine => {
      let calls = 0;
      const session = interpreterSession(converted);
      const run: Session["run"] = (feed) => (++calls > 1 ? later(feed) : session.run(feed));
      return async (opened) => ((await opened.model()) === converted ? { ...session, run } : undefined);
    };
    const options = { data: { x: [[1, 2, 3]] } };
    expect((await verify(source, converted, options, [changing(interpreterSession(scaled(3)).run)])).ok).toBe(false);
    const broken = await verify(source, converted, options, [
      changing(() => Promise.reject(new EvaluationError("no"))),
    ]);
    expect(broken.problems).toEqual(["The converted model fails at n=1: no"]);
  });
});

test("samples hold every key and some misses, every boundary, and lengths that fit", () => {
  const model = buildModel(
    { key: "string[n]", price: "float32[n]", x: "float32[n, t]", length: "int64[n]" },
    (b, inputs) => ({
      id: b.op("lookup", [inputs.key, b.vector(["a", "b"], "string"), b.vector([1, 2]), b.scalar(0)], {}),
      bucket: b.op("bucketize", [inputs.price, b.vector([10, 900], "float32")], {}),
      reversed: b.op("reverse_sequence", [inputs.x, inputs.length], { batchAxis: 0, timeAxis: 1 }),
    }),
  );
  const sample = (seed: number) =>
    new Sampler(model, seed).sample(
      new Map([
        ["n", 40],
        ["t", 4],
      ]),
    ).feed;
  const values = (name: string) => [...new Set(sample(0).get(name).data)];
  expect(values("key")).toEqual(expect.arrayContaining(["a", "b", expect.stringMatching(/\d/)]));
  expect(values("price")).toEqual(expect.arrayContaining([10, 900]));
  expect(values("price").some((price) => price < 900 && price > 899.99)).toBe(true);
  expect(values("length").sort()).toEqual([1n, 2n, 3n, 4n]);
  expect(sample(0).get("x").data).toEqual(sample(0).get("x").data);
  expect(sample(1).get("x").data).not.toEqual(sample(0).get("x").data);
});

test.each([
  ["float32", [100, 10], [100.015, 10.005], true],
  ["float32", [100, 1], [100, 1.005], false],
  ["float32", [100, 1], [100, 1.02], false],
  ["float32", [1, Infinity, NaN], [1, Infinity, 0], true],
  ["float32", [1, 2], [1, NaN], false],
  ["float32", [Infinity], [1], false],
  ["int64", [2n ** 60n], [2n ** 60n + 1n], false],
  ["string", ["a"], ["b"], false],
] as const)("%s %s against %s agrees: %s", (dtype, want, got, agrees) => {
  const tensor = (values) => Tensor.of(dtype, [values.length], values);
  expect(compare(tensor(want), tensor(got), { tolerance: 1e-4 }).problem === undefined).toBe(agrees);
});
