/**
 * Estimates the arena: the one block of memory in which TFLite Micro keeps its own records, and places the tensors so
 * that those which are alive at the same time do not overlap.
 */
import { BYTES, DTYPES } from "../../../../graph/dtype.js";
import { countOf } from "../../../../graph/tensor.js";
import {
  allOperators,
  calledSubgraphs,
  isOneOf,
  type Operator,
  type OperatorGraph,
  type OperatorTensor,
  operandsOf,
  type Subgraph,
  tensorTypeOf,
} from "../../operators/graph.js";

/** A tensor's memory, and the steps from the one that writes it to the last that reads it. */
interface Lifetime {
  readonly bytes: number;
  readonly first: number;
  last: number;
}

const ALIGNMENT = 16;
/** The runtime's records, as on a 64-bit host. They are smaller on a 32-bit core. */
const RECORDS = { fixed: 2048, tensor: 24, operator: 192, channel: 8 };
/** What the planner itself needs for each tensor, in memory that the tensors take over afterwards. */
const PLANNING_BYTES = 96;
const GRANULE = 1024;

function bytesOf({ type, shape }: OperatorTensor): number {
  const dtype = DTYPES.find((candidate) => tensorTypeOf(candidate) === type) ?? "float64";
  return Math.ceil((countOf(shape.map(Number)) * BYTES[dtype]) / ALIGNMENT) * ALIGNMENT;
}

function lifetimesOf({ subgraphs }: OperatorGraph): Lifetime[] {
  const lifetimes = new Map<OperatorTensor, Lifetime>();
  let step = 0;
  const use = (tensors: readonly OperatorTensor[]) => {
    for (const tensor of tensors.filter(({ data }) => !data)) {
      const lifetime = lifetimes.get(tensor) ?? { bytes: bytesOf(tensor), first: step, last: step };
      lifetime.last = step;
      lifetimes.set(tensor, lifetime);
    }
  };
  const run = ({ inputs, operators, outputs }: Subgraph) => {
    use(inputs);
    for (const operator of operators) {
      step++;
      use(operator.outputs);
      for (const index of calledSubgraphs(operator)) run(subgraphs[index]);
      use([...operandsOf(operator), ...operator.outputs]);
    }
    use(outputs);
  };
  run(subgraphs[0]);
  return [...lifetimes.values()];
}

/** As the runtime's planner does it: the largest first, each in the first gap that holds it. */
function plannedBytes(lifetimes: readonly Lifetime[]): number {
  /** In the order of their offsets. */
  const placed: (Lifetime & { offset: number })[] = [];
  let end = 0;
  for (const lifetime of lifetimes.toSorted((a, b) => b.bytes - a.bytes)) {
    let offset = 0;
    for (const other of placed) {
      if (other.first > lifetime.last || other.last < lifetime.first) continue;
      if (other.offset - offset >= lifetime.bytes) break;
      offset = Math.max(offset, other.offset + other.bytes);
    }
    placed.splice(placed.findLastIndex((other) => other.offset <= offset) + 1, 0, { ...lifetime, offset });
    end = Math.max(end, offset + lifetime.bytes);
  }
  return end;
}

const isConvolution = isOneOf("CONV_2D", "DEPTHWISE_CONV_2D", "TRANSPOSE_CONV");

/** What a kernel keeps for good: a convolution's scales, and a product's transposed operands. */
function keptBytes(operator: Operator): number {
  if (isConvolution(operator)) return RECORDS.channel * Number(operator.outputs[0].shape[3]);
  return operator.name === "BATCH_MATMUL" ? operandsOf(operator).reduce((sum, x) => sum + bytesOf(x), 0) : 0;
}

export function estimateArena(graph: OperatorGraph): number {
  const tensors = graph.subgraphs.reduce((count, subgraph) => count + subgraph.tensors.length, 0);
  const operators = allOperators(graph).reduce((sum, operator) => sum + RECORDS.operator + keptBytes(operator), 0);
  const shared = Math.max(plannedBytes(lifetimesOf(graph)), PLANNING_BYTES * tensors);
  return Math.ceil((RECORDS.fixed + RECORDS.tensor * tensors + operators + shared) / GRANULE) * GRANULE;
}
