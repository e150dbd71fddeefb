/** Resolves a model's names to slots, and writes out the calls of its local functions. */
import type {
  AttributeProto,
  FunctionProto,
  GraphProto,
  ModelProto,
  NodeProto,
  OperatorSetIdProto,
  SparseTensorProto,
  TensorProto,
  TypeProto,
} from "onnx-buf";
import { InvalidModelError } from "../../../graph/errors.js";
import { MAX_NESTING, MAX_NODES } from "../../../graph/limits.js";

/** One definition of a name. Subgraphs and function bodies may reuse a name, but never a slot. */
export interface Slot {
  readonly name: string;
  producer?: Step;
  stored?: TensorProto | SparseTensorProto;
  /** The type that the file declares. It binds only for the model's inputs, and is a hint elsewhere. */
  declared?: TypeProto;
}

/** A node of the source. Inputs and outputs that are left out are undefined. */
export interface Step {
  /** The op type, with its domain in front unless that is the default one. */
  readonly op: string;
  readonly name: string;
  /** The version of the default domain in force. */
  readonly opset: number;
  readonly inputs: readonly (Slot | undefined)[];
  readonly outputs: readonly (Slot | undefined)[];
  readonly attributes: ReadonlyMap<string, AttributeProto>;
  readonly bodies: ReadonlyMap<string, Body>;
}

export interface Body {
  readonly inputs: readonly Slot[];
  readonly outputs: readonly Slot[];
  readonly steps: readonly Step[];
  /** The names that this graph itself defines. */
  readonly names: ReadonlyMap<string, Slot>;
}

interface Scope {
  readonly names: Map<string, Slot>;
  readonly outer?: Scope;
  readonly opset: number;
  /** Inside a function: the inputs that the call leaves out, its name, and the attributes that it gives. */
  readonly omitted?: ReadonlySet<string>;
  readonly prefix: string;
  readonly arguments: ReadonlyMap<string, AttributeProto>;
  readonly depth: number;
}

const NO_BODIES: ReadonlyMap<string, Body> = new Map();

const isDefault = (domain: string) => domain === "" || domain === "ai.onnx";
const signature = (domain: string, name: string, overload: string) => `${domain}\n${name}\n${overload}`;

export function defaultOpset(imports: readonly OperatorSetIdProto[]): number | undefined {
  const found = imports.find(({ domain }) => isDefault(domain));
  return found && Number(found.version);
}

export function identity(from: Slot, to: Slot, { name, opset }: Pick<Step, "name" | "opset">): Step {
  return { op: "Identity", name, opset, inputs: [from], outputs: [to], attributes: new Map(), bodies: NO_BODIES };
}

function define(scope: Scope, name: string): Slot {
  if (scope.names.has(name)) throw new InvalidModelError(`The value "${name}" is defined twice`);
  const slot = { name: scope.prefix + name };
  scope.names.set(name, slot);
  return slot;
}

/** A name that nothing defines gets a slot with no producer, which is an error only if an output needs it. */
function lookUp(scope: Scope, name: string): Slot {
  return scope.names.get(name) ?? (scope.outer ? lookUp(scope.outer, name) : { name });
}

function append(steps: Step[], step: Step): void {
  for (const slot of step.outputs) if (slot) slot.producer = step;
  steps.push(step);
}

class Linker {
  readonly #functions: ReadonlyMap<string, FunctionProto>;
  readonly #sizes = new Map<FunctionProto, number>();

  constructor(functions: readonly FunctionProto[]) {
    this.#functions = new Map(functions.map((f) => [signature(f.domain, f.name, f.overload), f]));
  }

  #callee(node: NodeProto): FunctionProto | undefined {
    return this.#functions.size ? this.#functions.get(signature(node.domain, node.opType, node.overload)) : undefined;
  }

  /** How many nodes there are once every call is written out, found without doing so. */
  size(nodes: readonly NodeProto[], depth = 0): number {
    checkNesting(depth);
    let count = nodes.length;
    for (const node of nodes) {
      for (const { g } of node.attribute) if (g) count += this.size(g.node, depth + 1);
      const callee = this.#callee(node);
      if (!callee) continue;
      const size = this.#sizes.get(callee) ?? this.size(callee.node, depth + 1);
      this.#sizes.set(callee, size);
      count += size;
    }
    return count;
  }

  graph(proto: GraphProto, scope: Scope): Body {
    for (const stored of proto.initializer) define(scope, stored.name).stored = stored;
    for (const stored of proto.sparseInitializer) define(scope, stored.values?.name ?? "").stored = stored;
    // Older files list their weights as inputs too.
    const inputs = proto.input
      .filter(({ name }) => !scope.names.get(name)?.stored)
      .map(({ name }) => define(scope, name));
    const steps = this.#nodes(proto.node, scope, []);
    for (const { name, type } of [...proto.valueInfo, ...proto.output, ...proto.input]) {
      const slot = scope.names.get(name);
      if (slot && type) slot.declared = type;
    }
    return { inputs, outputs: proto.output.map(({ name }) => lookUp(scope, name)), steps, names: scope.names };
  }

  #nodes(nodes: readonly NodeProto[], scope: Scope, steps: Step[]): Step[] {
    checkNesting(scope.depth);
    // All are defined before any is looked up, since files are not always sorted.
    const results = nodes.map((node) => node.output.map((name) => (name ? define(scope, name) : undefined)));
    for (const [index, node] of nodes.entries()) {
      const attributes = boundAttributes(node, scope);
      const step: Step = {
        op: isDefault(node.domain) ? node.opType : `${node.domain}.${node.opType}`,
        name: scope.prefix + (node.name || (node.output.find(Boolean) ?? "")),
        opset: scope.opset,
        inputs: node.input.map((name) => (name && !scope.omitted?.has(name) ? lookUp(scope, name) : undefined)),
        outputs: results[index],
        attributes,
        bodies: this.#bodies(attributes, scope),
      };
      const callee = this.#callee(node);
      if (callee) this.#inline(step, callee, scope, steps);
      else append(steps, step);
    }
    return steps;
  }

  #bodies(attributes: ReadonlyMap<string, AttributeProto>, outer: Scope): ReadonlyMap<string, Body> {
    const graphs = [...attributes].flatMap(([name, { g }]) => (g ? [[name, g] as const] : []));
    if (graphs.length === 0) return NO_BODIES;
    return new Map(
      graphs.map(([name, g]) => [name, this.graph(g, { ...outer, outer, names: new Map(), depth: outer.depth + 1 })]),
    );
  }

  #inline(call: Step, callee: FunctionProto, caller: Scope, steps: Step[]): void {
    if (call.bodies.size > 0) throw new InvalidModelError(`The function ${call.op} is given a graph as an attribute`);
    const scope: Scope = {
      names: new Map(callee.input.flatMap((name, i) => (call.inputs[i] ? [[name, call.inputs[i]] as const] : []))),
      omitted: new Set(callee.input.filter((_, i) => !call.inputs[i])),
      opset: defaultOpset(callee.opsetImport) ?? caller.opset,
      prefix: `${call.name}/`,
      arguments: new Map([...callee.attributeProto.map((a) => [a.name, a] as const), ...call.attributes]),
      depth: caller.depth + 1,
    };
    this.#nodes(callee.node, scope, steps);
    for (const [i, name] of callee.output.entries()) {
      const result = call.outputs[i];
      if (result) append(steps, identity(lookUp(scope, name), result, call));
    }
  }
}

function checkNesting(depth: number): void {
  if (depth <= MAX_NESTING) return;
  throw new InvalidModelError(
    `Functions and subgraphs call themselves, or nest deeper than the limit of ${MAX_NESTING}`,
  );
}

/** An attribute that refers to one which the call leaves out is itself left out. */
function boundAttributes(node: NodeProto, scope: Scope): Map<string, AttributeProto> {
  const attributes = new Map<string, AttributeProto>();
  for (const attribute of node.attribute) {
    const given = attribute.refAttrName ? scope.arguments.get(attribute.refAttrName) : attribute;
    if (given) attributes.set(attribute.name, given);
  }
  return attributes;
}

export function link(graph: GraphProto, { functions }: ModelProto, opset: number): Body {
  const linker = new Linker(functions);
  if (linker.size(graph.node) > MAX_NODES) {
    throw new InvalidModelError(
      `The model has more than the limit of ${MAX_NODES} nodes, with its functions written out`,
    );
  }
  return linker.graph(graph, { names: new Map(), opset, prefix: "", arguments: new Map(), depth: 0 });
}
