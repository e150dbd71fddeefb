/** Sessions that take a whole sequence and give the same steps of its outputs, so that `verify` compares like with like. */
import type { Session, Tensors } from "../../engines/engine.js";
import { EvaluationError } from "../../graph/errors.js";
import { type Model, nextState } from "../../graph/graph.js";
import { formatShape, indices } from "../../graph/shape.js";
import { Tensor } from "../../graph/tensor.js";
import { span } from "../../ops/slicing.js";
import { callsIn, feedOfCall, joined, type StreamPair } from "./chunks.js";

const withRun = (session: Session, inputs: readonly string[], run: Session["run"]): Session => ({
  engine: session.engine,
  inputs,
  run,
  time: (feed, calls) => session.time(feed, calls),
  close: () => session.close(),
});

/** A state's error shows in the other outputs. */
const withoutStates = ({ states }: Model, outputs: Tensors) =>
  new Map([...outputs].filter(([name]) => !states.some((state) => nextState(state) === name)));

/** The source, short of the last steps, which the stream has not given yet. */
export const lessPending = (session: Session, { whole, report }: StreamPair): Session =>
  withRun(session, session.inputs, async (feed, signal) => {
    const outputs = withoutStates(whole, await session.run(feed, signal));
    for (const { name, axis, pending } of report.outputs) {
      const y = outputs.get(name);
      if (y) outputs.set(name, span(y, axis, 0, Math.max(y.shape[axis] - pending, 0)));
    }
    return outputs;
  });

/** The streaming model, called once for each chunk from states of zeros. The steps of its delay are left out. */
export function inChunks(session: Session, pair: StreamPair): Session {
  const { whole, live, report } = pair;
  const missing = live.states.find((name) => !session.inputs.includes(name));
  const inputs = session.inputs.filter((name) => whole.inputs.includes(name) || !live.states.includes(name));
  return withRun(session, inputs, async (feed, signal) => {
    if (missing) throw new EvaluationError(`it has no input ${missing}, so it was not made with this --stream`);
    const results: Tensors[] = [];
    for (const call of indices(callsIn(report, feed))) {
      const left = live.states.flatMap((name) => {
        const state = results.at(-1)?.get(nextState(name));
        return state ? [[name, state] as const] : [];
      });
      results.push(await session.run(new Map([...feedOfCall(pair, feed, call), ...left]), signal));
    }
    const outputs = withoutStates(live, results[results.length - 1]);
    for (const { name, axis, steps, delay } of report.outputs) {
      const parts = results.flatMap((result) => result.get(name) ?? []);
      const misfit = parts.find(({ shape }) => shape[axis] !== steps);
      if (misfit)
        throw new EvaluationError(`${name} is ${formatShape(misfit.shape)}, without ${steps} steps on axis ${axis}`);
      const length = parts.length * steps;
      if (length > 0)
        outputs.set(name, span(joined(parts, axis), axis, Math.min(delay, length), Math.max(length - delay, 0)));
    }
    return new Map([...outputs].map(([name, y]) => [name, inSourcesType(pair, name, y)]));
  });
}

/** A device may give an output in another dtype. */
function inSourcesType({ whole, live }: StreamPair, name: string, y: Tensor): Tensor {
  const [own, given] = [whole, live].map(({ graph, outputs }) => graph.outputs[outputs.indexOf(name)]?.dtype);
  return own === given || y.dtype !== given ? y : Tensor.of(own, y.shape, Array.from(y.numeric));
}
