/**
 * XNNPACK skips a copy whose two ends have one address. When a later partition makes the shared memory grow, it sets the earlier
 * ones up again, with the addresses that their borders had in the call before, and such a copy stays skipped. Where sizes are
 * dynamic, those addresses can meet by chance. So LiteRT runs the copies at a border itself, in forms that XNNPACK turns down:
 *
 *   RESHAPE(x, int32 sizes)    →   RESHAPE(x, int64 sizes), for which LiteRT reads the sizes from the options
 *   EXPAND_DIMS(x, axis)       →   EXPAND_DIMS(x, CAST(axis))
 *   SPLIT(axis, x)             →   SPLIT_V(x, sizes, axis)
 *   CONCATENATION(x, y)        →   CONCATENATION(x, y, none, none, none, none), with none = GATHER(x, [])
 */
import { isStatic, repeated } from "../../../../../graph/shape.js";
import { Tensor } from "../../../../../graph/tensor.js";
import { type Editor, subgraphPass } from "../../../operators/edit.js";
import { calledSubgraphs, isOneOf, type Operator, operandsOf } from "../../../operators/graph.js";
import { constantTensor, int32Vector } from "../../../operators/list.js";
import { MOST_JOINED, partitionsOf, runsInLiteRt } from "../partitions.js";

const isCopy = isOneOf("RESHAPE", "EXPAND_DIMS", "SPLIT", "CONCATENATION");

/** The copies that XNNPACK would run at the border of a partition which is not the model's last. */
function endangeredCopies(editor: Editor, inLiteRt: ReadonlySet<Operator>, isMain: boolean): Operator[] {
  const { operators } = editor;
  const partitions = partitionsOf(operators, inLiteRt);
  const mayGrowMemory = (operator: Operator) => !inLiteRt.has(operator) || calledSubgraphs(operator).length > 0;
  const last = operators.filter(mayGrowMemory).reduce((most, each) => Math.max(most, partitions.get(each) ?? 0), 0);
  return operators.filter((operator) => {
    const own = partitions.get(operator);
    // LiteRT runs a reshape in place, so one in the last partition moves too, in case that is not truly the last.
    const isLast = operator.name === "RESHAPE" ? operator === operators.at(-1) : own === last;
    if (!isCopy(operator) || inLiteRt.has(operator) || (isMain && isLast)) return false;
    const isInside = (other: Operator | undefined) => !!other && partitions.get(other) === own;
    const ends = [...operandsOf(operator).filter(({ data }) => !data), ...operator.outputs];
    return ends.some((end) => {
      const readers = editor.readers(end);
      return !isInside(editor.producer(end)) || !readers.every(isInside) || editor.uses(end) > readers.length;
    });
  });
}

function isolate(editor: Editor, copy: Operator): void {
  const list = editor.before(copy);
  const [first, second] = operandsOf(copy);
  const [y] = copy.outputs;
  if (copy.name === "CONCATENATION") {
    const axis = Number(copy.options.axis ?? 0);
    const none = list.op("GATHER", [first, int32Vector([])], { ...y, shape: y.shape.with(axis, 0) }, { axis });
    editor.update(copy, { inputs: [...copy.inputs, ...repeated(none, MOST_JOINED + 1 - copy.inputs.length)] });
  } else if (copy.name === "SPLIT") {
    const [axis] = first.data?.numbers() ?? [];
    const sizes = int32Vector(copy.outputs.map(({ shape }) => Number(shape[axis])));
    editor.replace(copy, list.ops("SPLIT_V", [second, sizes, first], copy.outputs, copy.options));
  } else if (copy.name === "EXPAND_DIMS") {
    const expanded = list.op("EXPAND_DIMS", [first, list.copy(second)], y);
    // See `copyLateOutputs`.
    editor.replace(copy, [editor.uses(y) > editor.readers(y).length ? list.copy(expanded) : expanded]);
  } else if (second.data) {
    const newShape = second.data.numbers();
    const wide = constantTensor(Tensor.of("int64", second.data.shape, newShape));
    editor.update(copy, { inputs: [first, wide], options: { newShape } });
  }
}

export const isolateCopies = subgraphPass("isolate copies", (editor, index) => {
  const { operators } = editor;
  if (operators.every(({ outputs }) => outputs.every(({ shape }) => isStatic(shape)))) return;
  const inLiteRt = new Set(operators.filter(runsInLiteRt));
  const moved: Operator[] = [];
  // Each copy that moves leaves a new border.
  for (;;) {
    const copies = endangeredCopies(editor, inLiteRt, index === 0);
    if (copies.length === 0) break;
    for (const copy of copies) inLiteRt.add(copy);
    moved.push(...copies);
  }
  for (const copy of moved) isolate(editor, copy);
});
