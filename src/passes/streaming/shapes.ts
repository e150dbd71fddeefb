/** Ops that take the sequence's length as a size. */
import * as D from "../../graph/dim.js";
import { isInteger } from "../../graph/dtype.js";
import { refuse } from "../../graph/errors.js";
import { splatOf, type Value } from "../../graph/graph.js";
import type { Shape } from "../../graph/shape.js";
import { countOf, finer, fixedValue, type Handler, like, type Site, type Stream, spanOf } from "./flow.js";
import { settled, settledDelay } from "./slide.js";
import { isStream } from "./through.js";
import { timeAxis } from "./timeline.js";

/** The result's shape, with this size for its axis of time. */
function shapeWith({ node, size }: Site, span: D.Dim): Shape {
  const [y] = node.outputs;
  const axis = timeAxis(y);
  return y.shape.map((old, i) => (i === axis ? span : size(old)));
}

/** A stream that comes from no input, and is as long as the result. */
function made(site: Site, build: (timing: Stream) => Value): Stream {
  const [y] = site.node.outputs;
  const axis = timeAxis(y);
  const { steps, surplus, factor } = site.timeline.factored(y.shape[axis]);
  const delay = Math.max(-surplus, 0);
  const ahead = site.toEnd ? surplus + delay : 0;
  const timing: Stream = {
    kind: "stream",
    chunk: y,
    axis,
    steps,
    surplus,
    delay,
    ahead,
    outer: 1,
    inner: site.size(factor),
  };
  return like(timing, build(timing));
}

/** `x`, in steps of `group` of its own. */
function grouped(site: Site, x: Stream, group: number): Stream {
  const whole = settled(site, x, Math.ceil(settledDelay(x) / group) * group);
  const [steps, surplus, delay, ahead] = [whole.steps, whole.surplus, whole.delay, whole.ahead].map(
    (count) => count / group,
  );
  if (![steps, surplus].every(Number.isInteger))
    refuse(`it takes ${group} steps together, and their number is no multiple of that`);
  return like({ ...whole, steps, surplus, delay, ahead }, whole.chunk);
}

/** The elements are [before, time, behind] on both sides. What differs is how much of the others the axis of time takes in. */
export const reshape: Handler<"reshape"> = (site) => {
  const { b, node, size } = site;
  const [x] = site.operands;
  if (!isStream(x)) return undefined;
  const [y] = node.outputs;
  const axis = timeAxis(y);
  const product = (shape: Shape) => D.product(shape.map(size));
  const from = node.inputs[0].shape;
  const outer = D.exactDiv(D.mul(product(from.slice(0, x.axis)), x.outer), product(y.shape.slice(0, axis)));
  const taken = D.mul(product(from.slice(x.axis + 1)), x.inner);
  const given = product(y.shape.slice(axis + 1));
  const inner = D.exactDiv(taken, given);
  const group = D.exactDiv(given, taken);
  if (outer === undefined || (inner === undefined && typeof group !== "number")) {
    return refuse("it spreads the sequence over several axes, and so needs its whole length");
  }

  let timing: Stream;
  if (inner === undefined) timing = { ...grouped(site, x, Number(group)), inner: 1 };
  else if (typeof inner === "number" && inner > 1)
    timing = { ...finer(settled(site, x), inner), inner: 1, line: undefined };
  else timing = { ...x, inner };
  const result = { ...timing, outer, axis };
  const line = outer === 1 && inner === 1 && x.outer === 1 && x.inner === 1 ? x.line : undefined;
  return {
    ...result,
    chunk: b.reshape(timing.chunk, shapeWith(site, spanOf(result))),
    line: line && { ...line, origin: b.reshape(line.origin, shapeWith(site, 1)) },
  };
};

export const broadcast: Handler<"broadcast"> = (site) => {
  const { b } = site;
  const [x] = site.operands;
  const spread = (value: Value, span: D.Dim) => b.broadcast(value, shapeWith(site, span));
  if (isStream(x)) {
    const line = x.line && { ...x.line, origin: spread(x.line.origin, 1) };
    return { ...x, chunk: spread(x.chunk, spanOf(x)), axis: timeAxis(site.node.outputs[0]), line };
  }
  const origin = spread(fixedValue(x), 1);
  return { ...made(site, (timing) => spread(origin, spanOf(timing))), line: { origin, slope: 0 } };
};

/** The positions of the steps. */
export const range: Handler<"range"> = (site) => {
  const { b, memory } = site;
  const [start, , step] = site.operands;
  const origin = b.reshape(fixedValue(start), [1]);
  const slope = splatOf(fixedValue(step));
  if (slope === undefined || !isInteger(origin.dtype)) return undefined;
  const stream = made(site, (timing) => {
    if (timing.inner !== 1) refuse("it counts the steps of all sequences in the batch");
    memory.ensureOutsideRegion();
    const first = b.mul(b.cast(memory.clock.calls(), origin.dtype), timing.steps);
    const positions = b.add(first, b.cast(b.range(-timing.delay, countOf(timing) - timing.delay), origin.dtype));
    // A table may be read at these, even before the sequence begins.
    return b.add(b.mul(timing.delay > 0 ? b.max(positions, 0) : positions, slope), origin);
  });
  return { ...stream, line: { origin, slope } };
};

export const random: Handler<"random_uniform" | "random_normal"> = (site) => {
  const { b, node } = site;
  return made(site, (timing) => b.op(node.op, [b.dims(shapeWith(site, spanOf(timing)))], node.attrs));
};
