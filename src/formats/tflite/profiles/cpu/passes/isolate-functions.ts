/**
 * XNNPACK's SIN and COS give any number past 10⁷, and its SQRT of a square is not exact. That does no harm behind a layer
 * with weights, but a model's inputs can be anything, such as a timestamp or a count. For values that come from
 * those, LiteRT's own kernel runs, since XNNPACK takes no rank 7.
 *
 *   SIN(x)   →   RESHAPE(SIN(RESHAPE(x, [1, 1, 1, 1, 1, 1, -1])), SHAPE(x))
 *
 * Behind a layer, rounding leaves no digit of so large an angle. Any sine is then as right as another, if it is one.
 *
 *   SIN(x)   →   SIN(MAXIMUM(MINIMUM(x, 2²³), -2²³))
 */

import { UNKNOWN } from "../../../../../graph/dim.js";
import { isStatic, repeated } from "../../../../../graph/shape.js";
import { countOf } from "../../../../../graph/tensor.js";
import { type Editor, subgraphPass } from "../../../operators/edit.js";
import { isOneOf, type Operator, operandsOf } from "../../../operators/graph.js";
import { int32Vector } from "../../../operators/list.js";
import { behindLayers } from "../layers.js";

const UNIT_AXES = repeated(1, 6);
const LARGEST_ANGLE = 2 ** 23;

const isWave = isOneOf("SIN", "COS");
const isApproximated = isOneOf("SIN", "COS", "SQRT");

function atRank7(editor: Editor, operator: Operator): void {
  const list = editor.before(operator);
  const [y] = operator.outputs;
  const [x = y] = operator.inputs;
  const flat = { type: y.type, shape: [...UNIT_AXES, isStatic(y.shape) ? countOf(y.shape) : UNKNOWN] };
  const angles = list.op("RESHAPE", [x, int32Vector([...UNIT_AXES, -1])], flat);
  const values = list.op(operator.name, [angles], flat);
  if (y.shape.length === 0) editor.replace(operator, [list.op("SQUEEZE", [values], y)]);
  else
    editor.replace(operator, [
      list.op("RESHAPE", [values, isStatic(y.shape) ? int32Vector(y.shape) : list.shape(x)], y),
    ]);
}

function boundAngles(editor: Editor, wave: Operator): void {
  const [angles] = operandsOf(wave);
  editor.update(wave, { inputs: [editor.before(wave).bounded(angles, LARGEST_ANGLE)] });
}

export const isolateRawFunctions = subgraphPass("isolate raw functions", (editor) => {
  const layered = behindLayers(editor.operators);
  for (const operator of editor.operators.filter(isApproximated)) {
    if (!layered.has(operator.inputs[0])) atRank7(editor, operator);
    else if (isWave(operator)) boundAngles(editor, operator);
  }
});

/** Wherever they stand, and with EXP, which in XNNPACK overflows early and loses NaN. */
export const isolateFunctions = subgraphPass("isolate functions", (editor) => {
  for (const operator of editor.operators) {
    if (isApproximated(operator) || operator.name === "EXP") atRank7(editor, operator);
  }
});
