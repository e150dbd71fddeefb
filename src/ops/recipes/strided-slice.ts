/** NumPy's indexing, as TensorFlow and TFLite encode it. */
import { ensure } from "../../graph/errors.js";
import { contents, type Value } from "../../graph/graph.js";
import { indices } from "../../graph/shape.js";
import type { Builder } from "../builder/builder.js";
import { END } from "../slicing.js";
import { boundedStep, eachSize, withSizes } from "./operands.js";

/** Bit i of each is about entry i of the index. `beginMask` and `endMask` leave a bound open, as in `x[:3]`. */
export type SliceMasks = Readonly<Record<`${"begin" | "end" | "ellipsis" | "newAxis" | "shrinkAxis"}Mask`, number>>;

interface Span {
  readonly start?: Value;
  readonly end?: Value;
}

const has = (mask: number, bit: number) => bit < 32 && (mask & (1 << bit)) !== 0;

export function stridedSlice(b: Builder, x: Value, [begin, end, strides]: readonly Value[], masks: SliceMasks): Value {
  const starts = eachSize(b, begin);
  const [ends, steps] = [end, strides].map((operand) => eachSize(b, operand, starts.length));
  const entries = indices(starts.length);
  const skipped = x.rank - entries.filter((i) => !has(masks.ellipsisMask | masks.newAxisMask, i)).length;
  ensure(skipped >= 0, () => `an index has too many entries for rank ${x.rank}`);
  ensure((masks.ellipsisMask & (masks.ellipsisMask - 1)) === 0, "an index has two ellipses");

  const cuts: { axis: number; start: Value; end: Value; step: number }[] = [];
  const newAxes: number[] = [];
  let y = x;
  let axis = 0;
  for (const i of entries) {
    if (has(masks.ellipsisMask, i)) axis += skipped;
    else if (has(masks.newAxisMask, i)) newAxes.push(axis + newAxes.length);
    else if (has(masks.shrinkAxisMask, i)) y = b.op("gather", [y, starts[i]], { axis, negative: true });
    else {
      const span = {
        start: has(masks.beginMask, i) ? undefined : starts[i],
        end: has(masks.endMask, i) ? undefined : ends[i],
      };
      const [step] = contents(steps[i]);
      ensure(step !== 0, "a slice has a step of 0");
      if (typeof step !== "number") y = b.gather(y, positions(b, span, steps[i], b.size(y, axis)), axis);
      else {
        // Position p of an axis is position -1 - p of the reversed axis, from whichever end p counts.
        const place = (bound: Value) => (step < 0 ? b.sub(-1, bound) : bound);
        if (step < 0) y = b.reverse(y, [axis]);
        const start = span.start ? place(span.start) : b.scalar(0);
        const end = span.end ? place(span.end) : b.scalar(END);
        cuts.push({ axis, start, end, step: boundedStep(step) });
      }
      axis++;
    }
  }
  const bounds = [b.dims(cuts.map((cut) => cut.start)), b.dims(cuts.map((cut) => cut.end))];
  const sliced = b.op("slice", [y, ...bounds], {
    axes: cuts.map((cut) => cut.axis),
    steps: cuts.map((cut) => cut.step),
  });
  return b.unsqueeze(sliced, newAxes);
}

/** The positions that a slice reads, where even the step's sign is found only when the model runs. */
function positions(b: Builder, span: Span, step: Value, size: Value): Value {
  const backward = b.less(step, 0);
  const low = b.neg(b.cast(backward, "int64"));
  const high = b.add(size, low);
  const clamped = (bound: Value) => b.min(b.max(b.select(b.less(bound, 0), b.add(bound, size), bound), low), high);
  const start = span.start ? clamped(span.start) : b.select(backward, high, low);
  const end = span.end ? clamped(span.end) : b.select(backward, low, high);
  const count = b.max(b.neg(b.op("floor_div", [b.sub(start, end), step])), 0);
  return b.add(b.mul(b.range(count), step), start);
}

/** A slice by its start and its size on every axis. A size of -1 reaches to the end. */
export function sizedSlice(b: Builder, x: Value, begin: Value, size: Value): Value {
  const [starts, lengths] = [begin, size].map((operand) => eachSize(b, operand, x.rank));
  const ends = lengths.map((length, axis) => b.select(b.less(length, 0), END, b.add(starts[axis], length)));
  const sliced = b.op("slice", [x, b.dims(starts), b.dims(ends)], {
    axes: indices(x.rank),
    steps: starts.map(() => 1),
  });
  return withSizes(b, sliced, contents(size));
}
