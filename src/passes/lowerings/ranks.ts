/**
 * Restates an op whose operands have more axes than the target's `maxRank` for it, as the same op on fewer axes
 * between two reshapes. It needs a limit of 3, and of 4 for transposes.
 *
 *   less([a, b, c, d, e], [a, b, 1, 1, 1])   →   less([a·b, c·d·e], [a·b, 1])
 *   slice([a, b, c, d, e, f], axis 2)        →   slice([a·b, c, d·e·f], axis 1)
 */
import * as D from "../../graph/dim.js";
import { type Call, contents, type OpName, type Value } from "../../graph/graph.js";
import { broadcastShapes, indices, permute, repeated, type Shape } from "../../graph/shape.js";
import { ADDED } from "../../ops/axes/map.js";
import { axisMapOf, isElementwise } from "../../ops/axes/queries.js";
import type { Builder } from "../../ops/builder/builder.js";
import { asArray } from "../../ops/definition.js";
import type { Lowering } from "../capabilities.js";
import { highestRank } from "../lower.js";

/** Splits `items` into runs, starting a new one wherever `joins` denies it. */
function runs<T>(items: readonly T[], joins: (previous: T, next: T) => boolean): T[][] {
  const found: T[][] = [];
  for (const [i, item] of items.entries()) {
    if (i > 0 && joins(items[i - 1], item)) found[found.length - 1].push(item);
    else found.push([item]);
  }
  return found;
}

const merged = (b: Builder, x: Value, groups: readonly Shape[]) =>
  b.reshape(
    x,
    groups.map((group) => b.count(group)),
  );

/** `x` as [before, axis, after], or as [before, axis] if that is the last one. */
function folded(b: Builder, x: Value, axis: number): Value {
  const groups = [x.shape.slice(0, axis), [x.shape[axis]], x.shape.slice(axis + 1)];
  return merged(b, x, axis === x.rank - 1 ? groups.slice(0, 2) : groups);
}

/** Undoes `folded` on a result in which anything may have taken the axis's place. */
function unfolded(b: Builder, y: Value, x: Value, axis: number): Value {
  return b.reshape(y, x.shape.toSpliced(axis, 1, ...y.shape.slice(1, axis === x.rank - 1 ? undefined : -1)));
}

/** Applies `f`, which works on axis 1, to each of `axes` from the last to the first. */
function alongEach(b: Builder, x: Value, axes: readonly number[], f: (folded: Value, axis: number) => Value): Value {
  return axes
    .toSorted((i, j) => j - i)
    .reduce((y: Value, axis) => unfolded(b, f(folded(b, y, axis), axis), y, axis), x);
}

const onAxis1 = <T>(x: Value, item: T, others: T) => repeated(others, x.rank).with(1, item);

function elementwise(b: Builder, call: Call, limit: number): Value {
  const shape = broadcastShapes(...call.inputs.map((x) => x.shape));
  const aligned = call.inputs.map((x) => [...repeated(1, shape.length - x.rank), ...x.shape]);
  // For each operand: whether it spans the axis, is broadcast along it, or may be either.
  const relation = (own: Shape, axis: number) => {
    if (D.same(own[axis], shape[axis])) return "spans";
    return own[axis] === 1 ? "broadcast" : "either";
  };
  const mergeable = (i: number, j: number) =>
    aligned.every((own) => relation(own, i) === relation(own, j) && relation(own, i) !== "either");
  const groups = runs(
    indices(shape.length).filter((axis) => shape[axis] !== 1),
    mergeable,
  );
  const operands = call.inputs.map((x, i) => {
    if (D.product(x.shape) === 1) return b.reshape(x, []);
    return groups.length <= limit
      ? merged(
          b,
          x,
          groups.map((axes) => permute(aligned[i], axes)),
        )
      : b.reshape(b.broadcast(x, shape), [-1]);
  });
  return b.reshape(b.emit({ ...call, inputs: operands })[0], shape);
}

function transpose(b: Builder, { inputs: [x], attrs: { perm } }: Call<"transpose">, limit: number): Value {
  const long = indices(x.rank).filter((axis) => x.shape[axis] !== 1);
  const groups = runs(
    perm.filter((axis) => long.includes(axis)),
    (i, j) => long.indexOf(i) + 1 === long.indexOf(j),
  );
  const sizes = (part: readonly number[][]) => permute(x.shape, part.flat());
  let order = groups.toSorted((g, h) => g[0] - h[0]);
  let y = x;
  if (groups.length <= limit) {
    y = b.transpose(
      merged(
        b,
        x,
        order.map((group) => sizes([group])),
      ),
      groups.map((group) => order.indexOf(group)),
    );
  } else {
    // Each group in turn jumps over those that stand between it and its place.
    for (const [i, group] of groups.entries()) {
      const j = order.indexOf(group);
      if (i === j) continue;
      y = b.transpose(
        merged(b, y, [order.slice(0, i), order.slice(i, j), [group], order.slice(j + 1)].map(sizes)),
        [0, 2, 1, 3],
      );
      order = order.toSpliced(j, 1).toSpliced(i, 0, group);
    }
  }
  return b.reshape(y, permute(x.shape, perm));
}

function matmul(b: Builder, { inputs, attrs }: Call<"matmul">): Value {
  const batch = broadcastShapes(...inputs.map((m) => m.shape.slice(0, -2)));
  const operands = inputs.map((m) => {
    const matrix = m.shape.slice(-2);
    if (D.product(m.shape.slice(0, -2)) === 1) return b.reshape(m, matrix);
    return b.reshape(b.broadcast(m, [...batch, ...matrix]), [b.count(batch), ...matrix]);
  });
  const y = b.op("matmul", operands, attrs);
  return b.reshape(y, [...batch, ...y.shape.slice(-2)]);
}

function broadcast(b: Builder, { inputs: [x, shape] }: Call<"broadcast">): Value {
  const sizes = contents(shape);
  const aligned = b.unsqueeze(x, indices(Math.max(sizes.length - x.rank, 0)));
  const skipped = aligned.rank - sizes.length;
  const axes = indices(aligned.rank).filter((axis) => axis >= skipped && sizes[axis - skipped] !== 1);
  return alongEach(b, aligned, axes, (y, axis) =>
    b.broadcast(y, onAxis1<number | Value>(y, b.gather(shape, axis - skipped), 1)),
  );
}

function reduction(
  b: Builder,
  { op, inputs: [x], attrs }: Call<Extract<OpName, `reduce_${string}`>>,
): Value | undefined {
  // A mean of integers truncates, so it cannot be taken in steps.
  if (op === "reduce_mean" && x.dtype !== "float32") return undefined;
  return alongEach(b, x, attrs.axes, (y) => b.op(op, [y], { ...attrs, axes: [1] }));
}

/** Any op that works along one axis, with all others running through. */
function alongOneStrand(b: Builder, call: Call): Value[] | undefined {
  const map = axisMapOf(call);
  if (!map?.rearranging?.subjects || map.rearranging.blocks) return undefined;
  const { subjects, trailing, build } = map.rearranging;
  const [strand, ...further] = indices(map.roles.length).filter((each) => map.roles[each] !== "through");
  const [x] = call.inputs;
  const axis = map.operands[0]?.indexOf(strand) ?? -1;
  const isLast = axis === x.rank - 1;
  // The other operands stay as they are, so they may have none of the axes that are merged.
  const othersSuit = map.operands.slice(subjects).every((strands = []) => strands.every((each) => each === strand));
  if (axis < 0 || further.length > 0 || !othersSuit || (trailing && !isLast)) return undefined;
  const inputs = call.inputs.map((operand, i) => (i < subjects ? folded(b, operand, axis) : operand));
  const order = isLast ? [ADDED, strand] : [ADDED, strand, ADDED];
  return asArray(build(b, inputs, order, call.inputs)).map((y) => unfolded(b, y, x, axis));
}

type Rule<K extends OpName> = (b: Builder, call: Call<K>, limit: number) => ReturnType<Lowering>;

const rules: { readonly [K in OpName]?: Rule<K> } = {
  transpose,
  matmul,
  broadcast,
  reduce_sum: reduction,
  reduce_mean: reduction,
  reduce_prod: reduction,
  reduce_max: reduction,
  reduce_min: reduction,
  reduce_any: reduction,
  reduce_all: reduction,
  linear(b, { inputs: [x, ...weights], attrs }) {
    const y = b.op("linear", [folded(b, x, x.rank - 1), ...weights], attrs);
    return unfolded(b, y, x, x.rank - 1);
  },
  gather(b, { inputs: [x, positions], attrs }) {
    const y = b.op("gather", [folded(b, x, attrs.axis), b.reshape(positions, [-1])], { ...attrs, axis: 1 });
    return b.reshape(y, x.shape.toSpliced(attrs.axis, 1, ...positions.shape));
  },
  slice: (b, { inputs: [x, ...bounds], attrs: { axes, steps } }) =>
    alongEach(b, x, axes, (y, axis) => {
      const i = axes.indexOf(axis);
      return b.op("slice", [y, ...bounds.map((bound) => b.gather(bound, b.vector([i])))], {
        axes: [1],
        steps: [steps[i]],
      });
    }),
  reverse: (b, { inputs: [x], attrs }) => alongEach(b, x, attrs.axes, (y) => b.reverse(y, [1])),
  tile: (b, { inputs: [x, repeats] }) =>
    alongEach(b, x, indices(x.rank), (y, axis) => b.tile(y, onAxis1<number | Value>(y, b.gather(repeats, axis), 1))),
  pad: (b, { inputs: [x, pads, fill], attrs }) =>
    alongEach(b, x, indices(x.rank), (y, axis) => {
      const amounts = [axis, axis + x.rank].flatMap((i) => onAxis1<number | Value>(y, b.gather(pads, i), 0));
      return b.op("pad", [y, b.dims(amounts), fill], attrs);
    }),
};

function ruleFor<K extends OpName>(op: K): Rule<K> | undefined {
  return rules[op];
}

export const lowerRank: Lowering = (b, call, node, { ops }) => {
  const limit = ops[call.op]?.maxRank ?? Infinity;
  if (highestRank(node) <= limit) return undefined;
  if (isElementwise(call)) return elementwise(b, call, limit);
  const rule = ruleFor(call.op);
  return rule ? rule(b, call, limit) : alongOneStrand(b, call);
};
