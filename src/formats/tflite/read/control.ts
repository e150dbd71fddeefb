/** Operators that call subgraphs or use resources. They pass quantised tensors on as they are stored. */
import { ensure, refuse } from "../../../graph/errors.js";
import { Value } from "../../../graph/graph.js";
import { lookUp } from "../../../ops/recipes/tables.js";
import type { Builtin } from "../schema/builtins.js";
import { Frame, type Slot } from "./frame.js";
import type { Memory, Resource } from "./memory.js";
import type { Step } from "./step.js";
import { declaredShape } from "./tensors.js";

function tensorIn(slot: Slot | undefined): Value {
  ensure(slot, "a subgraph has too few outputs");
  return slot instanceof Value ? slot : refuse("a resource that is chosen when the model runs is not supported");
}

function withValues(memory: Memory, variables: readonly Resource[], values: readonly Value[]): Memory {
  return new Map([...memory, ...variables.map((variable, i) => [variable, values[i]] as const)]);
}

const valuesIn = (node: Step, memory: Memory, variables: readonly Resource[]) =>
  variables.map((variable) => memory.get(variable) ?? node.frame.reading.atStart(variable));

/** Stores the new values of variables, which stand behind the results. */
function withoutVariables(frame: Frame, results: readonly Value[], variables: readonly Resource[]): Value[] {
  const count = results.length - variables.length;
  for (const [i, variable] of variables.entries()) frame.store(variable, results[count + i]);
  return results.slice(0, count);
}

function branch(node: Step<"IF">): Slot[] {
  const { b, frame, options } = node;
  const subgraphs = [options.thenSubgraphIndex, options.elseSubgraphIndex];
  const variables = frame.reading.resources.assignedIn(...subgraphs);
  const [then, otherwise] = subgraphs.map((subgraph) => () => {
    const memory = new Map(frame.memory);
    return [...frame.call(subgraph, node.slots.slice(1), memory).map(tensorIn), ...valuesIn(node, memory, variables)];
  });
  return withoutVariables(frame, b.if(node.input(0), then, otherwise), variables);
}

function loop(node: Step<"WHILE">): Slot[] {
  const { b, frame, slots } = node;
  const { condSubgraphIndex: test, bodySubgraphIndex: body } = node.options;
  const variables = frame.reading.resources.assignedIn(test, body);
  // What the body only passes on is not carried, so that it stays a constant or a resource there.
  const { inputs, outputs } = frame.subgraph(body);
  ensure(outputs.length === slots.length, () => `the body gives ${outputs.length} values for ${slots.length}`);
  const changes = slots.map((slot, i) => slot instanceof Value && inputs[i] !== outputs[i]);
  const changing = (all: readonly Slot[]) => all.filter((_, i) => changes[i]).map(tensorIn);
  const merged = (values: readonly Value[]) => {
    let next = 0;
    return slots.map((slot, i) => (changes[i] ? values[next++] : slot));
  };
  const goesOn = (args: readonly Slot[], memory: Memory) => tensorIn(frame.call(test, args, memory)[0]);

  const first = goesOn(slots, frame.memory);
  const { carried } = b.while(first, [...changing(slots), ...valuesIn(node, frame.memory, variables)], (state) => {
    const memory = withValues(frame.memory, variables, state.slice(state.length - variables.length));
    const results = frame.call(body, merged(state), memory);
    if (slots.some((slot, i) => !changes[i] && slot !== results[i]))
      refuse("a loop that exchanges resources is not supported");
    return {
      condition: goesOn(results, memory),
      carried: [...changing(results), ...valuesIn(node, memory, variables)],
    };
  });
  return merged(withoutVariables(frame, carried, variables));
}

/** The subgraph gives variables and tables their first contents. */
function initialise({ frame, options: { initSubgraphIndex } }: Step<"CALL_ONCE">): Slot[] {
  frame.subgraph(initSubgraphIndex);
  ensure(frame.path.length === 1 && !frame.initialising, "it stands in a subgraph that another calls");
  const initialiser = new Frame(frame.reading, [initSubgraphIndex], new Map(), true);
  initialiser.run([], [], []);
  for (const [variable, value] of initialiser.memory) variable.initial = value;
  return [];
}

function assign(node: Step): Slot[] {
  const variable = node.resource(0);
  const value = tensorIn(node.slot(1));
  variable.type ??= { dtype: value.dtype, shape: value.shape.map((size) => (typeof size === "number" ? size : -1)) };
  node.frame.store(variable, value);
  return [];
}

function fillTable(node: Step): Slot[] {
  const keys = node.input(1).constant;
  const values = node.input(2).constant;
  if (!keys || !values) refuse("a table's keys and values have to be constants");
  // A table takes only its first import.
  node.resource(0).entries ??= { keys, values };
  return [];
}

const entriesOf = (node: Step) => node.resource(0).entries ?? refuse("the table is never filled");

export const controlOps: { readonly [Name in Builtin]?: (node: Step<Name>) => Slot[] } = {
  IF: branch,
  WHILE: loop,
  CALL_ONCE: initialise,
  STABLEHLO_COMPOSITE: ({ frame, options, slots }) =>
    frame.call(options.decompositionSubgraphIndex, slots, frame.memory),

  VAR_HANDLE: ({ frame, options: { container, sharedName } }) => [
    frame.reading.resources.get(JSON.stringify([container, sharedName]), sharedName),
  ],
  READ_VARIABLE(node) {
    const variable = node.resource(0);
    variable.type ??= { dtype: node.dtype(), shape: declaredShape(node.declaredOutput()) };
    return [node.frame.load(variable)];
  },
  ASSIGN_VARIABLE: assign,

  HASHTABLE: ({ frame, options }) => [frame.reading.resources.get(`table ${options.tableId}`, `${options.tableId}`)],
  HASHTABLE_IMPORT: fillTable,
  HASHTABLE_FIND(node) {
    const { keys, values } = entriesOf(node);
    return [lookUp(node.b, node.input(1), keys, values, node.b.gather(node.b.reshape(node.input(2), [-1]), 0))];
  },
  HASHTABLE_SIZE: (node) => [node.b.vector([new Set(entriesOf(node).keys.data).size])],
};
