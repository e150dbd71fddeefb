/**
 * Recognises the activations and normalisations that exporters spell out, and drops the broadcasts and reversals that need not be done.
 *
 *   select(tile(mask), x, zeros)     →  select(mask, x, 0)
 *   reverse(transpose(reverse(x)))  →  transpose(x), where both turn the same axes
 */

import { type Call, contents, type OpName, splatOf, Value } from "../graph/graph.js";
import { broadcastShapes, permute, type Shape, sameShape } from "../graph/shape.js";
import { isElementwise } from "../ops/axes/queries.js";
import { OPS } from "../ops/index.js";
import { activationRules } from "./activations.js";
import { anyOperand, broadcast, op, reverse, transpose } from "./match/ops.js";
import { either, leaf, value } from "./match/pattern.js";
import { patternPass, rule } from "./match/rule.js";
import { spelledLayerNorm } from "./normalizations.js";

const ELEMENTWISE = (Object.keys(OPS) as OpName[]).filter((op) => isElementwise({ op }));

const filled = leaf((tensor) => {
  const source = tensor.shape.some((size) => size !== 1) ? splatOf(tensor) : undefined;
  return source === undefined ? undefined : { source };
});

const tilesUnitAxes = ({ inputs: [x, repeats] }: Call<"tile">) =>
  contents(repeats).every((count, axis) => count === 1 || x.shape[axis] === 1);

/** A tensor that only repeats a smaller `source`, which is a value or a number. */
const expanded = either(filled, broadcast(value("source")), op("tile", [value("source")], tilesUnitAxes));

const shapeOf = (source: Value | number): Shape => (source instanceof Value ? source.shape : []);

const needlessBroadcast = rule("needless broadcast", {
  match: anyOperand(ELEMENTWISE, expanded).call("call"),
  when({ call, position, source }) {
    const shapes = call.inputs.map(shapeOf);
    const smaller = shapes.with(position, shapeOf(source));
    return shapes.length > 1 && sameShape(broadcastShapes(...smaller), broadcastShapes(...shapes));
  },
  replace(b, { call, position, source }) {
    const operand = source instanceof Value ? source : b.scalar(source, call.inputs[position].dtype);
    return { ...call, inputs: call.inputs.with(position, operand) };
  },
});

const reversedTwice = rule("reversed twice", {
  match: reverse(transpose(reverse(value("x")).call("first")).call("moved")).call("second"),
  when({ first, moved, second }) {
    const turned = permute(moved.attrs.perm, second.attrs.axes);
    return turned.length === first.attrs.axes.length && turned.every((axis) => first.attrs.axes.includes(axis));
  },
  replace: (b, { x, moved }) => b.transpose(x, moved.attrs.perm),
});

export const recognize = patternPass("recognize", [
  needlessBroadcast,
  ...activationRules,
  spelledLayerNorm,
  reversedTwice,
]);
