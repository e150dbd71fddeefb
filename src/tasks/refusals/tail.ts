/** Where only the end of a model is in a device's way, such as a detector's NMS, finds the outputs that cut it off. */

import { type Blocker, TensorferryError, UnsupportedError } from "../../graph/errors.js";
import { allNodes, type Model, type Node, regionsOf, type Value } from "../../graph/graph.js";
import { shellWord } from "../../graph/shell.js";
import { holdsWeights } from "../../ops/operands.js";
import { asksForSizes, type Refused } from "./conversion.js";

/** Each try may show more that is in the way, which the next one cuts off too. */
const MOST_TRIES = 4;
/** A tail that has a larger constant of this kind holds a trained layer. */
const MOST_WEIGHTS = 256;

const withRegions = (node: Node) => [node, ...regionsOf(node).flatMap((region) => allNodes(region))];

const hasLayer = (node: Node) =>
  node.op !== "gather" &&
  node.inputs.some(({ constant }, slot) => (constant?.size ?? 0) > MOST_WEIGHTS && holdsWeights(node, slot));

/** The nodes that have one of the names, and all that follow from them. */
function tailOf({ graph }: Model, names: ReadonlySet<string>): Set<Node | undefined> {
  const tail = new Set<Node | undefined>();
  for (const node of graph.nodes) {
    const isBlocked = withRegions(node).some(({ name }) => names.has(name));
    if (isBlocked || node.inputs.some(({ producer }) => tail.has(producer))) tail.add(node);
  }
  return tail;
}

/** The names of what the tail reads, and of the outputs that do not come from it. */
function outputsBefore(model: Model, names: ReadonlySet<string>): string[] | undefined {
  const { graph } = model;
  const tail = tailOf(model, names);
  const nodes = graph.nodes.filter((node) => tail.has(node));
  if (nodes.length === 0 || nodes.flatMap(withRegions).some(hasLayer)) return undefined;
  const isInHead = ({ producer }: Value) => producer !== undefined && !tail.has(producer);
  const read = nodes.flatMap(({ inputs }) => inputs.filter(isInHead));
  // The source has no name for a value inside one of its ops, so the cut moves before that op.
  const inner = read.flatMap(({ name, producer }) => (name || !producer ? [] : [producer.name]));
  if (inner.length > 0) return outputsBefore(model, new Set([...names, ...inner]));
  const kept = model.outputs.filter((_, i) => isInHead(graph.outputs[i]));
  const cut = read.flatMap((value) => (graph.outputs.includes(value) ? [] : (value.name ?? [])));
  return [...new Set([...kept, ...cut])];
}

/** The blockers with `--outputs` as their way out, if the model that is read with those converts. */
export async function withTailRemedy(
  first: readonly Blocker[],
  refused: Refused,
  whole: Model,
): Promise<readonly Blocker[]> {
  const blockers = [...first];
  for (let tries = 0; tries < MOST_TRIES && blockers.every(({ node }) => node); tries++) {
    const outputs = outputsBefore(whole, new Set(blockers.map(({ node }) => node)));
    if (!outputs?.length || outputs.some((name) => name.includes(","))) break;
    try {
      await refused.tryWhole(await refused.read({ ...refused.options, outputs }));
    } catch (further) {
      if (!(further instanceof TensorferryError)) throw further;
      if (!(further instanceof UnsupportedError)) break;
      if (!further.blockers.every(asksForSizes)) {
        blockers.push(...further.blockers);
        continue;
      }
    }
    const remedy = `Only the model's end is in the way. Cut it off with --outputs ${shellWord(outputs.join())}`;
    return blockers.map((blocker) => ({ ...blocker, remedy }));
  }
  return first;
}
