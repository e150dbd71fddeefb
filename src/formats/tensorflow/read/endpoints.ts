/** Decides which tensors of a graph are the model's inputs and outputs. */
import { InvalidModelError, UsageError } from "../../../graph/errors.js";
import type { ReadOptions } from "../../format.js";
import { DataType } from "../schema/generated/tensorflow_pb.js";
import { type Port, parsePort, type SourceNode } from "./routine.js";

export interface Endpoint {
  readonly name: string;
  readonly port: Port;
  readonly type?: DataType;
  /** Undefined where the rank is unknown. */
  readonly shape?: readonly number[];
}

export interface Endpoints {
  readonly inputs: readonly Endpoint[];
  readonly outputs: readonly Endpoint[];
}

type Nodes = ReadonlyMap<string, SourceNode>;

const NAMES_SHOWN = 12;

export function listed(names: readonly string[]): string {
  const shown = names.slice(0, NAMES_SHOWN).map((name) => `"${name}"`);
  return shown.join(", ") + (names.length > NAMES_SHOWN ? ` and ${names.length - NAMES_SHOWN} more` : "");
}

/** The attributes in which ops state the type of their results, the most telling first. */
const TYPE_ATTRIBUTES = [
  "dtype",
  "DstT",
  "out_type",
  "output_type",
  "Tout",
  "output_types",
  "component_types",
  "T",
  "Tparams",
];
const GIVES_BOOL = /^(Logical|Less|Greater|(Not)?Equal$|Is[A-Z]|All$|Any$)/;

function typeOf({ op, attrs }: SourceNode, index: number): DataType | undefined {
  if (GIVES_BOOL.test(op)) return DataType.DT_BOOL;
  if (/^(R|I)?FFT/.test(op)) return attrs.type("Tcomplex", DataType.DT_COMPLEX64);
  const variant = TYPE_ATTRIBUTES.map((name) => attrs.raw(name)).find(Boolean);
  if (variant?.case === "list") return variant.value.type[index];
  return variant?.case === "type" ? variant.value : undefined;
}

/** Fills in what the endpoint's node says of it. Where that names no type, a node that reads it may. */
function completed(endpoint: Endpoint, nodes: Nodes): Endpoint {
  const { port } = endpoint;
  const node = nodes.get(port.node);
  if (!node)
    throw new InvalidModelError(`The signature's "${endpoint.name}" is "${port.node}", which is not in the graph`);
  const reader = () =>
    [...nodes.values()].find(
      ({ inputs, attrs }) => inputs[0]?.key === port.key && (attrs.has("T") || attrs.has("SrcT")),
    );
  const taken = (attrs = reader()?.attrs) => attrs?.type(attrs.has("SrcT") ? "SrcT" : "T");
  const declared = node.op.startsWith("Placeholder") ? node.attrs.shape("shape") : undefined;
  return {
    ...endpoint,
    type: endpoint.type || (typeOf(node, port.index) ?? taken()),
    shape: endpoint.shape ?? declared ?? node.attrs.shapes("_output_shapes", [])[port.index],
  };
}

/** Ops that end a graph without being one of its results. */
const NO_RESULT =
  /^(Const$|Placeholder|NoOp$|Assert$|Assign|Save|Restore|Var|Exit$|Switch$|.*Summary|InitializeTable|LookupTableImport)/;

/** The nodes that nothing reads. */
function sinks(nodes: Nodes): string[] {
  const read = new Set(
    [...nodes.values()].flatMap(({ inputs, after }) => [...inputs.map((port) => port.node), ...after]),
  );
  const source = ({ op, inputs }: SourceNode) => (op === "Identity" ? (nodes.get(inputs[0]?.node)?.op ?? op) : op);
  const isResult = (node: SourceNode) =>
    !NO_RESULT.test(node.op) && !/^(Switch|Exit|Const|Variable)/.test(source(node));
  return [...nodes.values()].filter((node) => !read.has(node.name) && isResult(node)).map(({ name }) => name);
}

/** The placeholders that the outputs depend on, in the graph's order. */
function placeholders(nodes: Nodes, outputs: readonly Endpoint[]): string[] {
  const reached = new Set(outputs.map(({ port }) => port.node));
  for (const name of reached) for (const port of nodes.get(name)?.inputs ?? []) reached.add(port.node);
  return [...nodes.values()]
    .filter(({ name, op }) => op === "Placeholder" && reached.has(name))
    .map(({ name }) => name);
}

/**
 * `--inputs` and `--outputs` name keys of the signature, or tensors. Without them, the signature decides; and without
 * that, the inputs are the placeholders, and the outputs of a frozen graph are the nodes that nothing reads.
 */
export function chooseEndpoints(
  nodes: Nodes,
  signature: Endpoints | undefined,
  options: ReadOptions,
  frozen: boolean,
): Endpoints {
  const choose = (side: "inputs" | "outputs", candidates: () => string[]) => {
    const known = signature?.[side];
    const find = (name: string): Endpoint => {
      const port = parsePort(name);
      const found = known?.find((endpoint) => endpoint.name === name) ?? (nodes.has(port.node) && { name, port });
      if (found) return found;
      const choices = known?.map((endpoint) => endpoint.name) ?? candidates();
      throw new UsageError(
        `--${side} ${name}: the model has no such tensor. Likely ${side} are ${listed(choices) || "none"}`,
      );
    };
    const names = options[side];
    if (names && new Set(names).size < names.length) throw new UsageError(`--${side} names a tensor twice`);
    return (names?.map(find) ?? known ?? candidates().map(find)).map((endpoint) => completed(endpoint, nodes));
  };
  if (!options.outputs && !signature && !frozen) {
    throw new UsageError(
      `The model has no signature. Save it again with one, or name its outputs with --outputs. Nothing reads ${listed(sinks(nodes))}`,
    );
  }
  const outputs = choose("outputs", () => sinks(nodes));
  if (outputs.length === 0) throw new InvalidModelError("The model has no outputs");
  return { inputs: choose("inputs", () => placeholders(nodes, outputs)), outputs };
}
