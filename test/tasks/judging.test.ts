import { f16round } from "@petamoriken/float16";
import { describe, expect, test } from "vitest";
import { Tensor } from "../../src/graph/tensor.js";
import { fakeQuantize, shiftedLevels } from "../../src/ops/recipes/fake-quantization.js";
import { buildModel } from "../harness/models.js";
import { random } from "../harness/tensors.js";
import { verify } from "./stand-ins.js";

const of = (body, type = "float32[2, 32]") =>
  buildModel({ x: type }, (b, { x }) => ({ y: body(b, x) }), { verbatim: true });
const passes = async (source, converted, options?) => (await verify(of(source), of(converted), options)).ok;

const WEIGHTS = random(3).uniform([32, 32], -0.3, 0.3);
const layer = (b, x, change = (weight: number) => weight) =>
  b.matmul(x, b.constant(Tensor.generate("float32", WEIGHTS.shape, (i) => change(WEIGHTS.data[i]))));
const row = (b, at: (i: number) => number) => b.constant(Tensor.generate("float32", [32], at));

describe("a wrong model fails", () => {
  test.each([1, 16, 31])("beside %i masked values of 32", async (masked) => {
    const mask = (b, x) =>
      b.add(
        x,
        row(b, (i) => (i < masked ? -1e9 : 0)),
      );
    expect(await passes(mask, (b, x) => mask(b, b.mul(x, 1.01)))).toBe(false);
    expect(await passes(mask, (b, x) => mask(b, b.mul(x, 1.000001)))).toBe(true);
  });

  test("in the small part of an output that joins two ranges", async () => {
    const joined = (score: number) => (b, x) =>
      b.mul(
        b.sigmoid(x),
        row(b, (i) => (i < 26 ? 640 : score)),
      );
    expect(await passes(joined(1), joined(1.02))).toBe(false);
  });

  test.each([6, 200, 1e6])("without its clip at %d", async (bound) => {
    expect(
      await passes(
        (b, x) => b.clip(x, 0, bound),
        (b, x) => b.relu(x),
      ),
    ).toBe(false);
  });

  test("without a clip that lies behind small weights", async () => {
    const small = (b, x) => layer(b, x, (weight) => weight / 100);
    expect(
      await passes(
        (b, x) => b.clip(small(b, x), 0, 6),
        (b, x) => b.relu(small(b, x)),
      ),
    ).toBe(false);
  });

  test("on the very bound of a comparison", async () => {
    const against = (op: string) => (b, x) => b.op(op, [x, b.scalar(0.3, "float32")]);
    expect(await passes(against("less"), against("less_equal"))).toBe(false);
  });

  test.each([1e6, 1.7e9])("around the offset %d that it cancels", async (offset) => {
    const hours = (seconds: number) => (b, x) => b.clip(b.div(b.sub(x, offset), seconds), 0, 1);
    expect(await passes(hours(3600), hours(3700))).toBe(false);
  });

  test.each([1e-7, 1e-20])("with its sign flipped at %d", async (size) => {
    const scaled = (factor: number) => (b, x) => b.mul(b.sigmoid(layer(b, x)), factor);
    expect(await passes(scaled(size), scaled(-size))).toBe(false);
    expect(await passes(scaled(size), scaled(size * 1.000001))).toBe(true);
  });

  test("with another epsilon, which only quiet values show", async () => {
    const normalised = (epsilon: number) => (b, x) =>
      b.div(x, b.op("sqrt", [b.add(b.mean(b.mul(x, x), [1], true), epsilon)]));
    expect(await passes(normalised(1e-6), normalised(1e-5))).toBe(false);
  });

  test.each([
    ["a float16 cast", (b, x) => b.cast(b.cast(x, "float16"), "float32")],
    [
      "rounding to int16",
      (b, x) => {
        const scaling = [b.scalar(0.2, "float32"), b.scalar(0, "int16")];
        const rounded = b.op("dequantize", [b.op("quantize", [x, ...scaling], { axis: 0 }), ...scaling], { axis: 0 });
        return b.add(b.mul(x, 0.999), b.mul(rounded, 0.001));
      },
    ],
  ])("whatever narrow numbers it holds, such as %s", async (_, narrow) => {
    const result = await verify(
      of((b, x) => b.mul(x, 2)),
      of((b, x) => b.mul(narrow(b, x), 2.005)),
    );
    expect(result).toMatchObject({ ok: false, tolerance: 1e-4 });
  });

  test("only at a length whose product with a sample rate passes 32 bits", async () => {
    const resampled = (dtype: string) =>
      of(
        (b, x) => b.cast(b.mul(b.cast(b.sum(b.cast(b.equal(x, x), "int64"), [0]), dtype), 48000), "int64"),
        "float32[n]",
      );
    expect(await verify(resampled("int64"), resampled("int32"))).toMatchObject({ ok: false, differsAt: "n=65536" });
  });
});

describe("where the source is unstable", () => {
  const jittered = (b, x) => b.mul(b.mul(x, 1.1), 1 / 1.1);

  test("a right model passes, and the report says why", async () => {
    const wave = (b, x) => b.op("sin", [b.mul(x, 50)]);
    const { ok, notes } = await verify(
      of(wave),
      of((b, x) => wave(b, jittered(b, x))),
    );
    expect({ ok, notes }).toEqual({ ok: true, notes: expect.arrayContaining([expect.stringContaining("last bits")]) });
    expect(await passes(wave, (b, x) => wave(b, b.mul(x, 1.001)))).toBe(false);
  });

  test("an output that is only rounding noise passes", async () => {
    const residue = (b, x) => b.sum(b.sub(x, b.mean(x, [1], true)), [1]);
    expect(await passes(residue, (b, x) => residue(b, jittered(b, x)))).toBe(true);
  });

  test("a tiny sigmoid may be off in its seventh decimal", async () => {
    const rare = (b, x) => b.sigmoid(b.sub(b.tanh(x), 12));
    expect(await passes(rare, (b, x) => b.add(rare(b, x), 1e-7))).toBe(true);
  });
});

describe("a quantised source is judged by signal to noise", () => {
  const quantised = (b, x) => {
    const scaling = [b.scalar(0.05, "float32"), b.scalar(0, "int8")];
    return b.op("dequantize", [b.op("quantize", [x, ...scaling], { axis: 0 }), ...scaling], { axis: 0 });
  };
  const faked = (b, x) =>
    fakeQuantize(b, x, [b.scalar(-6, "float32"), b.scalar(6, "float32")], shiftedLevels(8, false));

  test.each([
    ["int8", quantised],
    ["fake", faked],
  ])("with %s quantisation", async (_, round) => {
    const network = (nudge: number, factor = 1) => of((b, x) => b.mul(layer(b, round(b, b.mul(x, nudge))), factor));
    expect(await verify(network(1), network(1.002))).toMatchObject({
      ok: true,
      outputs: [{ signalToNoise: expect.any(Number) }],
    });
    expect((await verify(network(1), network(1, 1.2))).outputs[0].problem).toMatch(/signal to noise of 14.0 dB/);
  });

  test("with dynamic-range weights", async () => {
    const source = { ...of(layer), roundsActivations: true };
    expect(
      (
        await verify(
          source,
          of((b, x) => b.mul(layer(b, x), 1.01)),
        )
      ).ok,
    ).toBe(true);
  });

  test("but not its outputs that no quantisation reaches, nor a plain rounding", async () => {
    const both = (factor: number) =>
      buildModel({ x: "float32[2, 32]" }, (b, { x }) => ({
        coarse: quantised(b, x),
        fine: b.mul(x, factor),
        whole: b.mul(b.op("round", [x]), factor),
      }));
    const { outputs } = await verify(both(2), both(2.02));
    expect(outputs.filter(({ problem }) => problem).map(({ name }) => name)).toEqual(["fine", "whole"]);
  });
});

describe("narrow weights", () => {
  const halved = (factor: number) => (b, x) => b.mul(layer(b, x, f16round), factor);

  test("may have the noise that they give the source, and no more", async () => {
    expect(await passes(layer, halved(1))).toBe(true);
    expect(await passes(layer, halved(1.005))).toBe(false);
  });

  test("are not seen in a matrix with one weight in each column", async () => {
    const scales = (i: number) => 1 + i / 100;
    const diagonal = Tensor.generate("float32", [80, 80], (i) => (i % 81 === 0 ? scales(i / 81) : 0));
    const source = of((b, x) => b.mul(x, b.constant(Tensor.generate("float32", [80], scales))), "float32[2, 80]");
    const converted = of((b, x) => b.matmul(x, b.constant(diagonal)), "float32[2, 80]");
    expect(await verify(source, converted)).toMatchObject({ ok: true, tolerance: 1e-4 });
  });

  test("have the tolerance of their type once they are asked for", async () => {
    expect(await passes(layer, halved(1.005), { weights: "float16" })).toBe(true);
    expect(await passes(layer, halved(1.02), { weights: "float16" })).toBe(false);
  });
});
