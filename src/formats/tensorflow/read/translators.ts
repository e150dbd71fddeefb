import { refuse } from "../../../graph/errors.js";
import { namedWeight } from "../../../graph/weight-names.js";
import { blockCellTranslators } from "./block-cells.js";
import { branchTranslators } from "./branches.js";
import { cudnnTranslators } from "./cudnn.js";
import { customTranslator, featureTranslators } from "./features/index.js";
import { listTranslators } from "./lists.js";
import { loopTranslators } from "./loops.js";
import { opTranslators } from "./ops/index.js";
import type { Routine } from "./routine.js";
import { type Slot, Variable } from "./slots.js";
import type { Step, StepTranslator, StepTranslators } from "./step.js";
import type { Host } from "./tracer.js";
import { variableTranslators } from "./variables.js";

/** The function's nodes take the name of the layer that calls it. */
function call(node: Step, routine: Routine): Slot[] {
  const prefix = node.name.slice(0, node.name.lastIndexOf("/") + 1);
  return node.tracer.run(routine, node.slots, { ...node.scope, prefix });
}

/** On a TF1 variable, it takes the value at this moment. */
function identity(node: Step): Slot {
  const slot = node.slot(0);
  return slot instanceof Variable && slot.reference ? (node.scope.memory.read(slot) ?? slot) : slot;
}

const first: StepTranslator = (node) => node.slot(0);
const nothing: StepTranslator = () => [];
const stray: StepTranslator = () => refuse("it is not part of a loop or a branch in the form that TensorFlow builds");

/** Ops that only route their inputs, so that one which is blocked need not block every output. */
const routing: StepTranslators = {
  Identity: identity,
  IdentityN: (node) => node.slots,
  RefIdentity: first,
  Print: identity,
  PartitionedCall: (node) => call(node, node.routine("f")),
  StatefulPartitionedCall: (node) => call(node, node.routine("f")),
  ...branchTranslators,
  ...loopTranslators,
};

/** The translator, followed by a refusal of each attribute that it did not read. */
function thorough(translator: StepTranslator): StepTranslator {
  const translate = (node: Step) => {
    const outputs = translator(node);
    node.attrs.refuseUnread(node.op, node.definition);
    return outputs;
  };
  return Object.assign(translate, { writes: translator.writes });
}

const translators = new Map(
  Object.entries<StepTranslator>({
    ...opTranslators,
    ...featureTranslators,
    ...variableTranslators,
    ...listTranslators,
    ...blockCellTranslators,
    ...cudnnTranslators,
    ...routing,
    Const: ({ b, attrs }) => b.constant(namedWeight(attrs.tensor("value"), b.origin)),
    Placeholder: () => refuse("an output needs it, but it is not an input", "Add it to --inputs"),
    PlaceholderWithDefault: first,
    NoOp: nothing,
    ControlTrigger: nothing,
    Assert: nothing,
    PrintV2: nothing,
    LoopCond: first,
    NextIteration: first,
    RefNextIteration: first,
    Merge: (node) => (node.slots.length === 1 ? { output: node.slot(0) } : stray(node)),
    ...Object.fromEntries(
      ["Enter", "Exit", "Switch", "RefEnter", "RefExit", "RefSwitch", "RefMerge"].map((op) => [op, stray]),
    ),
  }).map(([op, translator]) => [op, thorough(translator)]),
);

export const supportedOps: readonly string[] = [...translators.keys()].sort();

export const carriesBlocked = (op: string, { library }: Host): boolean => Object.hasOwn(routing, op) || library.has(op);

export function findTranslator(op: string, { library, options }: Host): StepTranslator | undefined {
  // TF1 calls a function by using its name as the op. Its attributes only fill in those of its nodes, which are checked.
  if (library.has(op)) return (node) => call(node, library.get(op));
  const standard = translators.get(op);
  return customTranslator(op, options, standard) ?? standard;
}
