/** What goes from the source into the output beside the graph: the values that states start from, and metadata. */
import type { Target } from "../formats/format.js";
import { STARTS_KEY, startOf, startsAnnotation } from "../formats/starts.js";
import { isFloat } from "../graph/dtype.js";
import type { Annotation, Model } from "../graph/graph.js";
import { isStatic } from "../graph/shape.js";
import type { Tensor } from "../graph/tensor.js";
import { Builder } from "../ops/builder/builder.js";
import { toLevels } from "../passes/quantization/grid.js";
import { portGrids } from "../passes/quantization/integer-ports.js";
import { namedStates } from "./model-interface.js";

const SHOWN = 8;

function listed(items: readonly unknown[]): string {
  return items.slice(0, SHOWN).join(", ") + (items.length > SHOWN ? ", …" : "");
}

/** A state of floats that has become one of integers starts at the level which stands for its first value. */
function startsOf(source: Model, lowered: Model): Map<string, Tensor> {
  const starts = new Map<string, Tensor>();
  const states = namedStates(lowered);
  const grids = states.length > 0 ? portGrids(lowered.graph).inputs : [];
  const b = new Builder();
  for (const name of states) {
    const slot = lowered.inputs.indexOf(name);
    const { dtype, shape } = lowered.graph.inputs[slot];
    const before = source.graph.inputs[source.inputs.indexOf(name)];
    const grid = isFloat(before.dtype) && !isFloat(dtype) ? grids[slot] : undefined;
    const given = source.starts?.get(name);
    if (!given && !grid?.zero) continue;
    const first = b.constant(given ?? startOf(source, name, before.dtype, []));
    const stored = grid ? toLevels(b, first, grid) : first;
    const whole = isStatic(shape) ? b.broadcast(stored, shape) : stored;
    const start = whole.constant ?? stored.constant;
    if (start) starts.set(name, start);
  }
  return starts;
}

function startNote(starts: ReadonlyMap<string, Tensor>): string {
  const values = [...starts.values()].flatMap(({ data }) => Array.from(data));
  const from = new Set(values).size === 1 ? `${values[0]}` : "values of their own";
  const subject = starts.size === 1 ? "The state" : "The states";
  return (
    `${subject} ${listed([...starts.keys()])} ${starts.size === 1 ? "starts" : "start"} not from zeros, but from ${from}. ` +
    `--json gives the values as state[].start, and the file's metadata as ${STARTS_KEY}.`
  );
}

/**
 * The lowered model with all that the target can hold, and a note for what it cannot. `source` has the lowered model's
 * inputs and outputs, and `isUnchanged` says whether they are still those that the file's tables describe.
 */
export function carry(source: Model, lowered: Model, target: Target, isUnchanged: boolean): Model {
  const starts = startsOf(source, lowered);
  const all = [...(source.metadata ?? []), ...(starts.size > 0 ? [startsAnnotation(starts)] : [])];
  const isOutdated = ({ kind }: Annotation) => kind === "table" && !isUnchanged;
  const kept = new Map<string, Annotation>();
  for (const annotation of all) {
    const hasPlace = annotation.kind !== "opaque" && target.holds(annotation) && !kept.has(annotation.name);
    if (hasPlace && !isOutdated(annotation)) kept.set(annotation.name, annotation);
  }
  const lost = all.filter((annotation) => kept.get(annotation.name) !== annotation);
  const outdated = lost.filter((annotation) => isOutdated(annotation) && target.holds(annotation));
  const homeless = lost.filter((annotation) => !outdated.includes(annotation));
  const about = (annotations: Annotation[], why: string) =>
    annotations.length > 0
      ? [`The source's metadata ${listed(annotations.map(({ name }) => name))} is left out, as ${why}.`]
      : [];
  const notes = [
    ...lowered.notes,
    ...(starts.size > 0 ? [startNote(starts)] : []),
    ...about(outdated, "it describes inputs and outputs that have changed"),
    ...about(homeless, "the output has no place for it"),
  ];
  return { ...lowered, starts, metadata: [...kept.values()], notes };
}
