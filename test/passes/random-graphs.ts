/** Small random graphs, built verbatim, in which the patterns that passes look for turn up often. */
import * as D from "../../src/graph/dim.js";
import { indices, invert, sameShape } from "../../src/graph/shape.js";
import { channelAxis } from "../../src/ops/windows.js";
import { buildModel } from "../harness/models.js";
import { random } from "../harness/tensors.js";

function generator(b, seed) {
  const rng = random(seed);
  const below = (count) => Math.floor(rng.next() * count);
  const pick = (items) => items[below(items.length)];
  const shuffled = (items) =>
    items
      .map((item) => [rng.next(), item])
      .sort(([p], [q]) => p - q)
      .map(([, item]) => item);
  const weights = (shape) => b.constant(rng.uniform(shape));
  const fixedAxes = (x) => indices(x.rank).filter((axis) => typeof x.shape[axis] === "number");
  const broadcastable = (x) =>
    x.shape.slice(below(x.rank + 1)).map((size) => (typeof size === "number" && below(2) ? size : 1));
  const window = (x) => ({
    layout: pick(["channels_first", "channels_last"]),
    strides: indices(x.rank - 2).map(() => 1 + below(2)),
    dilations: indices(x.rank - 2).map(() => 1),
    pads: pick(["same", indices(2 * x.rank - 4).map(() => 1)]),
  });
  const conv = (x, attrs, channels) => {
    const axis = channelAxis(attrs.layout, x.rank);
    const w = weights(x.shape.map((size, i) => (i === 0 ? channels : i === axis ? size : 2)));
    return b.op("conv", [x, w, ...(below(2) ? [weights([channels])] : [])], { ...attrs, groups: 1 });
  };
  /** Something of the same shape as x, made from it. */
  const alike = (x, pool, depth) => {
    const perm = shuffled(indices(x.rank));
    const moved = b.transpose(x, perm);
    const y = steps.slice(0, 3)[below(3)](moved, pool, depth) ?? moved;
    const last = y.shape.at(-1);
    const mixed = y.rank > 1 && typeof last === "number" && below(2) ? b.tanh(b.matmul(y, weights([last, last]))) : y;
    return b.transpose(mixed, invert(perm));
  };

  const steps = [
    (x) => b.op(pick(["relu", "tanh", "sigmoid", "neg", "abs"]), [x]),
    (x) => b.op(pick(["add", "sub", "mul", "max", "min"]), shuffled([x, weights(broadcastable(x))])),
    (x, pool) => b.op(pick(["add", "mul"]), [x, pick([x, ...pool.filter((y) => sameShape(y.shape, x.shape))])]),
    (x) => b.transpose(x, shuffled(indices(x.rank))),
    (x) => b.transpose(x, shuffled(indices(x.rank))),
    (x) => b.add(x, b.mul(weights([]), weights([]))),
    (x) => b.max(b.min(b.add(b.mul(x, 0.2), 0.5), 1), pick([0, 0.1])),
    (x) => b.mul(x, b.div(b.clip(b.add(x, pick([3, 2])), 0, 6), 6)),
    (x) => b.select(b.greater(x, 0), x, b.zeros(b.shape(x), x.dtype)),
    (x) => x.rank > 1 && b.reduce(pick(["mean", "max", "sum"]), x, [below(x.rank)], !!below(2)),
    (x) => x.rank < 5 && b.unsqueeze(x, [below(x.rank + 1)]),
    (x) => x.rank > 1 && x.shape.includes(1) && b.squeeze(x, [x.shape.indexOf(1)]),
    (x) => b.op("softmax", [x], { axis: below(x.rank) }),
    (x) => b.reverse(x, [below(x.rank)]),
    (x) => b.slice(x, below(x.rank), pick([0, -2]), undefined, 1 + below(2)),
    (x) => x.rank > 1 && b.gather(x, pick([0, -1]), below(x.rank)),
    (x) =>
      b.pad(
        x,
        x.shape.map(() => below(2)),
        x.shape.map(() => 0),
      ),
    (x, pool, depth) => b.concat([x, alike(x, pool, depth)], below(x.rank)),
    (x) => {
      const axis = pick(fixedAxes(x).filter((i) => x.shape[i] > 1));
      return axis !== undefined && pick(b.split(x, axis, [1, x.shape[axis] - 1]));
    },
    (x) => {
      // As exporters merge two axes: from the pieces of a shape.
      const axis = below(x.rank - 1);
      const size = (i) => b.gather(b.shape(x), b.vector([i]));
      if (x.rank < 2) return undefined;
      return b.reshape(
        x,
        b.concat(
          indices(x.rank)
            .map(size)
            .toSpliced(axis, 2, b.mul(size(axis), size(axis + 1))),
          0,
        ),
      );
    },
    (x) =>
      x.rank > 1 &&
      typeof x.shape.at(-1) === "number" &&
      b.add(b.matmul(x, weights([x.shape.at(-1), 3])), weights([3])),
    ...indices(3).map(() => (x) => {
      if (x.rank < 3 || x.rank > 4) return undefined;
      const attrs = window(x);
      return typeof x.shape[channelAxis(attrs.layout, x.rank)] === "number" && conv(x, attrs, 2 + below(2));
    }),
    (x) =>
      (x.rank === 3 || x.rank === 4) &&
      b.op("max_pool", [x], { ...window(x), kernel: indices(x.rank - 2).map(() => 2), ceil: false }),
    (x, pool, depth) => {
      const condition = below(3) ? b.greater(b.sum(x, indices(x.rank)), 0.123) : b.scalar(below(2), "bool");
      return b.if(
        condition,
        () => [alike(x, pool, depth)],
        () => [alike(x, pool, depth)],
      )[0];
    },
    (x, pool, depth) => {
      if (x.rank < 2 || depth > 1) return undefined;
      const first = b.gather(x, 0);
      const loop = b.scan(
        { count: b.size(x, 0), carried: [first, first], sliced: [x], reverse: !below(3) },
        ({ carried: [h, g], slices: [row] }) => {
          const next = b.tanh(b.add(alike(h, pool, depth), alike(row, pool, depth)));
          return { carried: [next, pick([g, h])], stacked: [grow([next], 2, depth + 1).at(-1)] };
        },
      );
      return pick([...loop.carried, ...loop.stacked, ...loop.stacked]);
    },
    (x, pool, depth) => {
      // As TensorFlow writes a loop over time.
      if (x.rank < 2) return undefined;
      const count = b.cast(b.size(x, 0), "int32");
      const [rows, zero] = [b.op("list_from", [x]), b.scalar(0, "int32")];
      const written = b.op("list_new", [b.dim(count)], { dtype: x.dtype });
      const { carried } = b.while(b.less(zero, count), [zero, b.gather(x, -1), written], ([i, h, list]) => {
        const next = b.tanh(b.add(alike(h, pool, depth), b.op("list_get", [rows, b.dim(i)])));
        const step = b.add(i, 1);
        return {
          condition: b.less(step, count),
          carried: [step, next, b.op("list_set", [list, b.dim(i), next], { grow: false })],
        };
      });
      return below(3) ? b.op("list_stack", [carried[2]]) : carried[1];
    },
  ];

  const isSmall = (x) => D.bounds(D.substitute(D.product(x.shape), () => 3))[0] <= 600;
  function grow(values, count, depth) {
    const pool = [...values];
    while (pool.length < values.length + count) {
      const y = pick(steps)(below(4) ? pool.at(-1) : pick(pool), pool, depth);
      if (y && y.rank > 0 && y.rank < 6 && isSmall(y)) pool.push(y);
    }
    return pool;
  }
  return { grow, pick };
}

export function randomModel(seed: number, size: number) {
  const shape = ["2, 3, 4, 3", "n, 3, 4, 2", "n, 2, m, 3", "1, 3, 3, 3", "n, m, 3"][seed % 5];
  return buildModel(
    { x: `float32[${shape}]` },
    (b, { x }) => {
      const { grow, pick } = generator(b, seed);
      const pool = grow([x], size, 0);
      return { last: pool.at(-1), other: pick(pool) };
    },
    { verbatim: true },
  );
}
