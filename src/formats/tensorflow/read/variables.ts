import { ensure, InvalidModelError, refuse } from "../../../graph/errors.js";
import { Value } from "../../../graph/graph.js";
import type { Extent } from "../bundle/bundle.js";
import { opTranslators } from "./ops/index.js";
import { madeNode } from "./routine.js";
import { type Slot, Stored, Variable } from "./slots.js";
import { refuseUnset, Step, type StepTranslator, type StepTranslators, settle } from "./step.js";
import { writing } from "./translator.js";

const declare =
  (reference: boolean): StepTranslator =>
  (node) => {
    const type = node.attrs.type("dtype");
    const shape = node.attrs.shape("shape");
    return node.shared((name) => new Variable(name, type, shape, reference));
  };

/** What the variable at input 0 holds, which may still lie in the checkpoint. */
function content(node: Step): Slot {
  const variable = node.handle(0, Variable);
  return node.scope.memory.read(variable) ?? refuseUnset(variable);
}

/** An ordinary op, on the variable's value and the node's other inputs and attributes. */
function onValue(op: string, arrange = (inputs: Slot[]) => inputs): StepTranslator {
  return (node) => {
    const inputs = arrange([content(node), ...node.slots.slice(1)]);
    const scope = { ...node.scope, prefix: "" };
    return opTranslators[op](new Step(node.tracer, scope, madeNode(node.name, op, []), inputs, node.attrs));
  };
}

/** Stores what `compute` gives. TF1's assignments return their variable. */
function assigning(compute: StepTranslator): StepTranslator {
  return writing((node: Step) => {
    const variable = node.handle(0, Variable);
    const value = compute(node);
    ensure(value instanceof Value || value instanceof Stored, "the new value is not a tensor");
    node.scope.memory.write(variable, value);
    return variable;
  });
}

/** What comes from the checkpoint stays there until it is read, and goes by the variable's name. */
const assign = assigning((node) => {
  const value = node.slot(1);
  return value instanceof Stored ? new Stored(node.handle(0, Variable).name, () => value.tensor) : node.tensor(1);
});

/** The `Scatter…` ops index rows, and may repeat a scalar over them. */
function scatterRows(op: string): StepTranslator {
  return assigning((node) => {
    const { b } = node;
    const value = settle(content(node), node.scope);
    const rows = node.tensor(1);
    ensure(value instanceof Value, "the variable holds no tensor");
    const updates = b.broadcast(node.tensor(2), [...rows.shape, ...value.shape.slice(1)]);
    return onValue(op, () => [value, b.unsqueeze(rows, [rows.rank]), updates])(node);
  });
}

const scatters = ["Update", "Add", "Sub", "Min", "Max"].flatMap((kind): [string, StepTranslator][] =>
  ["Scatter", "ResourceScatter"].flatMap((prefix) => [
    [`${prefix}${kind}`, scatterRows(`TensorScatter${kind}`)],
    [`${prefix}Nd${kind}`, assigning(onValue(`TensorScatter${kind}`))],
  ]),
);

function texts(value: Value): string[] {
  return Array.from(value.constant?.data ?? refuse("the names of the tensors to restore are not constant"), String);
}

/** "4 6 0,2:-" is rows 0 and 1 of a 4 by 6 tensor, and "" is all of any. */
function parseExtents(text: string): Extent[] {
  if (text === "") return [];
  return text
    .slice(text.lastIndexOf(" ") + 1)
    .split(":")
    .map((extent) => {
      const [start, length] = extent.split(",").map(Number);
      if (extent === "-") return { start: 0 };
      if (Number.isSafeInteger(start) && Number.isSafeInteger(length) && start >= 0 && length >= 0)
        return { start, length };
      throw new InvalidModelError(`"${text}" does not describe a part of a variable`);
    });
}

function restore(node: Step): Stored[] {
  const { bundle } = node.tracer.host;
  if (!bundle || !node.initializing) refuse("only a model's own saver may read a checkpoint");
  const parts = texts(node.tensor(2));
  return texts(node.tensor(1)).map(
    (name, index) => new Stored(name, () => bundle.read(name, parseExtents(parts[index] ?? ""))),
  );
}

const isSet: StepTranslator = (node) =>
  node.b.scalar(node.scope.memory.read(node.handle(0, Variable)) !== undefined, "bool");

export const variableTranslators: StepTranslators = {
  VarHandleOp: declare(false),
  Variable: declare(true),
  VariableV2: declare(true),
  RestoreV2: restore,
  VarIsInitializedOp: isSet,
  IsVariableInitialized: isSet,
  DisableCopyOnRead: () => [],

  ReadVariableOp: content,
  VariableShape: onValue("Shape"),
  ResourceGather: (node) => {
    const axis = node.b.scalar(node.attrs.int("batch_dims", 0), "int32");
    return onValue("GatherV2", (inputs) => [...inputs, axis])(node);
  },
  ResourceGatherNd: onValue("GatherNd"),

  Assign: assign,
  AssignVariableOp: assign,
  AssignAdd: assigning(onValue("AddV2")),
  AssignAddVariableOp: assigning(onValue("AddV2")),
  AssignSub: assigning(onValue("Sub")),
  AssignSubVariableOp: assigning(onValue("Sub")),
  StridedSliceAssign: assigning(onValue("TensorStridedSliceUpdate")),
  ResourceStridedSliceAssign: assigning(onValue("TensorStridedSliceUpdate")),
  ...Object.fromEntries(scatters),
};
