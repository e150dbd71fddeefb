import * as D from "../../../graph/dim.js";
import { refuse, UsageError } from "../../../graph/errors.js";
import { type Model, nextState, Value } from "../../../graph/graph.js";
import type { Type } from "../../../graph/type.js";
import { Builder } from "../../../ops/builder/builder.js";
import { customOpNotes } from "../../custom-ops.js";
import { Inputs } from "../../interface.js";
import { failuresBehind, isBlocked } from "../../reading/blocked.js";
import { startEntry } from "../../starts.js";
import { dtypeOf, storageOf } from "../dtypes.js";
import { DataType } from "../schema/generated/tensorflow_pb.js";
import type { Endpoint, Endpoints } from "./endpoints.js";
import type { NodeLookup, Port } from "./routine.js";
import { Memory, type Slot, Stored, Variable } from "./slots.js";
import { type Scope, settle } from "./step.js";
import { type Host, Tracer } from "./tracer.js";

/** A graph, and what TensorFlow's loader does with it before the first call. */
export interface Program extends Omit<Host, "addInput"> {
  readonly nodes: NodeLookup;
  readonly endpoints: Endpoints;
  /** Tensors that the loader feeds with a file's path. */
  readonly paths: readonly (readonly [Port, string])[];
  /** The nodes that it runs, in this order: one restores the checkpoint, and the others fill tables. */
  readonly setup: readonly string[];
  /** In a TF2 SavedModel: the variables, and by node their keys in the checkpoint, which are slow to find. */
  readonly captured?: { readonly handles: readonly Port[]; keys(): ReadonlyMap<string, string> };
}

/** A variable that a call assigns, and the input that stands for it. */
interface State {
  readonly variable: Variable;
  readonly name: string;
  readonly input: Value;
  readonly saved: Slot;
}

/** Runs a program's setup and then one call, and makes a model of what that call computes. */
class Session {
  private readonly b: Builder;
  private readonly tracer: Tracer;
  /** Gives the inputs their types. It has a builder of its own, since the order of declaring them matters in ours. */
  private readonly declared: Inputs;
  private readonly inputs = new Map<string, Value>();
  /** Inputs that stay only if something reads them. */
  private readonly optional = new Set<Value>();
  private readonly states = new Map<Variable, State>();
  private readonly loaded: Scope;

  constructor(
    private readonly program: Program,
    /** The inputs that translators add. */
    readonly added = new Map<string, Value>(),
  ) {
    this.tracer = new Tracer({ ...program, addInput: (...args) => this.addInput(...args) });
    this.b = this.tracer.b;
    this.loaded = { b: this.b, memory: new Memory(), prefix: "", depth: 0, nested: false };
    for (const [name, type] of added) added.set(name, this.b.input(type, name));
    this.declared = new Inputs(new Builder(), program.options);
  }

  read(): Model {
    const { nodes, endpoints, paths, setup } = this.program;
    const fed = new Map(paths.map(([port, path]) => [port, this.b.scalar(path, "string")]));
    const run = (results: readonly Port[], effects: readonly string[], scope: Scope) =>
      this.tracer.run({ nodes, params: [...fed.keys()], results, effects }, [...fed.values()], scope);
    run([], setup, this.loaded);
    this.restoreCaptured(run(this.program.captured?.handles ?? [], [], this.loaded));
    this.tracer.initializing = false;

    for (const endpoint of endpoints.inputs) fed.set(endpoint.port, this.declare(endpoint));
    // What a call assigns shows only once it has been read. It is then read again, with those variables as inputs.
    for (;;) {
      const scope = { ...this.loaded, memory: new Memory(this.loaded.memory) };
      const results = run(
        endpoints.outputs.map(({ port }) => port),
        [],
        scope,
      ).map((slot) => settle(slot, scope));
      const { written } = scope.memory;
      const fresh = [...written.keys()]
        .filter((handle) => handle instanceof Variable)
        .filter((v) => !this.states.has(v));
      for (const variable of fresh) this.addState(variable);
      if (fresh.length > 0) continue;
      const next = (state: State) => settle(scope.memory.read(state.variable) ?? state.input, scope);
      const states = this.statesBehind(results, next);
      const tables = [...written].flatMap(([handle, slot]) => (handle instanceof Variable ? [] : [slot]));
      const blocked = [...results, ...states.map(next), ...tables].filter(isBlocked);
      this.tracer.reached(results);
      if (blocked.length > 0) throw this.tracer.error(failuresBehind(blocked));
      return this.model([...results, ...states.map(next)], states);
    }
  }

  /** Gives a value to each variable that the setup left without one, if the checkpoint has it. */
  private restoreCaptured(variables: readonly Slot[]): void {
    const { captured, bundle } = this.program;
    const { memory } = this.loaded;
    const isUnset = (slot: Slot): slot is Variable => slot instanceof Variable && !memory.read(slot);
    if (!captured || !bundle || !variables.some(isUnset)) return;
    const keys = captured.keys();
    for (const [index, variable] of variables.entries()) {
      const key = keys.get(captured.handles[index].node);
      if (key !== undefined && isUnset(variable))
        memory.write(variable, new Stored(variable.name, () => bundle.read(key)));
    }
  }

  /** Those that can reach a result, in this call or a later one. Keras 3 advances dropout's seed even when serving. */
  private statesBehind(results: readonly Slot[], next: (state: State) => Slot): State[] {
    const states = new Map<Slot, State>([...this.states.values()].map((state) => [state.input, state]));
    const reached = new Set(results);
    for (const slot of reached) {
      const state = states.get(slot);
      if (state) reached.add(next(state));
      else if (slot instanceof Value) for (const source of slot.producer?.inputs ?? []) reached.add(source);
    }
    return [...states.values()].filter(({ input }) => reached.has(input));
  }

  private declare({ name, type, shape }: Endpoint): Value {
    if (type === undefined) throw new UsageError(`--inputs ${name}: the model does not say what dtype that tensor has`);
    const value = this.b.input(this.declared.add(name, dtypeOf(type), shape), name);
    this.inputs.set(name, value);
    return value;
  }

  private addInput(name: string, type: Type, replaced: Value): Value {
    const sizes = type.shape.map((size) => (typeof size === "number" ? size : D.nameOf(size)));
    const chosen = this.inputs.get(name) ?? this.declared.add(name, type.dtype, sizes);
    // A size that stays dynamic keeps the symbol that the translator gave it, and so its equality with others.
    const shape = type.shape.map((size, axis) => (typeof chosen.shape[axis] === "number" ? chosen.shape[axis] : size));
    const value = this.added.get(name) ?? this.b.input({ dtype: type.dtype, shape }, name);
    if ((this.inputs.get(name) ?? value) !== value) refuse(`"${name}" is the name of an input already`);
    for (const inputs of [this.added, this.inputs]) inputs.set(name, value);
    this.optional.add(replaced);
    return value;
  }

  private addState(variable: Variable): void {
    const outputs = new Set(this.program.endpoints.outputs.map(({ name }) => name));
    let { name } = variable;
    while (this.inputs.has(name) || outputs.has(name) || outputs.has(nextState(name))) name += "_state";
    const saved = settle(this.loaded.memory.read(variable) ?? variable, this.loaded);
    const { dtype, parts } = storageOf(variable.type);
    const open = saved instanceof Value ? saved.shape.map(() => -1) : undefined;
    const input = this.b.input(
      this.declared.add(name, dtype, variable.shape ? [...variable.shape, ...parts] : open),
      name,
    );
    this.inputs.set(name, input);
    this.optional.add(input);
    this.states.set(variable, { variable, name, input, saved });
    this.loaded.memory.write(variable, input);
  }

  private model(results: readonly Slot[], states: readonly State[]): Model {
    const { outputs } = this.program.endpoints;
    const names = [...outputs.map(({ name }) => name), ...states.map(({ name }) => nextState(name))];
    const values = results.map((slot, index) => {
      const type = outputs.at(index)?.type;
      const complex = type === DataType.DT_COMPLEX64 || type === DataType.DT_COMPLEX128;
      if (slot instanceof Value && !slot.list && !complex) return slot;
      return refuse(
        `the output "${names[index]}" is ${complex ? "complex" : "a list or a resource"}`,
        "Choose others with --outputs",
      );
    });
    this.declared.finish();
    const graph = this.b.finish(values);
    const used = new Set([...graph.nodes.flatMap((node) => node.inputs), ...graph.outputs]);
    const inputs = [...this.inputs].filter(([, value]) => used.has(value) || !this.optional.has(value));
    return {
      graph: graph.part(
        inputs.map(([, value]) => value),
        graph.outputs,
      ),
      inputs: inputs.map(([name]) => name),
      outputs: names,
      states: states.map(({ name }) => name),
      starts: new Map(
        states.flatMap(({ name, input, saved }) =>
          startEntry(name, input, saved instanceof Value ? saved.constant : undefined),
        ),
      ),
      notes: [...this.tracer.notes, ...customOpNotes(graph, this.program.options)],
    };
  }
}

export function readProgram(program: Program): Model {
  const session = new Session(program);
  const model = session.read();
  // The builder reads a size from the first input that has it, which must not be one that an added input replaces.
  return session.added.size > 0 ? new Session(program, session.added).read() : model;
}
