/**
 * The accelerator merges elementwise operators into the kernel before them, with no regard for how many tensors one
 * kernel may bind. Past that limit the kernel does not run, and its result is whatever the memory held. So a long
 * chain is broken, by an operator that is neither merged nor dropped.
 *
 *   ADD(ADD(… 7 tensors …), x)   →   ADD(TILE(ADD(… 7 tensors …), ones), x)
 */
import { repeated } from "../../../../../graph/shape.js";
import { subgraphPass } from "../../../operators/edit.js";
import { type Operator, type OperatorTensor, operandsOf } from "../../../operators/graph.js";
import { int32Vector, type OperatorList } from "../../../operators/list.js";
import { isMerged, MOST_READ } from "../kernels.js";

/** What a kernel of its own reads at most: an image, weights and a bias, or the parts that are joined in one go. */
const READ_BY_ONE = 4;

const isBound = ({ data }: OperatorTensor) => data?.size !== 1;

/** One operator's reading of a stored tensor. A tensor that two of the merged operators read is bound twice. */
type Binding = symbol;

const newBinding = (): Binding => Symbol();

function readAlone(operator: Operator): Binding[] {
  const tensors = operandsOf(operator).filter((x) => (x.data ? x.type !== "INT32" : true));
  return tensors.slice(0, READ_BY_ONE).map(newBinding);
}

/** The accelerator's TILE takes no booleans. */
function storedCopy(list: OperatorList, x: OperatorTensor): OperatorTensor {
  if (x.type === "BOOL") return list.cast(storedCopy(list, list.cast(x, "FLOAT32")), "BOOL");
  return list.op("TILE", [x, int32Vector(repeated(1, x.shape.length))], x);
}

export const breakChains = subgraphPass("break chains", (editor) => {
  /** For a result that may never be stored: what the kernel that computes it reads. */
  const behind = new Map<OperatorTensor, readonly Binding[]>();
  const copies = new Map<OperatorTensor, OperatorTensor>();
  const bindingsFor = (x: OperatorTensor) => behind.get(x) ?? [newBinding()];
  const readFor = (operands: readonly OperatorTensor[]) => [...new Set([...new Set(operands)].flatMap(bindingsFor))];

  for (const operator of editor.operators) {
    const [y] = operator.outputs;
    if (!isMerged(operator)) {
      if (editor.uses(y) === 1) behind.set(y, readAlone(operator));
      continue;
    }
    let operands = operandsOf(operator);
    const read = () => readFor(operands.filter(isBound));
    const longestFirst = operands.toSorted((p, q) => readFor([q]).length - readFor([p]).length);
    for (const x of longestFirst) {
      if (read().length <= MOST_READ) break;
      const stored = copies.get(x) ?? storedCopy(editor.before(operator), x);
      copies.set(x, stored);
      operands = operands.map((each) => (each === x ? stored : each));
      editor.update(operator, { inputs: operands });
    }
    if (editor.readers(y).every(isMerged)) behind.set(y, read());
    // A result that is read again may be stored after all, and then its next reading is bound too.
    for (const x of new Set(operands)) {
      const bindings = behind.get(x);
      if (bindings) behind.set(x, [...bindings, newBinding()]);
    }
  }
});
