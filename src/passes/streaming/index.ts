/**
 * Makes of a model of whole sequences one that takes a few steps on each call. Its chunks' outputs, joined, are the source's.
 *
 *   lengthen ─ restate along time ─ follow the axis, and give each node the state that it needs
 */
import * as D from "../../graph/dim.js";
import { type Blocker, UnsupportedError } from "../../graph/errors.js";
import { allNodes, type Model, nextState, Uses, type Value } from "../../graph/graph.js";
import { indices } from "../../graph/shape.js";
import { Builder } from "../../ops/builder/builder.js";
import { hasLayout } from "../../ops/windows.js";
import type { Capabilities } from "../capabilities.js";
import { hasQuantizedLayer } from "../quantization/layer-sources.js";
import { type Flow, pendingOf, type Stream } from "./flow.js";
import { Follower, LENGTH } from "./follow.js";
import { type Lengthened, lengthenFor } from "./lengthen.js";
import { Memory } from "./memory.js";
import { restateAlongTime } from "./restate.js";
import { settled, settledDelay } from "./slide.js";
import { isStream } from "./through.js";
import { type Chunks, MERGED, type Timeline } from "./timeline.js";

export interface StreamedInput {
  name: string;
  axis: number;
  /** How many a call takes or gives. */
  steps: number;
}

export interface StreamedOutput extends StreamedInput {
  /** So many steps of zeros come before the source's first. */
  delay: number;
  /** So many of the source's last steps have not been given when its input has ended. */
  pending: number;
}

export interface Streaming {
  /** That of the first of `outputs`, in its steps. All that have as many steps share it. */
  delay: number;
  inputs: StreamedInput[];
  outputs: StreamedOutput[];
  /** The outputs that are the source's for the sequence so far. */
  soFar: string[];
}

export interface Streamed {
  readonly model: Model;
  readonly report: Streaming;
}

type Target = Partial<Pick<Capabilities, "layout" | "stacksStates" | "integers">>;

/** What has to be known before a graph is built, and is found by building it. */
interface Needs {
  readonly startCalls: number;
  readonly toEnd: ReadonlySet<Value>;
}

const KEPT_BY_SOURCE: Flow = {
  kind: "unknown",
  reason: "it reads a state that the source keeps between calls, and that is not just a recurrent layer's",
  remedy: "The source streams already: fix its length with --dim",
};

function inputFlow(b: Builder, name: string, input: Value, { chunks }: Timeline): Flow {
  const stepsOf = (size: D.Dim) => chunks.get(D.nameOf(size) ?? "");
  const shape = input.shape.map((size) => stepsOf(size) ?? size);
  const value = b.input({ ...input, shape }, input.name);
  const [axis, ...others] = indices(input.rank).filter((each) => stepsOf(input.shape[each]));
  if (axis === undefined) return { kind: "fixed", value };
  if (others.length > 0) {
    throw new UnsupportedError([
      { op: "input", node: name, reason: "it has time on two axes, as a mask for full attention does" },
    ]);
  }
  const steps = Number(shape[axis]);
  return { kind: "stream", chunk: value, axis, steps, surplus: 0, delay: 0, ahead: 0, outer: 1, inner: 1 };
}

function ensureGivable(names: readonly string[], flows: readonly Flow[]): void {
  const blockers = flows.flatMap((flow, i): Blocker[] => {
    const place = { op: "output", node: names[i] };
    if (flow.kind === "unknown") return [{ ...place, reason: flow.reason, remedy: flow.remedy }];
    const isMerged = isStream(flow) && (flow.outer !== 1 || flow.inner !== 1);
    return isMerged ? [{ ...place, reason: MERGED, remedy: "Give that the size 1 with --dim" }] : [];
  });
  if (blockers.length > 0) throw new UnsupportedError(blockers);
}

/** Outputs of one rate get one delay, and are zeros until it has passed. */
function finished(b: Builder, memory: Memory, x: Stream, all: readonly Stream[]): Stream {
  const delay = Math.max(...all.filter(({ steps }) => steps === x.steps).map(settledDelay));
  const y = settled({ b, memory, toEnd: false }, x, delay);
  return { ...y, chunk: memory.clock.filled(y, y.chunk, 0, b.zeros([], y.chunk.dtype)) };
}

function build(source: Model, whole: Lengthened, target: Target, needs: Needs): Streamed & { needs: Needs } {
  const { graph, timeline } = whole;
  const b = new Builder({ after: graph });
  const layout = allNodes(graph)
    .map((node) => (hasLayout(node) ? node.attrs.layout : undefined))
    .find(Boolean);
  const memory = new Memory(b, {
    taken: [...source.inputs, ...source.outputs],
    layouts: layout && target.layout && [layout, target.layout],
    stacksStates: target.stacksStates,
    onlyIntegers: target.integers?.onlyIntegers,
    isQuantized: hasQuantizedLayer(graph),
    startCalls: needs.startCalls,
  });
  const inputs = source.graph.inputs.map((input, i) => inputFlow(b, source.inputs[i], input, timeline));

  // A recurrent layer takes over a state of the source. To any other node, it would change in the middle of the sequence.
  const leftStates = new Map<string, Flow>();
  for (const name of source.states) {
    const slot = source.inputs.indexOf(name);
    const given = inputs[slot];
    if (given.kind !== "fixed") continue;
    memory.inherited.set(graph.inputs[slot], {
      value: given.value,
      next: graph.outputs[source.outputs.indexOf(nextState(name))],
      leave: (value) => leftStates.set(nextState(name), { kind: "fixed", value }),
    });
    inputs[slot] = KEPT_BY_SOURCE;
  }

  const uses = new Uses(graph);
  const answers = graph.outputs.filter((_, i) => !source.states.some((name) => nextState(name) === source.outputs[i]));
  const isRead = (result: Value) => uses.readers(result).length > 0 || answers.includes(result);
  const follower = new Follower({ b, memory, timeline, toEnd: needs.toEnd, isRead });
  const results = follower
    .follow(graph, [...inputs, LENGTH])
    .map((flow, i) => leftStates.get(source.outputs[i]) ?? flow);
  ensureGivable(source.outputs, results);
  const outputs = results.map((flow, i) => {
    b.origin = source.outputs[i];
    return isStream(flow) ? finished(b, memory, flow, results.filter(isStream)) : flow;
  });

  const values = outputs.flatMap((flow) => (flow.kind === "unknown" ? [] : isStream(flow) ? flow.chunk : flow.value));
  const kept = memory.statesBehind(values);
  const states = kept.map(({ name }) => name);
  const built = b.finish([...values, ...kept.map(({ next }) => next)]);
  const model = {
    ...source,
    graph: built.part([...built.inputs.slice(0, inputs.length), ...kept.map(({ input }) => input)], built.outputs),
    inputs: [...source.inputs, ...states],
    outputs: [...source.outputs, ...states.map(nextState)],
    states: [...source.states, ...states],
    notes: [...source.notes, ...whole.notes],
  };
  const startCalls = Math.max(memory.clock.startCalls, needs.startCalls);
  return {
    model,
    report: reportOf(source, inputs, outputs),
    needs: { startCalls, toEnd: follower.neededToEnd(graph) },
  };
}

function reportOf(source: Model, inputs: readonly Flow[], outputs: readonly Flow[]): Streaming {
  const streamed = outputs.flatMap((y, i) =>
    isStream(y) ? { name: source.outputs[i], axis: y.axis, steps: y.steps, delay: y.delay, pending: pendingOf(y) } : [],
  );
  return {
    delay: streamed[0]?.delay ?? 0,
    inputs: inputs.flatMap((x, i) => (isStream(x) ? { name: source.inputs[i], axis: x.axis, steps: x.steps } : [])),
    outputs: streamed,
    soFar: source.outputs.filter((_, i) => outputs[i].kind === "latest"),
  };
}

export function streamModel(source: Model, chunks: Chunks, target: Target = {}): Streamed {
  const lengthened = lengthenFor(source, chunks);
  const whole = { ...lengthened, graph: restateAlongTime(lengthened.graph) };
  let needs: Needs = { startCalls: 1, toEnd: new Set() };
  for (;;) {
    const { needs: found, ...streamed } = build(source, whole, target, needs);
    if (found.startCalls === needs.startCalls && found.toEnd.size === needs.toEnd.size) return streamed;
    needs = found;
  }
}
