/** Which calls could stop a model when it runs. A loop may have no iteration, so such a call cannot leave it. */
import * as D from "../../graph/dim.js";
import { isFloat } from "../../graph/dtype.js";
import { type Call, contents, isControl, type Value } from "../../graph/graph.js";
import { isStatic, permute, type Shape, withoutAxes } from "../../graph/shape.js";
import type { Role } from "../../ops/axes/map.js";
import { axisMapOf, isElementwise } from "../../ops/axes/queries.js";
import { definitionOf } from "../../ops/index.js";
import { inferTypes } from "../../ops/infer.js";
import { holdsData } from "../../ops/operands.js";

/** Whether two sizes are equal for all inputs that keep to the model's interface. */
export const sameAsDeclared = (a: D.Dim, b: D.Dim): boolean => D.same(a, b) || D.same(D.asDeclared(a), D.asDeclared(b));

/** Whether `size` is 1, is `wide`, or is one of the sizes that were broadcast to make that. */
export function surelyStretches(size: D.Dim, wide: D.Dim): boolean {
  if (size === 1 || sameAsDeclared(size, wide)) return true;
  return typeof wide !== "number" && D.same(D.broadcast(wide, size) ?? D.UNKNOWN, wide);
}

function surelyBroadcast(shapes: readonly Shape[]): boolean {
  const suit = (first: Shape, second: Shape) =>
    first.every((size, axis) => {
      const other = second[axis - first.length + second.length] ?? 1;
      return surelyStretches(size, other) || surelyStretches(other, size);
    });
  return shapes.every((shape, i) => shapes.slice(0, i).every((earlier) => suit(earlier, shape)));
}

const surelyEqual = (first: Shape, second: Shape) => first.every((size, axis) => sameAsDeclared(size, second[axis]));
const neverNegative = (sizes: Shape) => sizes.every((size) => D.atMost(0, size));
const allElements = (given: Value, test: (element: number) => boolean) => !!given.constant?.numbers().every(test);

function elementsSucceed({ op, inputs: [x, y] }: Call): boolean {
  if (isFloat(x.dtype)) return true;
  if (op === "pow") return allElements(y, (exponent) => exponent >= 0);
  const divides = op === "div" || op === "floor_div" || op === "mod" || op === "rem";
  // The lowest integer has no quotient by -1.
  return divides ? allElements(y, (divisor) => divisor !== 0 && divisor !== -1) : x.dtype !== "string";
}

function gatherSucceeds({ inputs: [x, positions], attrs }: Call<"gather">): boolean {
  if (!positions.constant && !positions.symbolic) return false;
  const size = x.shape[attrs.axis];
  const lowest = attrs.negative ? D.mul(size, -1) : 0;
  return contents(positions).every((position) => D.atMost(lowest, position) && D.atMost(D.add(position, 1), size));
}

function reshapeSucceeds(call: Call<"reshape">): boolean {
  const [x, sizes] = call.inputs;
  const given = contents(sizes).filter((size) => size !== -1);
  const hasOpenSize = given.length < contents(sizes).length;
  // An open size cannot be found beside one of 0.
  if (!neverNegative(given) || (hasOpenSize && !D.atMost(1, D.product(given)))) return false;
  return sameAsDeclared(D.product(x.shape), D.product(inferTypes(call)[0].shape));
}

/** Any other op on floats, by its map of axes. Inference has checked the sizes that are fixed. */
function strandsSucceed(call: Call): boolean {
  const isPlain = (operand: Value, slot: number) =>
    operand.constant || (holdsData(call, slot) && isFloat(operand.dtype));
  if (!call.inputs.every(isPlain)) return false;
  const map = axisMapOf(call);
  if (!map) return call.inputs.every(({ shape }) => isStatic(shape));
  const [result] = inferTypes(call);
  // A sum takes any number of elements. Finding one of them, or moving a fixed number, does not.
  const takesAnySize = isFloat(result.dtype) && !definitionOf(call).moves && call.inputs.length === 1;
  const strandSucceeds = (role: Role, strand: number) => {
    const sizes = call.inputs.flatMap(({ shape }, slot) =>
      shape.filter((_, axis) => map.operands[slot]?.[axis] === strand),
    );
    if (isStatic(sizes)) return true;
    const isShared = sizes.length > 1 && sizes.every((size) => sameAsDeclared(size, sizes[0]));
    // Where an image could be smaller than the window, a size of the result could be negative.
    if (role === "windowed") return neverNegative(result.shape);
    if (role === "through") return sizes.length === 1 || isShared;
    return role !== "picked" && (takesAnySize || isShared);
  };
  return map.roles.every(strandSucceeds);
}

function succeeds(call: Call): boolean {
  const [x, y] = call.inputs;
  if (isElementwise(call)) return elementsSucceed(call) && surelyBroadcast(call.inputs.map(({ shape }) => shape));
  switch (call.op) {
    case "shape":
    case "transpose":
    case "unsqueeze":
    case "reverse":
    case "slice":
    case "cum_sum":
    case "reduce_sum":
    case "reduce_any":
    case "reduce_all":
      return true;
    case "squeeze":
      return isStatic(permute(x.shape, call.attrs.axes));
    case "split":
      return typeof x.shape[call.attrs.axis] === "number";
    case "concat": {
      const shared = (part: Value) => withoutAxes(part.shape, [call.attrs.axis]);
      return call.inputs.every((part) => surelyEqual(shared(part), shared(x)));
    }
    case "reshape":
      return reshapeSucceeds(call);
    case "broadcast":
      return neverNegative(contents(y)) && surelyBroadcast([x.shape, contents(y)]);
    case "tile":
      return neverNegative(contents(y));
    case "pad":
      return call.attrs.mode === "constant" && neverNegative(contents(y));
    case "range":
      return !!call.inputs[2].constant && D.atMost(contents(x)[0], contents(y)[0]);
    case "gather":
      return gatherSucceeds(call);
    default:
      return strandsSucceed(call);
  }
}

/** Whether a call fails for some inputs of the model. It errs towards yes. */
export function canFail(call: Call): boolean {
  return isControl(call) || call.inputs.some(({ list }) => list) || !succeeds(call);
}
