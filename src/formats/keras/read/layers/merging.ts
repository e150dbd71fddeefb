// Keras 3.4 changed how masks merge: a step now counts if any input has it, and masked inputs drop out of the result.
import { ensure } from "../../../../graph/errors.js";
import type { Value } from "../../../../graph/graph.js";
import { indices, movingAxis, resolveAxis } from "../../../../graph/shape.js";
import type { Builder } from "../../../../ops/builder/builder.js";
import { type Call, promotedType } from "../call.js";
import type { Definition, Definitions } from "../layer.js";
import { KerasTensor } from "../settings.js";
import { unitLength } from "./normalization.js";

function inputsOf(call: Call): KerasTensor[] {
  const dtype = promotedType(call.tensors());
  return call.tensors().map(({ value, mask }) => new KerasTensor(call.autocast(call.b.cast(value, dtype)), mask));
}

const masksOf = (inputs: readonly KerasTensor[]) => inputs.flatMap(({ mask }) => mask ?? []);

/** The merged values, and what replaces them where Keras 3.4 and later leave masked inputs out. */
type Merge = (b: Builder, values: Value[], masks: (Value | undefined)[]) => Value;

function elementwise(merge: Merge): Definition {
  return {
    translate(call) {
      const { b } = call;
      const inputs = inputsOf(call);
      const rank = Math.max(...new Set(inputs.map(({ value }) => value.rank)));
      // Inputs of lower rank gain axes just after the batch.
      const values = inputs.map(({ value }) => b.unsqueeze(value, indices(rank - value.rank + 1).slice(1)));
      const masks = masksOf(inputs);
      if (!call.version.atLeast(3, 4)) {
        return new KerasTensor(merge(b, values, []), masks[0] && masks.reduce((x, y) => b.and(x, y)));
      }
      const steps = inputs.map(({ mask, value }) =>
        mask && value.rank === rank ? b.unsqueeze(mask, [-1]) : undefined,
      );
      const mask = masks.length === inputs.length ? masks.reduce((x, y) => b.or(x, y)) : undefined;
      return new KerasTensor(merge(b, values, steps), mask);
    },
  };
}

const total = (b: Builder, values: Value[]) => values.reduce((x, y) => b.add(x, y));

const product: Merge = (b, values, masks) => {
  const result = values.map((x, i) => (masks[i] ? b.select(masks[i], x, 1) : x)).reduce((x, y) => b.mul(x, y));
  const given = masks.filter((mask) => mask !== undefined);
  if (given.length < values.length) return result;
  return b.select(
    given.reduce((x, y) => b.or(x, y)),
    result,
    0,
  );
};

const extreme =
  (op: "max" | "min"): Merge =>
  (b, values, masks) => {
    let result = values[0];
    let seen = masks[0];
    for (let i = 1; i < values.length; i++) {
      const mask = masks[i];
      const x = mask ? b.select(mask, values[i], result) : values[i];
      result = b.op(op, [seen ? b.select(seen, result, x) : result, x]);
      seen = seen && mask && b.or(seen, mask);
    }
    return result;
  };

function concatenate(call: Call): KerasTensor {
  const { b } = call;
  const inputs = inputsOf(call);
  const values = inputs.map(({ value }) => value);
  const axis = resolveAxis(call.int("axis", -1), values[0].rank);
  const joined = b.concat(values, axis);
  const masks = masksOf(inputs);
  if (masks.length === 0) return new KerasTensor(joined);
  if (axis < joined.rank - 1) {
    const parts = inputs.map(({ value, mask }) => mask ?? b.full(value.shape.slice(0, -1), true, "bool"));
    return new KerasTensor(joined, b.concat(parts, axis));
  }
  if (!call.version.atLeast(3, 4))
    return new KerasTensor(
      joined,
      masks.reduce((x, y) => b.and(x, y)),
    );
  const everywhere = b.full(joined.shape.slice(0, -1), true, "bool");
  return new KerasTensor(joined, masks.length < inputs.length ? everywhere : masks.reduce((x, y) => b.or(x, y)));
}

/** Contracts one axis of each input, for each batch entry. The other axes of the first come before those of the second. */
function dot(call: Call): Value {
  const { b } = call;
  const inputs = inputsOf(call);
  const given = call.ints("axes");
  ensure(inputs.length === 2, "it takes two inputs");
  const [x, y] = inputs.map(({ value }, i) => {
    const axis = resolveAxis(given[i] ?? given[0], value.rank);
    ensure(axis > 0, "it cannot contract the batch");
    const scaled = call.flag("normalize") ? unitLength(call, value, [axis], 1e-7) : value;
    return b.transpose(scaled, movingAxis(value.rank, axis, i === 0 ? value.rank - 1 : 1));
  });
  const batch = x.shape[0];
  const depth = y.shape[1];
  const rows = x.shape.slice(1, -1);
  const columns = y.shape.slice(2);
  const products = b.matmul(
    b.reshape(x, [batch, b.count(rows), depth]),
    b.reshape(y, [batch, depth, b.count(columns)]),
  );
  return b.reshape(products, rows.length + columns.length > 0 ? [batch, ...rows, ...columns] : [batch, 1]);
}

export const mergingLayers: Definitions = {
  Add: elementwise(total),
  Subtract: elementwise((b, [x, y]) => b.sub(x, y)),
  Average: elementwise((b, values) => b.div(total(b, values), values.length)),
  Multiply: elementwise(product),
  Maximum: elementwise(extreme("max")),
  Minimum: elementwise(extreme("min")),
  Concatenate: { translate: concatenate },
  Dot: { translate: dot },
};
