import { TensorferryError, TypeMismatch } from "../graph/errors.js";
import type { Graph, Model } from "../graph/graph.js";
import { checkGraph } from "../ops/checker.js";
import type { Pass } from "./capabilities.js";

export interface RunOptions {
  /** Called after each pass. */
  readonly onPass?: (name: string, graph: Graph) => void;
}

/** Runs the passes in order, and checks each graph that one of them makes. A failure names the pass. */
export function runPasses(model: Model, passes: readonly Pass[], { onPass }: RunOptions = {}): Model {
  let { graph } = model;
  for (const pass of passes) {
    const next = run(pass, graph);
    if (next !== graph) check(pass, graph, next);
    graph = next;
    onPass?.(pass.name, graph);
  }
  return { ...model, graph };
}

function run(pass: Pass, graph: Graph): Graph {
  try {
    return pass.run(graph);
  } catch (error) {
    // A pass can learn sizes that show the model to be inconsistent.
    if (error instanceof TypeMismatch) throw new TypeMismatch(`${error.message} (found by the pass "${pass.name}")`);
    if (error instanceof TensorferryError) throw error;
    throw bug(pass, "failed", error);
  }
}

function check(pass: Pass, before: Graph, after: Graph): void {
  try {
    checkGraph(after);
    checkInterface(before, after);
  } catch (error) {
    throw bug(pass, "left a broken graph", error);
  }
}

function checkInterface(before: Graph, after: Graph): void {
  for (const side of ["inputs", "outputs"] as const) {
    const [was, is] = [before, after].map((graph) => graph[side].map(({ dtype, rank }) => `${dtype} of rank ${rank}`));
    if (was.join() !== is.join()) throw new Error(`Its ${side} were (${was.join(", ")}), and are (${is.join(", ")})`);
  }
}

function bug({ name }: Pass, what: string, cause: unknown): Error {
  return new Error(`The pass "${name}" ${what}: ${cause instanceof Error ? cause.message : cause}`, { cause });
}
