/** Branches and loops, as calls of functions. Rows are stacked in tensor lists, which TensorFlow updates in place. */
import type { Node, Value } from "../../../graph/graph.js";
import { isStatic, type Shape } from "../../../graph/shape.js";
import type { Tensor } from "../../../graph/tensor.js";
import { scanOperands, whileOperands } from "../../../ops/control.js";
import { isReadable, sizesFrom } from "../../fragments.js";
import { dataTypes } from "../dtypes.js";
import { int, ints } from "./entries.js";
import { FunctionWriter, type Table } from "./function-writer.js";
import type { Ref } from "./node-writer.js";

/** Lets TensorFlow run the functions' nodes in the caller's graph, which is quicker than calling them. */
const INLINED = { _lower_using_switch_merge: true };

function writeIf(w: FunctionWriter, { inputs: [condition, ...captured], outputs, attrs }: Node<"if">): Ref[] {
  const weights = new Map<Tensor, number>();
  const branches = [attrs.then, attrs.else].map((region) => {
    const branch = new FunctionWriter(w.library, weights);
    const parameters = captured.map(({ dtype, shape }) => branch.parameter(dataTypes[dtype], shape));
    return { branch, results: branch.inline(region, parameters) };
  });
  const stateful = branches.some(({ branch }) => branch.stateful);
  w.stateful ||= stateful;
  const [then_branch, else_branch] = branches.map(({ branch, results }) => ({
    func: branch.finish("branch", results),
  }));
  return w.node(
    stateful ? "If" : "StatelessIf",
    [condition, [...captured, ...Array.from(weights.keys(), (x) => w.weight(x))]],
    {
      then_branch,
      else_branch,
      Tout: { types: outputs.map(({ dtype }) => dataTypes[dtype]) },
      output_shapes: { shapes: outputs.map(({ shape }) => shape) },
      ...INLINED,
    },
  ).results;
}

/** A loop variable: its first value, and the shape that it keeps. */
interface Slot {
  readonly first: Ref;
  readonly shape: Shape;
}

interface Loop {
  readonly changing: readonly Slot[];
  readonly constant: readonly Slot[];
  condition(w: FunctionWriter, changing: readonly Ref[], constant: readonly Ref[]): Ref;
  /** The next values of `changing`. */
  body(w: FunctionWriter, changing: readonly Ref[], constant: readonly Ref[]): Ref[];
}

/** Gives the last values of `changing`. */
function emitLoop(w: FunctionWriter, loop: Loop): Ref[] {
  const weights = new Map<Tensor, number>();
  const open = () => {
    const f = new FunctionWriter(w.library, weights);
    const take = (slots: readonly Slot[]) => slots.map(({ first, shape }) => f.parameter(first.type, shape));
    return [f, take(loop.changing), take(loop.constant)] as const;
  };
  const [body, changing, constant] = open();
  const next = [
    ...loop.body(body, changing, constant),
    ...constant,
    ...Array.from(weights.keys(), (x) => body.weight(x)),
  ];
  const test = open();
  const slots = [
    ...loop.changing,
    ...loop.constant,
    ...Array.from(weights.keys(), (x) => ({ first: w.weight(x), shape: x.shape })),
  ];
  w.stateful ||= body.stateful;
  const { results } = w.node(body.stateful ? "While" : "StatelessWhile", [slots.map(({ first }) => first)], {
    cond: { func: test[0].finish("condition", [loop.condition(...test)]) },
    body: { func: body.finish("body", next) },
    output_shapes: { shapes: slots.map(({ shape }) => shape) },
    // Each step needs the one before, and keeping several open only costs time.
    parallel_iterations: 1,
    ...INLINED,
  });
  return results.slice(0, changing.length);
}

const slot = (w: FunctionWriter, first: Value, { shape }: Value = first): Slot => ({ first: w.ref(first), shape });

/** The list behind one stacked output. */
class Stack {
  /** With -1 for the sizes that only the body finds out. */
  private readonly rowShape: Ref;
  private readonly complete: boolean;

  constructor(
    private readonly w: FunctionWriter,
    private readonly result: Value,
    operands: readonly Value[],
  ) {
    const sizes = result.shape.slice(1).map((size) => (isReadable(size, operands) ? size : -1));
    this.complete = !sizes.includes(-1);
    this.rowShape = isStatic(sizes)
      ? w.ref(ints(sizes))
      : w.cast(w.build(operands, sizesFrom(operands, sizes)), "int32");
  }

  /** A list of this many rows that are yet to be set, or an empty one that grows. */
  open(count?: Ref): Slot {
    const { w, result, rowShape } = this;
    const attributes = { element_dtype: { type: dataTypes[result.dtype] } };
    return {
      first: w.op(count ? "TensorListReserve" : "EmptyTensorList", [rowShape, count ?? int(-1)], attributes),
      shape: [],
    };
  }

  close(list: Ref): Ref {
    const { w, result, rowShape } = this;
    // A list without rows cannot be stacked until it has all its sizes.
    const empty = () => w.op("Equal", [w.op("TensorListLength", [list]), int(0)]);
    const shape = this.complete ? rowShape : w.op("SelectV2", [empty(), w.op("Maximum", [rowShape, int(0)]), rowShape]);
    return w.op("TensorListStack", [list, shape], { element_dtype: { type: dataTypes[result.dtype] } });
  }
}

function writeWhile(w: FunctionWriter, { inputs, outputs, attrs }: Node<"while">): Ref[] {
  const { condition, initial, whole } = whileOperands(inputs, attrs);
  const stacks = outputs.slice(attrs.carried).map((y) => new Stack(w, y, inputs));
  const carried = [slot(w, condition), ...initial.map((x, i) => slot(w, x, attrs.body.inputs[i]))];
  const results = emitLoop(w, {
    changing: [...carried, ...stacks.map((stack) => stack.open())],
    constant: whole.map((x) => slot(w, x)),
    condition: (_, [again]) => again,
    body(f, changing, constant) {
      const next = f.inline(attrs.body, [...changing.slice(1, carried.length), ...constant]);
      return next.map((x, i) => (i < carried.length ? x : f.op("TensorListPushBack", [changing[i], x])));
    },
  });
  return results.slice(1).map((y, i) => (i < attrs.carried ? y : stacks[i - attrs.carried].close(y)));
}

function writeScan(w: FunctionWriter, { inputs, outputs, attrs }: Node<"scan">): Ref[] {
  const { count, initial, sliced, whole } = scanOperands(inputs, attrs);
  const steps = w.cast(count, "int32");
  const stacks = outputs.slice(attrs.carried).map((y) => new Stack(w, y, inputs));
  const start = attrs.reverse ? w.op("Sub", [steps, int(1)]) : w.ref(int(0));
  const usesIndex = [...attrs.body.nodes.flatMap((node) => node.inputs), ...attrs.body.outputs].includes(
    attrs.body.inputs[0],
  );
  const results = emitLoop(w, {
    changing: [
      { first: start, shape: [] },
      ...initial.map((x, i) => slot(w, x, attrs.body.inputs[1 + i])),
      ...stacks.map((stack) => stack.open(steps)),
    ],
    constant: [{ first: steps, shape: [] }, ...[...sliced, ...whole].map((x) => slot(w, x))],
    condition: (f, [index], [limit]) => f.op("Less", attrs.reverse ? [int(-1), index] : [index, limit]),
    body(f, [index, ...state], [, ...operands]) {
      const parts = operands.map((x, i) => (i < sliced.length ? f.op("GatherV2", [x, index, int(0)]) : x));
      const next = f.inline(attrs.body, [
        usesIndex ? f.cast(index, "int64") : index,
        ...state.slice(0, attrs.carried),
        ...parts,
      ]);
      return [
        f.op("AddV2", [index, int(attrs.reverse ? -1 : 1)]),
        ...next.map((x, i) => (i < attrs.carried ? x : f.op("TensorListSetItem", [state[i], index, x]))),
      ];
    },
  });
  return results.slice(1).map((y, i) => (i < attrs.carried ? y : stacks[i - attrs.carried].close(y)));
}

const onTensors = ({ inputs, outputs }: Node<"if" | "while" | "scan">) =>
  ![...inputs, ...outputs].some(({ list }) => list);

export const controlOps: Table = {
  if: { when: onTensors, write: writeIf },
  while: { when: onTensors, write: writeWhile },
  scan: { when: onTensors, write: writeScan },
};
