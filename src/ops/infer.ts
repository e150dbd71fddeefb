import * as D from "../graph/dim.js";
import { EvaluationError, ensure } from "../graph/errors.js";
import { type Call, contents, type OpName } from "../graph/graph.js";
import { MAX_RANK } from "../graph/limits.js";
import { indices, isStatic } from "../graph/shape.js";
import { countOf, Tensor } from "../graph/tensor.js";
import type { Type } from "../graph/type.js";
import { asArray, type StaticType } from "./definition.js";
import { definitionOf } from "./index.js";
import { holdsData } from "./operands.js";
import { broadcastTensor } from "./strided.js";

const MAX_SYMBOLIC_SIZE = 64;
const KEEP_ORDER = new Set<OpName>(["reshape", "squeeze", "unsqueeze"]);

function isSmallInteger(type: Type): type is Type & StaticType {
  const { dtype, shape, list } = type;
  const tracked = dtype === "int64" || dtype === "int32" || dtype === "bool";
  return tracked && !list && isStatic(shape) && countOf(shape) <= MAX_SYMBOLIC_SIZE;
}

const wieldy = (size: D.Dim) => (D.isUnwieldy(size) ? D.UNKNOWN : size);

const withWieldyShape = (type: Type): Type =>
  type.shape.some(D.isUnwieldy) ? { ...type, shape: type.shape.map(wieldy) } : type;

/** The types of a call's results, with what can be known of the elements of small integer ones. */
export function inferTypes(call: Call): readonly Type[] {
  const definition = definitionOf(call);
  const types = asArray(definition.infer(call.inputs, call.attrs)).map(withWieldyShape);
  for (const { shape } of types) ensure(shape.length <= MAX_RANK, `a tensor has more than ${MAX_RANK} axes`);
  if (!types.every(isSmallInteger) || call.inputs.every((value) => value.constant)) return types;
  const elements = definition.moves ? movedElements(call, types) : mappedElements(call, types[0]);
  return types.map((type, i) =>
    elements?.[i].some(D.isKnown) ? { ...type, symbolic: elements[i].map(wieldy) } : type,
  );
}

/** Numbers the elements of a value from `first` on. */
function numbered(value: StaticType, first: number): Tensor {
  return Tensor.generate("int32", value.shape, (i) => first + i);
}

function mappedElements(call: Call, result: StaticType): D.Dim[][] | undefined {
  const { symbolic } = definitionOf(call);
  if (!symbolic || !call.inputs.some((value) => value.symbolic)) return undefined;
  const operands: (readonly D.Dim[])[] = [];
  for (const value of call.inputs) {
    if (!isSmallInteger(value)) return undefined;
    const elements = contents(value);
    operands.push(Array.from(broadcastTensor(numbered(value, 0), result.shape).numeric, (i) => elements[i]));
  }
  return [
    indices(countOf(result.shape)).map((i) =>
      symbolic(
        operands.map((operand) => operand[i]),
        call.attrs,
      ),
    ),
  ];
}

/** Runs an op that only moves elements on their numbers, to see where each one goes. */
function movedElements(call: Call, results: readonly StaticType[]): (readonly D.Dim[])[] | undefined {
  const [first] = call.inputs;
  if (KEEP_ORDER.has(call.op) && first.symbolic) return [first.symbolic];
  const { evaluate } = definitionOf(call);
  const pool: D.Dim[] = [];
  const operands: Tensor[] = [];
  for (const [i, value] of call.inputs.entries()) {
    if (!holdsData(call, i)) {
      if (!value.constant) return undefined;
      operands.push(value.constant);
    } else {
      if (!isSmallInteger(value)) return undefined;
      operands.push(numbered(value, pool.length));
      pool.push(...contents(value));
    }
  }
  if (!evaluate || !pool.some(D.isKnown)) return undefined;
  try {
    const moved = asArray(evaluate(operands, call.attrs, { dtype: "int32", shape: results[0].shape }));
    return moved.map((tensor) => Array.from(tensor.numeric, (i) => pool[i]));
  } catch (error) {
    if (error instanceof EvaluationError) return undefined;
    throw error;
  }
}
