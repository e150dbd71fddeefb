/** What lies just past each limit of LiteRT and `onert`, where a kernel would abort or give wrong values. */
import { describe, expect, it } from "vitest";
import { Tensor } from "../../../src/graph/tensor.js";
import { buildModel, randomFeed } from "../../harness/models.js";
import { random } from "../../harness/tensors.js";
import { expectRuns, PROFILES } from "./profiles.js";

const wide = (shape: string) =>
  buildModel({ x: `float32[${shape}]` }, (b, { x }) => {
    const { rank } = x;
    const axes = x.shape.map((_, axis) => axis);
    const [even, odd] = [0, 1].map((parity) => axes.filter((axis) => axis % 2 === parity));
    const [p, q] = [b.sum(x, even, true), b.reduce("max", x, odd, true)];
    const head = b.mean(x, axes.slice(2), true);
    const ones = axes.map(() => 1);
    return {
      add: b.add(p, q),
      div: b.div(p, b.exp(q)),
      less: b.less(head, x),
      pow: b.pow(b.exp(p), q),
      select: b.select(b.less(p, 0), q, x),
      dropped: b.mean(x, even),
      reversed: b.transpose(x, axes.toReversed()),
      rolled: b.transpose(x, [...axes.slice(2), 0, 1]),
      slice: b.slice(b.slice(x, 1, 1), rank - 1, 0, 3, 2),
      pad: b.pad(x, ones.with(0, 0), ones.with(1, 0), 2),
      tile: b.tile(x, ones.with(2, 2)),
      broadcast: b.broadcast(p, x.shape),
      concat: b.concat([x, b.neg(x)], 3),
      split: b.split(x, 1, [1, 2])[1],
      gather: b.gather(x, b.vector([1, 1, 0]), 1),
      softmax: b.op("softmax", [x], { axis: rank - 1 }),
      best: b.op("arg_max", [x], { axis: 2 }),
      matmul: b.op("matmul", [x, p.rank > 4 ? b.slice(x, 1, 0, 1) : x], { transposeA: false, transposeB: true }),
    };
  });

describe("high ranks", () => {
  it.each([
    ["tflite", "n, 3, m, 2, 3"],
    ["tflite", "2, 3, 2, 2, 3, 2, 3"],
    ["tflite", "n, 3, 2, m, 3, 2, 2, 3"],
    ["circle", "2, 3, 2, 3"],
    ["circle", "2, 3, 2, 2, 3"],
    ["circle", "2, 3, 2, 2, 3, 3"],
  ] as const)("in %s: [%s]", async (profile, shape) => {
    const model = wide(shape);
    await expectRuns(model, profile, [randomFeed(model, { n: 2, m: 3 }), randomFeed(model, { n: 1, m: 1 })]);
  });
});

/** All pairs of integers from the corners of a dtype's range and from every magnitude between. */
function pairs(dtype: "int32" | "int64" | "uint64") {
  const [bits, rng] = [dtype === "int32" ? 31n : 63n, random(3)];
  const sizes = [1n, 2n, 3n, 2n ** bits - 1n, 2n ** bits - 2n, 2n ** (bits - 1n)];
  for (let shift = 0n; shift < bits; shift += 4n) {
    sizes.push((((BigInt(Math.floor(rng.next() * 2 ** 32)) * 0x9e3779b9n) % 2n ** bits) >> shift) + 2n);
  }
  const ys = sizes.flatMap((size) => [size, -size]);
  const xs = [0n, ...ys];
  return { x: Tensor.of(dtype, [xs.length, 1], xs), y: Tensor.of(dtype, [ys.length], ys) };
}

it.each([
  ["tflite", "int32"],
  ["tflite", "int64"],
  ["tflite", "uint64"],
  ["circle", "int32"],
  ["circle", "int64"],
] as const)("%s is exact on %s over its whole range", async (profile, dtype) => {
  const feed = pairs(dtype);
  const model = buildModel({ x: `${dtype}[${feed.x.shape}]`, y: `${dtype}[${feed.y.shape}]` }, (b, { x, y }) => ({
    ...Object.fromEntries(
      (["div", "floor_div", "mod", "rem", "mul", "max", "min", "less"] as const).map((op) => [op, b.op(op, [x, y])]),
    ),
    ...(profile === "tflite" && { xor: b.op("bit_xor", [x, y]), best: b.op("arg_max", [y], { axis: 0 }) }),
    moved: b.transpose(b.gather(b.add(x, y), b.vector([5, 0, 9])), [1, 0]),
    float: b.cast(y, "float32"),
  }));
  await expectRuns(model, profile, [feed]);
});

describe.each(PROFILES)("windows in %s", (profile) => {
  const rng = random(5);
  const window = (rank: number, pads, stride = 1, dilation = 1) => ({
    layout: "channels_last" as const,
    strides: new Array(rank).fill(stride),
    dilations: new Array(rank).fill(dilation),
    pads,
  });

  it.each(profile === "tflite" ? ["1, 9, 8", "n, h, w"] : ["2, 9, 8"])("over images of [%s]", async (sizes) => {
    const model = buildModel({ x: `float32[${sizes}, 4]` }, (b, { x }) => {
      const weights = (...shape: number[]) => b.constant(rng.uniform(shape));
      const conv = (image, shape, attrs, groups = 1) =>
        b.op("conv", [image, weights(...shape), weights(shape[0])], { ...attrs, groups });
      const spread = (size, pads, outputPadding) =>
        b.op("conv_transpose", [x, weights(4, size, size, 3)], { ...window(2, pads, 2), groups: 1, outputPadding });
      const pool = { ...window(2, [1, 1, 1, 1], 2), kernel: [3, 3], ceil: false };
      const signal = b.gather(x, 0, 1);
      const resize = (mode, coordinates, factor) =>
        b.op("resize", [x, b.mul(b.dims(x.shape.slice(1, 3)), factor)], {
          axes: [1, 2],
          mode,
          coordinates,
          rounding: "floor",
        });
      return {
        same: b.relu(conv(x, [5, 3, 3, 4], window(2, "same", 2))),
        padded: b.clip(conv(x, [5, 3, 2, 4], window(2, [2, 0, 1, 1], 2)), 0, 6),
        bounded: b.clip(conv(x, [4, 2, 2, 4], window(2, "same")), -0.5, 0.25),
        dilated: conv(x, [5, 3, 3, 4], window(2, [2, 2, 2, 2], 1, 2)),
        strided: conv(x, [5, 2, 2, 4], window(2, [0, 0, 0, 0], 2, 2)),
        grouped: conv(x, [6, 3, 3, 2], window(2, "same"), 2),
        depthwise: conv(x, [8, 3, 3, 1], window(2, "same", 1, 2), 4),
        signal: conv(signal, [5, 3, 4], window(1, [1, 1])),
        volume: conv(b.stack([x, b.neg(x)], 1), [3, 2, 2, 2, 4], window(3, "same")),
        spread: spread(2, [0, 0, 0, 0], [0, 1]),
        spreadSame: spread(4, [1, 1, 1, 1], [0, 0]),
        cropped: spread(3, [1, 1, 1, 0], [1, 1]),
        max: b.op("max_pool", [x], pool),
        rectified: b.op("max_pool", [b.relu(x)], pool),
        average: b.op("average_pool", [x], { ...pool, pads: "same", includePad: false }),
        signalMax: b.op("max_pool", [signal], { ...window(1, [0, 0], 2), kernel: [2], ceil: true }),
        nearest: resize("nearest", "asymmetric", 3),
        linear: resize("linear", "half_pixel", 2),
        corners: resize("linear", "align_corners", 2),
        prelu: b.op("prelu", [x, weights(4)]),
      };
    });
    const feeds = [randomFeed(model, { n: 2, h: 7, w: 10 }), randomFeed(model, { n: 1, h: 4, w: 5 })];
    const { ops } = await expectRuns(model, profile, feeds);
    expect(ops.BATCH_MATMUL ?? 0).toBeLessThanOrEqual(1);
    expect(ops.RELU6).toBeUndefined();
  });
});

it("slices dynamic axes in LiteRT, by fixed and by computed bounds", async () => {
  const model = buildModel({ x: "float32[n, m, 6]", at: "int64[]" }, (b, { x, at }) => {
    const y = b.tanh(x);
    const cuts = [
      b.slice(y, 2, 1, 4),
      b.slice(y, 1, 1),
      b.slice(y, 1, 0, -1),
      b.slice(y, 1, -2),
      b.slice(y, 0, 0, 2),
      b.slice(y, 1, 3, 1),
      b.slice(y, 1, at),
      b.slice(y, 1, 0, at, 2),
    ];
    return Object.fromEntries(cuts.map((cut, i) => [`y${i}`, b.neg(cut)]));
  });
  const cases = [
    [3, 5, 2n],
    [1, 1, -1n],
    [4, 7, 2n ** 40n],
    [2, 2, -(2n ** 40n)],
  ] as const;
  await expectRuns(
    model,
    "tflite",
    cases.map(([n, m, at]) => ({ ...randomFeed(model, { n, m }), at: Tensor.scalar("int64", at) })),
  );
});

it("scatters in LiteRT in linear time, with the last of two updates winning", async () => {
  const model = buildModel(
    { x: "float32[n, 3, 2]", updates: "float32[4, 2]", at: "int64[4, 2]" },
    (b, { x, at, updates }) =>
      Object.fromEntries(
        (["replace", "add", "mul", "max", "min"] as const).map((reduction) => [
          reduction,
          b.op("scatter_nd", [x, at, updates], { reduction, negative: true }),
        ]),
      ),
  );
  const at = Tensor.of("int64", [4, 2], [0, 1, -1, 2, 0, 1, 1, -3]);
  const { ops } = await expectRuns(
    model,
    "tflite",
    [2, 5].map((n) => ({ ...randomFeed(model, { n }), at })),
  );
  expect(ops.EQUAL).toBeUndefined();
});

it("keeps LiteRT from overwriting, through a reshape, a value that is read later", async () => {
  const model = buildModel({ x: "int64[n]" }, (b, { x }) => {
    const y = b.add(b.neg(x), 1);
    return { z: b.sub(b.squeeze(b.mul(b.unsqueeze(y, [1]), b.vector([3])), [1]), y) };
  });
  const { ops } = await expectRuns(model, "tflite", [randomFeed(model)]);
  expect(ops.RESHAPE).toBe(2);
});
