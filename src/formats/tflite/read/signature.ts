/** Which subgraph is the model, and what its inputs and outputs are called. */
import { UsageError } from "../../../graph/errors.js";
import type { ReadOptions } from "../../format.js";
import type { FileSignature, ModelFile } from "../schema/decode.js";

export interface Port {
  readonly name: string;
  readonly tensor: number;
}

export interface Entry {
  readonly subgraph: number;
  readonly inputs: readonly Port[];
  readonly outputs: readonly Port[];
}

function chooseSignature({ signatureDefs }: ModelFile, wanted: string | undefined): FileSignature | undefined {
  if (wanted === undefined && signatureDefs.length <= 1) return signatureDefs[0];
  const chosen = signatureDefs.find(({ signatureKey }) => signatureKey === (wanted ?? "serving_default"));
  if (chosen) return chosen;
  const keys = signatureDefs.map(({ signatureKey }) => signatureKey).join(", ");
  const problem = wanted === undefined ? "The model has several signatures" : `The model has no signature "${wanted}"`;
  throw new UsageError(keys ? `${problem}. Choose one with --signature: ${keys}` : `${problem}, nor any other`);
}

/** `name`, with a number after it if it is taken. */
export function claimName(taken: Set<string>, name: string): string {
  let free = name;
  for (let n = taken.size; taken.has(free); n++) free = `${name}_${n}`;
  taken.add(free);
  return free;
}

/** The order is the subgraph's. The names are the signature's, and the tensors' own where it has none. */
export function chooseEntry(file: ModelFile, options: ReadOptions): Entry {
  const signature = chooseSignature(file, options.signature);
  const subgraph = signature?.subgraphIndex ?? 0;
  const graph = file.subgraphs[subgraph];
  const [inputs, outputs] = (["inputs", "outputs"] as const).map((side) => {
    const keys = new Map<number, string[]>();
    for (const { name, tensorIndex } of signature?.[side] ?? [])
      keys.set(tensorIndex, [...(keys.get(tensorIndex) ?? []), name]);
    const taken = new Set<string>();
    return [...new Set(graph[side])].flatMap((tensor, position) => {
      const names = keys.get(tensor) ?? [graph.tensors[tensor].name || `${side.slice(0, -1)}_${position}`];
      return names.map((name) => ({ name: claimName(taken, name), tensor }));
    });
  });
  const find = (name: string): Port => {
    const tensor =
      [...inputs, ...outputs].find((port) => port.name === name)?.tensor ??
      graph.tensors.findIndex((t) => t.name === name);
    if (tensor >= 0) return { name, tensor };
    const ports = [...inputs, ...outputs].map((port) => port.name).join(", ");
    throw new UsageError(`The model has no tensor "${name}". Its inputs and outputs are: ${ports}`);
  };
  return { subgraph, inputs: options.inputs?.map(find) ?? inputs, outputs: options.outputs?.map(find) ?? outputs };
}
